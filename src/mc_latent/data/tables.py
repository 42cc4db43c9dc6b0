"""Tables with a header row, whether they come from text, a workbook or a DataFrame."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mc_latent.data.cells import is_blank
from mc_latent.data.columns import Columns, Layout, find_layout, is_header
from mc_latent.data.rows import Record
from mc_latent.data.text_files import located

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
