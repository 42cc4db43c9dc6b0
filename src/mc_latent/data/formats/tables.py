"""Tables with a header row: CSV, TSV, DataFrames, and the sheets of a workbook."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, islice, tee
from typing import Any

from mc_latent.data.formats.text import ROW_LIMIT, Lines
from mc_latent.data.rows.cells import Unreadable, is_blank, is_ditto
from mc_latent.data.rows.columns import MAX_COLUMNS, RowLayout, Schema, find_layout, is_header
from mc_latent.data.rows.questions import Record
from mc_latent.errors import InputError, located

MAX_TITLE_ROWS = 10
_MAX_TITLE_CELLS = 3

Rows = Iterator[tuple[str, list[Any]]]
"""The place and the cells of each."""


def title_length(top: Iterable[Sequence[str]], named: Schema) -> int | None:
    """How many rows lie above the header, if any. One with the cells of a question is no title."""
    for position, cells in enumerate(top):
        if is_header(cells, named):
            return position
        if sum(map(bool, cells)) > _MAX_TITLE_CELLS:
            break
    return None


def parse_table(rows: Rows, named: Schema) -> Iterator[Record]:
    """The first row is the header."""
    if first := next(rows, None):
        with located(f"{first[0]}, read as a table's header"):
            if unreadable := [cell for cell in first[1] if isinstance(cell, Unreadable)]:
                raise InputError(unreadable[0])
            layout = find_layout(tuple(first[1]), named)
        yield from _records(layout, rows)


def parse_frame(frame: Any, named: Schema) -> Iterator[Record]:
    """The rows of a pandas DataFrame; a named index counts as a column."""
    if len(frame) == 0:
        return
    if levels := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(levels)
    layout = find_layout(tuple(map(str, frame.columns)), named)
    rows = frame.astype(object).where(frame.notna(), None).itertuples(name=None)
    yield from _records(layout, ((f"row {at}", cells) for at, (_, *cells) in enumerate(rows)))


def _records(layout: RowLayout, rows: Rows) -> Iterator[Record]:
    filled: Rows = (row for row in rows if not all(map(is_blank, row[1])))
    if "passage" in layout.fields:
        filled = _with_passages(filled, layout)
    return (Record(place, layout, cells, in_table=True) for place, cells in filled)


def _with_passages(rows: Rows, layout: RowLayout) -> Rows:
    """A ditto mark means the passage above. So does an empty cell, as merged cells are saved.

    But where a table repeats its passages in another way, an empty cell is a slip.
    """
    column = layout.fields["passage"]
    ids = [at for at, name in enumerate(layout.names) if name == "passage_id"]
    above: list[Any] = []
    seen: set[int] = set()
    blank = repeat = None
    for place, cells in rows:
        passage = cells[column]
        may_be_above = above and all(is_blank(cells[at]) or cells[at] == above[at] for at in ids)
        if may_be_above and is_blank(passage):
            cells[column], blank = above[column], blank or place
        elif may_be_above and is_ditto(passage):
            cells[column], repeat = above[column], place
        else:
            above, digest = cells, hash(str(passage))
            repeat = repeat or (place if digest in seen else None)
            if blank or repeat:  # Among blanks, a passage may well come up again further down.
                seen.clear()
            seen.add(digest)
        if blank and repeat:
            raise InputError(
                f"{blank}: the passage is empty, though {repeat} repeats its passage; fill it in"
            )
        yield place, cells


def parse_delimited(lines: Lines, named: Schema) -> Iterator[Record]:
    """Rows of cells, separated as the header's are: by commas, semicolons or tabs."""
    top: list[tuple[int, str]] = []

    def rough_cells() -> Iterator[list[str]]:
        for number, line in islice(lines, MAX_TITLE_ROWS + 1):
            top.append((number, line))
            yield [cell.strip('" \r\n') for cell in line.split(_delimiter(line), MAX_COLUMNS)]

    skipped = title_length(rough_cells(), named) or 0
    rows = _split_rows(chain(top[skipped:], lines), top[skipped][1])
    return parse_table(((f"line {number}", cells) for number, cells in rows), named)


def _delimiter(line: str) -> str:
    return max(",;\t", key=line.count)


def _split_rows(lines: Lines, header_line: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the line on which it starts."""
    delimiter = _delimiter(header_line)
    # Only then is a leading space not part of the text, whose offsets must stay exact.
    padded = header_line.count(delimiter + " ") == header_line.count(delimiter)
    csv.field_size_limit(max(csv.field_size_limit(), ROW_LIMIT.characters))
    width = None
    [position] = tee(lines, 1)
    while first := next(after_first_line := copy(position), None):
        number, line = first
        texts = ROW_LIMIT.enforced(text for _, text in position)
        reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=padded, strict=True)
        try:
            cells = next(reader)
            problem = _wrong_width(cells, width)
        except csv.Error as error:
            problem = f"a quotation mark is misplaced or never closed ({error})"
        except InputError as error:
            problem = f"the row is too long, or a quotation mark never closed: {error}"
        if not problem and reader.line_num > 1:
            rest = (text for _, text in islice(copy(after_first_line), reader.line_num - 1))
            if _are_rows([line, *rest], delimiter, len(cells)):
                problem = (
                    f"a quotation mark opens a cell that takes in the rows down to line "
                    f'{number + reader.line_num - 1}; quote the cell, and write the mark as ""'
                )
        if problem:
            # Many TSV files have no quoting: there a cell may begin with a quotation mark.
            cells, position = line.rstrip("\r\n").split(delimiter, MAX_COLUMNS), after_first_line
            if delimiter != "\t" or len(cells) != width:
                raise InputError(f"line {number}: {problem}")
        if any(map(str.strip, cells)):
            width = len(cells)
            yield number, cells


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether lines that quotation marks join into one row are each a whole row by themselves."""
    rows = [line.split(delimiter) for line in lines if line.strip()]
    if len(rows) < 2 or any(len(cells) != width for cells in rows):
        return False
    # Prose holds any number of commas, so there the lines must also share a column of keys.
    columns = zip(*rows, strict=True)
    return delimiter == "\t" or any(all(len(cell.strip()) == 1 for cell in c) for c in columns)


def _wrong_width(cells: list[str], width: int | None) -> str | None:
    if width in (None, len(cells)) or not any(map(str.strip, cells)):
        return None
    return f"the header has {width} cells but this row has {len(cells)}"
