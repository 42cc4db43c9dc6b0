"""An alignment as a grid: a column for each word, a row for each sentence that one could choose."""

from dataclasses import dataclass
from typing import NamedTuple

from mc_latent.explain.arcs import LABEL_SIZE, WORD_SIZE, Layout, lay_out, text_width
from mc_latent.explain.explanation import Explanation
from mc_latent.explain.facts import Support
from mc_latent.explain.marks import clip

_OPEN_ROWS = 6
_MAX_ROWS = 24
_WORD_CHARACTERS = 20
_MATCH_SIZE = 12.5


class Column(NamedTuple):
    """A word, and the passage word that it is tied to."""

    text: str
    match: str


class Row(NamedTuple):
    """A sentence, and by position the shortfall of each word that could be there."""

    sentence: int
    shortfalls: dict[int, float]
    open: bool


@dataclass(frozen=True)
class Grid:
    """The rows are in the passage's order. The support and the nearest misses are open."""

    support: Support
    columns: list[Column]
    rows: list[Row]
    left_out: int
    layout: Layout


def make_grid(explanation: Explanation, support: Support) -> Grid:
    passage, columns, needed = explanation.example.passage, [], []
    for word in support.words:
        match = passage[slice(*word.match)] if word.match else str(word.sentence or "")
        column = Column(clip(word.text, _WORD_CHARACTERS), clip(match, _WORD_CHARACTERS))
        columns.append(column)
        needed.append(
            max(
                text_width(column.text, WORD_SIZE) + 16,
                text_width(word.frame, LABEL_SIZE) + 10,
                max(text_width(column.match, _MATCH_SIZE) + 26, 62) if word.sentence else 0,
            )
        )
    cells: dict[int, dict[int, float]] = {}
    for (position, sentence), shortfall in support.shortfalls.items():
        cells.setdefault(sentence, {})[position] = shortfall
    used = {word.sentence for word in support.aligned}
    ranked = sorted(cells, key=lambda n: (n not in used, min(cells[n].values())))
    shown = max(_OPEN_ROWS, len(used) + 2)
    kept = ranked[: max(_MAX_ROWS, shown)]
    rows = [Row(n, cells[n], n in ranked[:shown]) for n in sorted(kept)]
    return Grid(support, columns, rows, len(ranked) - len(kept), lay_out(needed, support.arcs))


def worst_shortfall(explanation: Explanation, scorer: str) -> float:
    """The pale end of a scorer's colour scale, which all options share."""
    supports = (explanation.support(scorer, n) for n in range(len(explanation.options)))
    return max(max(each.shortfalls.values(), default=0) for each in supports) or 1.0
