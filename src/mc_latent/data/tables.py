"""CSV and TSV files with a header row, and DataFrames."""

import csv
from collections.abc import Iterator
from copy import copy
from itertools import chain, islice, tee
from typing import Any

from mc_latent.data.columns import find_layout
from mc_latent.data.example import MAX_PASSAGE_CHARACTERS, Example
from mc_latent.data.rows import example_from_cells
from mc_latent.data.text_files import Lines, located
from mc_latent.errors import InputError

_MAX_TITLE_LINES = 10
_MAX_TITLE_CELLS = 3


def parse_table(lines: Lines) -> Iterator[Example]:
    """Rows of cells, separated as the header's are: by commas, semicolons or tabs."""
    top = list(islice(lines, _MAX_TITLE_LINES + 1))
    top = top[_title_length([line for _, line in top]) :]
    rows = _split_rows(chain(top, lines), top[0][1])
    number, header = next(rows, (1, []))
    with located(f"line {number}, read as a table's header"):
        layout = find_layout(tuple(header))
    for number, cells in rows:
        with located(f"line {number}"):
            yield example_from_cells(layout, cells)


def parse_frame(frame: Any) -> Iterator[Example]:
    """The rows of a pandas DataFrame; a named index counts as a column."""
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    layout = find_layout(tuple(map(str, frame.columns)))
    rows = frame.astype(object).where(frame.notna(), None).itertuples(name=None)
    for position, (_, *cells) in enumerate(rows):
        with located(f"row {position}"):
            yield example_from_cells(layout, cells)


def _title_length(top: list[str]) -> int:
    """How many lines lie above the header. One with the cells of a question is no title."""
    for position, line in enumerate(top):
        cells = [cell.strip('" \r\n').lower() for cell in line.split(_delimiter(line))]
        if "question" in cells and len(cells) > 1:
            return position
        if sum(map(bool, cells)) > _MAX_TITLE_CELLS:
            break
    return 0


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
        try:
            cells = next(
                csv.reader(texts, delimiter=delimiter, skipinitialspace=padded, strict=True)
            )
            problem = _wrong_width(cells, width)
        except csv.Error as error:
            problem = f"a quotation mark is misplaced or never closed, or a cell too long ({error})"
        if problem:
            # Many TSV files have no quoting: there a cell may begin with a quotation mark.
            cells, position = line.rstrip("\r\n").split(delimiter), after_first_line
            if delimiter != "\t" or len(cells) != width:
                raise InputError(f"line {number}: {problem}")
        if any(map(str.strip, cells)):
            width = len(cells)
            yield number, cells


def _wrong_width(cells: list[str], width: int | None) -> str | None:
    if width in (None, len(cells)) or not any(map(str.strip, cells)):
        return None
    return f"the header has {width} cells but this row has {len(cells)}"
