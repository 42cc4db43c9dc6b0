"""Tables with a header row: CSV, TSV, DataFrames, and the sheets of a workbook."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, islice, tee
from typing import Any

from mc_latent.data.example import MAX_PASSAGE_CHARACTERS
from mc_latent.data.formats.text import Lines
from mc_latent.data.rows.cells import is_blank
from mc_latent.data.rows.columns import Columns, Layout, find_layout, is_header
from mc_latent.data.rows.questions import Record
from mc_latent.errors import InputError, located

MAX_TITLE_ROWS = 10
_MAX_TITLE_CELLS = 3


def title_length(top: Iterable[Sequence[str]], named: Columns) -> int | None:
    """How many rows lie above the header, if any. One with the cells of a question is no title."""
    for position, cells in enumerate(top):
        if is_header(cells, named):
            return position
        if sum(map(bool, cells)) > _MAX_TITLE_CELLS:
            break
    return None


def parse_table(rows: Iterator[tuple[str, list[str]]], named: Columns) -> Iterator[Record]:
    """Rows with their places. The first is the header."""
    if first := next(rows, None):
        with located(f"{first[0]}, read as a table's header"):
            layout = find_layout(tuple(first[1]), named)
        yield from _records(layout, rows)


def parse_frame(frame: Any, named: Columns) -> Iterator[Record]:
    """The rows of a pandas DataFrame; a named index counts as a column."""
    if len(frame) == 0:
        return
    if levels := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(levels)
    layout = find_layout(tuple(map(str, frame.columns)), named)
    rows = frame.astype(object).where(frame.notna(), None).itertuples(name=None)
    yield from _records(layout, ((f"row {at}", cells) for at, (_, *cells) in enumerate(rows)))


def _records(layout: Layout, rows: Iterable[tuple[str, list[Any]]]) -> Iterator[Record]:
    """An empty passage cell means the passage above, which is how merged cells are saved."""
    column, above = layout.fields["passage"], None
    for place, cells in rows:
        if all(map(is_blank, cells)):
            continue
        if is_blank(cells[column]) and above is not None:
            cells[column] = above
        above = cells[column]
        yield Record(place, layout, cells)


def parse_delimited(lines: Lines, named: Columns) -> Iterator[Record]:
    """Rows of cells, separated as the header's are: by commas, semicolons or tabs."""
    top: list[tuple[int, str]] = []

    def rough_cells() -> Iterator[list[str]]:
        for number, line in islice(lines, MAX_TITLE_ROWS + 1):
            top.append((number, line))
            yield [cell.strip('" \r\n') for cell in line.split(_delimiter(line))]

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
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_PASSAGE_CHARACTERS))
    width = None
    [position] = tee(lines, 1)
    while first := next(after_first_line := copy(position), None):
        number, line = first
        texts = (text for _, text in position)
        reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=padded, strict=True)
        try:
            cells = next(reader)
            problem = _wrong_width(cells, width)
        except csv.Error as error:
            problem = f"a quotation mark is misplaced or never closed, or a cell too long ({error})"
        if not problem and reader.line_num > 1:
            rest = (text for _, text in islice(copy(after_first_line), reader.line_num - 1))
            if _are_rows([line, *rest], delimiter, len(cells)):
                problem = (
                    f"a quotation mark opens a cell that takes in the rows down to line "
                    f'{number + reader.line_num - 1}; quote the cell, and write the mark as ""'
                )
        if problem:
            # Many TSV files have no quoting: there a cell may begin with a quotation mark.
            cells, position = line.rstrip("\r\n").split(delimiter), after_first_line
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
