"""Finds tables among lines of text: cells parted by bars, by tabs, or by aligned spaces."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

Offsets = tuple[int, int]

_DELIMITER = re.compile(r"(?<!\\)\||\t")
_WIDE_GAP = re.compile(r"""[^\s.!?:"]  +\S|\S   +\S""")  # Typists put two spaces after a stop.
_FEWEST_CELLS = 6
_NAME_CHARACTERS = 60


def find_rows(
    lines: Sequence[tuple[int, str]], underlined: Sequence[bool]
) -> Iterator[tuple[int, list[tuple[str, Offsets]]]]:
    """Each row's place among the lines, and its filled cells, each with its column's name.

    `lines` are consecutive, each with its offset. A header's own cells have no names.
    """
    for style, group in groupby(range(len(lines)), lambda at: _style(lines[at][1])):
        places = list(group)
        texts = [lines[at][1] for at in places]
        if not style:
            continue
        rows = _aligned(texts) if style == "aligned" else list(map(_delimited, texts))
        words = [[text[a:b].strip() for a, b in row] for text, row in zip(texts, rows, strict=True)]
        filled = sum(bool(cell) for row in words for cell in row)
        is_large = len(rows) > 1 and len(rows[0]) > 1 and filled >= _FEWEST_CELLS
        if not (style == "barred" or is_large or (underlined[places[0]] and len(rows) > 1)):
            continue
        header = words[0] if underlined[places[0]] or _has_header(words) else []
        for at, row, cells in zip(places, rows, words, strict=True):
            offset, text = lines[at]
            names = iter(header if at > places[0] else ())
            named = [
                (next(names, "")[:_NAME_CHARACTERS], offset + text.find(cell, start), cell)
                for (start, _), cell in zip(row, cells, strict=True)
            ]
            yield at, [(name, (start, start + len(cell))) for name, start, cell in named if cell]


def _style(line: str) -> str | int | None:
    """What the rows of one table share."""
    if line.lstrip().startswith("|"):
        return "barred"
    cells = _DELIMITER.split(line)
    if len(cells) > 1 and sum(bool(cell.strip()) for cell in cells) > 1:
        return len(cells)
    return "aligned" if _WIDE_GAP.search(line) else None


def _delimited(line: str) -> list[Offsets]:
    cuts = [-1, *(found.start() for found in _DELIMITER.finditer(line)), len(line)]
    return [(before + 1, after) for before, after in pairwise(cuts)]


def _aligned(lines: Sequence[str]) -> list[list[Offsets]]:
    """Columns are parted by two spaces that run down through all the lines."""
    inked = {at for line in lines for at, character in enumerate(line) if character != " "}
    starts = [at for at in sorted(inked) if inked.isdisjoint((at - 1, at - 2))]
    columns = list(pairwise([*starts, max(inked) + 1]))
    return [columns[: bisect_left(starts, len(line))] for line in lines]


def _has_header(rows: Sequence[Sequence[str]]) -> bool:
    """Two columns are as often names and values, as in "Born | 1950"."""
    first, *rest = ([cell for cell in row if cell] or [""] for row in rows)
    if max(map(len, [first, *rest])) > 2:
        return True
    return [bool(re.search(r"\d", row[-1])) for row in (first, *rest)] == [False] + [True] * len(
        rest
    )
