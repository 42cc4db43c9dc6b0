"""Excel's .xlsx files, read as the sheet shows them and written without formulas."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any, BinaryIO
from zipfile import ZipFile

from mc_latent.data.formats.tables import MAX_TITLE_ROWS, parse_table, title_length
from mc_latent.data.formats.text import unreadable_as
from mc_latent.data.rows.columns import Columns
from mc_latent.data.rows.questions import Record
from mc_latent.errors import InputError, brief

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_ROWS = 1_048_576  # This limit and the next are Excel's.
MAX_CELL_CHARACTERS = 32_767

_NUMBER_FORMAT = re.compile(r"([^#0]*)([#0,]+)(?:\.([0#]+))?([^#0]*)")
# The currency's locale, colours, padding, quoting and escapes, which show as nothing.
_FORMAT_NOISE = re.compile(r'\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|["\\]')
# What XML cannot hold or would alter, and text that looks like the escape for it.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def parse_workbook(file: BinaryIO, named: Columns) -> Iterator[Record]:
    """Every visible sheet that has a question column."""
    from openpyxl import load_workbook

    with unreadable_as("an .xlsx workbook"):
        if (size := sum(each.file_size for each in ZipFile(file).infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(f"unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}")
        with warnings.catch_warnings(action="ignore"):  # About styles, which do not matter here.
            book = load_workbook(file, read_only=True, data_only=True)
    tables, others = [], []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            rows = _filled_rows(sheet)
            top = list(islice(rows, MAX_TITLE_ROWS + 1))
            if (skipped := title_length((cells for _, cells in top), named)) is not None:
                tables.append(chain(top[skipped:], rows))
            elif top:
                others.append(chain(top, rows))
    for table in tables or others[:1]:  # With no table at all, a header's error says what to do.
        yield from parse_table(_of_one_width(table), named)


def _filled_rows(sheet: Any) -> Iterator[tuple[str, list[str]]]:
    sheet.reset_dimensions()  # Some programs state them wrongly, and rows would be lost.
    with unreadable_as("an .xlsx workbook"):
        for number, row in enumerate(sheet.iter_rows(), 1):
            if any(map(str.strip, cells := [_shown(cell) for cell in row])):
                yield f"sheet {brief(sheet.title)}, row {number}", cells


def _of_one_width(rows: Iterator[tuple[str, list[str]]]) -> Iterator[tuple[str, list[str]]]:
    """A sheet leaves out a row's empty end. One spare column shows an option with no heading."""
    width = 0
    for place, cells in rows:
        width = width or len(cells) + 1
        yield place, (cells + [""] * width)[:width]


def _shown(cell: Any) -> str:
    """A spreadsheet stores a typed 50%, $5 or 4 May as a number with a format."""
    from openpyxl.utils.escape import unescape

    match value := cell.value:
        case None:
            return ""
        case str() | bool():
            return unescape(str(value))
        case int() | float():
            return _number_shown(value, cell.number_format)
        case date() | time():
            return _moment_shown(value, _FORMAT_NOISE.sub("", cell.number_format).lower())
    return str(value)


def _number_shown(value: float, number_format: str) -> str:
    """
    >>> _number_shown(0.5, "0%"), _number_shown(1200, '"$"#,##0.00'), _number_shown(7, "000")
    ('50%', '$1,200.00', '007')
    """
    pattern = _FORMAT_NOISE.sub(lambda match: match[1] or "", number_format.split(";")[0])
    if not (match := _NUMBER_FORMAT.fullmatch(pattern)):
        return f"{value:.15g}"  # Excel keeps 15 digits.
    before, whole, decimals, after = match.groups("")
    size = abs(value) * (100 if "%" in after else 1)
    digits = f"{size:0{whole.count('0')}{',' * (',' in whole)}.{len(decimals)}f}"
    return f"{'-' * (value < 0)}{before}{digits}{after}".strip()


def _moment_shown(value: date | time, pattern: str) -> str:
    """The parts that the format shows. Their order varies by country, so the month is a word."""
    parts = []
    if isinstance(value, date):
        shows = {"d": str(value.day), "m": f"{value:%B}", "y": str(value.year)}
        parts += [text for letter, text in shows.items() if letter in pattern]
    if isinstance(value, time | datetime) and ":" in pattern:
        hour = (value.hour - 1) % 12 + 1 if "am/pm" in pattern else value.hour
        seconds = f":{value:%S}" * ("s" in pattern)
        parts.append(f"{hour}:{value:%M}{seconds}" + f" {value:%p}" * ("am/pm" in pattern))
    return " ".join(parts) or str(value)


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
