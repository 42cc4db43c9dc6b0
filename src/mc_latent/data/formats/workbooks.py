"""Excel's .xlsx files, read as the sheet shows them and written without formulas."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import chain, islice
from typing import IO, Any, BinaryIO
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from xlfmt import format_value

from mc_latent.data.formats.tables import MAX_TITLE_ROWS, Rows, parse_table, title_length
from mc_latent.data.formats.text import unreadable_as
from mc_latent.data.rows.cells import Unreadable
from mc_latent.data.rows.columns import Schema
from mc_latent.data.rows.questions import Record
from mc_latent.errors import InputError, brief

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_ROWS = 1_048_576  # This limit and the next are Excel's.
MAX_CELL_CHARACTERS = 32_767

_WORKBOOK = "an .xlsx workbook"
# Excel shows these built-in formats in the order of the user's country, so the month is a word.
_LOCAL_DATES = {"mm-dd-yy": "d mmmm yyyy", "m/d/yy h:mm": "d mmmm yyyy h:mm"}
_STOP_IN_DATE = re.compile(r"(?<=[dmyh])\.", re.I)
# What XML cannot hold or would alter, and text that looks like the escape for it.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def parse_workbook(file: BinaryIO, named: Schema) -> Iterator[Record]:
    """Every visible sheet that has a question column."""
    from openpyxl.reader.excel import ExcelReader

    with unreadable_as(_WORKBOOK):
        if (size := sum(each.file_size for each in ZipFile(file).infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(f"unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}")
        with warnings.catch_warnings(action="ignore"):  # About styles, which do not matter here.
            (reader := ExcelReader(file, read_only=True, data_only=True)).read()
        parts = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
        # A program that cannot calculate asks Excel to, and may save a 0 meanwhile.
        is_stale = b'fullCalcOnLoad="1"' in reader.archive.read(reader.parser.workbook_part_name)
    tables, others = [], []
    for sheet in reader.wb.worksheets:
        if sheet.sheet_state == "visible":
            with unreadable_as(_WORKBOOK), reader.archive.open(parts[sheet.title]) as xml:
                rows = _filled_rows(sheet, *_survey(xml, is_stale))
            top = list(islice(rows, MAX_TITLE_ROWS + 1))
            if (skipped := title_length((cells for _, cells in top), named)) is not None:
                tables.append(chain(top[skipped:], rows))
            elif top:
                others.append(chain(top, rows))
    for table in tables or others[:1]:  # With no table at all, a header's error says what to do.
        yield from parse_table(_of_one_width(table), named)


def _survey(xml: IO[bytes], is_stale: bool) -> tuple[set[str], dict[str, int]]:
    """What openpyxl's streaming hides: formulas with no value, and merged cells' last rows."""
    from openpyxl.utils import range_boundaries

    unsaved, merged = set(), {}
    for _, element in iterparse(xml):
        tag = element.tag.rpartition("}")[2]
        if tag == "c" and element.find("{*}f") is not None:
            value, kind = element.findtext("{*}v"), element.get("t")
            if kind == "e" or (kind != "str" and (not value or (is_stale and value == "0"))):
                unsaved.add(element.get("r", ""))
        elif tag == "mergeCell":
            cells = element.attrib["ref"]
            merged[cells.partition(":")[0]] = range_boundaries(cells)[3]
        elif tag == "row":
            element.clear()
    return unsaved, merged


def _filled_rows(sheet: Any, unsaved: set[str], merged: dict[str, int]) -> Rows:
    """A cell that is merged downwards is in each of its rows."""
    sheet.reset_dimensions()  # Some programs state them wrongly, and rows would be lost.
    from_above: dict[int, tuple[int, str]] = {}
    with unreadable_as(_WORKBOOK):
        for number, row in enumerate(sheet.iter_rows(), 1):
            if not any(map(str.strip, cells := [_shown(cell, unsaved) for cell in row])):
                continue
            from_above = {at: each for at, each in from_above.items() if each[0] >= number}
            for column, (_, text) in from_above.items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
            for column, cell in enumerate(row):
                if cell.value is not None and cell.coordinate in merged:
                    from_above[column] = merged[cell.coordinate], cells[column]
            yield f"sheet {brief(sheet.title)}, row {number}", cells


def _of_one_width(rows: Rows) -> Rows:
    """A sheet leaves out a row's empty end. One spare column shows an option with no heading."""
    width = 0
    for place, cells in rows:
        width = width or len(cells) + 1
        yield place, (cells + [""] * width)[:width]


def _shown(cell: Any, unsaved: set[str]) -> str:
    """A spreadsheet stores a typed 50%, 1/3 or 4 May as a number with a format."""
    from openpyxl.utils.escape import unescape

    if unsaved and getattr(cell, "coordinate", None) in unsaved:
        return Unreadable(
            f"the formula in cell {cell.coordinate} has no saved value; "
            "open the workbook in a spreadsheet, see that it shows one, and save it"
        )
    if (value := cell.value) is None or isinstance(value, str | bool):
        return "" if value is None else unescape(str(value))
    if (pattern := _LOCAL_DATES.get(cell.number_format, cell.number_format)) in ("General", "@"):
        # As in a column that is wide enough: Excel keeps 15 digits.
        return f"{value:.15g}" if isinstance(value, int | float) else str(value)
    if cell.is_date:  # xlfmt would drop the stops of dd.mm.yyyy, and takes a duration in days.
        pattern = _STOP_IN_DATE.sub(r"\\.", pattern)
        value = value / timedelta(days=1) if isinstance(value, timedelta) else value
    with suppress(ArithmeticError, LookupError, ValueError):
        if text := " ".join(format_value(value, pattern).split()):
            return text
    return Unreadable(
        f"cell {cell.coordinate} holds {value}, which its format {brief(pattern)} does not show; "
        "give it another format"
    )


def write_workbook(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """One sheet. Text that a cell cannot hold goes on in further columns, "evidence (2)"..."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    table = [[_pieces(value) for value in row] for row in islice(rows, MAX_ROWS)]
    if len(table) == MAX_ROWS:
        raise InputError(f"a sheet holds at most {MAX_ROWS:,} rows; write .csv or .parquet")
    widths = [max((len(row[at]) for row in table), default=1) for at in range(len(header))]
    headings = [
        [_pieces(name + f" ({part + 1})" * (part > 0))[0] for part in range(width)]
        for name, width in zip(header, widths, strict=True)
    ]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    sheet.freeze_panes = "A2"
    for row in chain([headings], table):
        cells = []
        for pieces, width in zip(row, widths, strict=True):
            for piece in pieces + [None] * (width - len(pieces)):
                cells.append(cell := WriteOnlyCell(sheet, piece))
                if isinstance(piece, str):
                    cell.data_type = "s"  # Otherwise "=1+1" would be a formula.
        sheet.append(cells)
    book.save(file)


def _pieces(value: Any) -> list[Any]:
    if not isinstance(value, str) or not value:
        return [value]

    def escaped(text: str) -> str:
        return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)

    # Excel counts an emoji as two characters, and an escape takes seven.
    if len(escaped(value).encode("utf-16-le")) <= 2 * MAX_CELL_CHARACTERS:
        return [escaped(value)]
    return _pieces(value[: len(value) // 2]) + _pieces(value[len(value) // 2 :])
