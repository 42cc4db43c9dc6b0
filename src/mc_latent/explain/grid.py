"""An alignment as a grid: a column for each word, a row for each sentence that one could choose."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from mc_latent.explain.arcs import LABEL_SIZE, WORD_SIZE, ArcLayout, lay_out, text_width
from mc_latent.explain.facts import Arc, Word, WordAlignment
from mc_latent.explain.formatting import Numbers, clip, graphemes
from mc_latent.explain.marks import MarkedText

_OPEN_ROWS = 6
_MAX_ROWS = 24
WORD_CHARACTERS = 20
_MATCH_SIZE = 12.5


class Column(NamedTuple):
    """A word, the passage word that it is tied to, and the small print under it."""

    position: int
    word: Word
    text: str
    match: str
    note: str


class GridRow(NamedTuple):
    """A sentence, and by column the shortfall of each word that could be there."""

    sentence: int
    shortfalls: dict[int, float]
    open: bool


@dataclass(frozen=True)
class Grid:
    """The rows are in the passage's order. The support and the nearest misses are open.

    It has the 24 best sentences; the `max_marginals` table has them all.
    """

    passage: MarkedText
    support: WordAlignment
    numbers: Numbers
    columns: list[Column]
    rows: list[GridRow]
    left_out: int
    layout: ArcLayout
    """Its arcs run between columns."""


def make_grid(passage: MarkedText, support: WordAlignment, numbers: Numbers) -> Grid:
    columns, column_of = _columns(passage, support.words, numbers)
    needed = [
        max(
            text_width(column.text, WORD_SIZE) + 16,
            text_width(column.note, LABEL_SIZE) + 10,
            max(text_width(column.match, _MATCH_SIZE) + 26, 62) if column.word.sentence else 0,
        )
        for column in columns
    ]
    arcs = [
        replace(arc, head=head, dependent=dependent, label=_noted(arc.label, arc, numbers))
        for arc in support.arcs
        if (head := column_of[arc.head]) != (dependent := column_of[arc.dependent])
    ]
    cells: dict[int, dict[int, float]] = {}
    for (position, sentence), shortfall in support.shortfalls.items():
        cells.setdefault(sentence, {})[column_of[position]] = shortfall
    used = {word.sentence for word in support.aligned}
    ranked = sorted(cells, key=lambda n: (n not in used, min(cells[n].values())))
    shown = max(_OPEN_ROWS, len(used) + 2)
    kept = ranked[: max(_MAX_ROWS, shown)]
    rows = [GridRow(n, cells[n], n in ranked[:shown]) for n in sorted(kept)]
    return Grid(
        passage, support, numbers, columns, rows, len(ranked) - len(kept), lay_out(needed, arcs)
    )


def worst_shortfall(supports: Iterable[WordAlignment]) -> float:
    """The pale end of a colour scale that these alignments share."""
    return max(max(each.shortfalls.values(), default=0) for each in supports) or 1.0


def _columns(
    passage: MarkedText, words: list[Word], numbers: Numbers
) -> tuple[list[Column], dict[int, int]]:
    """The columns, and each position's. A grapheme's tokens share one unless several are tied."""
    columns: list[Column] = []
    column_of: dict[int, int] = {}
    for group in _joined(words):
        text = clip("".join(words[position].text for position in group), WORD_CHARACTERS)
        column_of |= dict.fromkeys(group, len(columns))
        for position in [each for each in group if words[each].sentence] or group[:1]:
            word, column_of[position] = words[position], len(columns)
            note = "unsupported" if word.unsupported else _noted(word.frame, word, numbers)
            columns.append(Column(position, word, text, _match(passage, word), note))
    return columns, column_of


def _joined(words: list[Word]) -> list[list[int]]:
    """Positions, with those together that the parser cut out of one grapheme."""
    groups: list[list[int]] = []
    text = ""
    for position, word in enumerate(words):
        if len(graphemes(text + word.text)) == len(graphemes(text)) + len(graphemes(word.text)):
            groups.append([])
            text = ""
        groups[-1].append(position)
        text += word.text
    return groups


def _match(passage: MarkedText, word: Word) -> str:
    if not (word.match and word.sentence):
        return str(word.sentence or "")
    text = clip(passage.text[slice(*passage.whole(word.sentence, word.match))], WORD_CHARACTERS)
    return f"≠ {text}" if word.unmatched else text


def _noted(label: str, scored: Word | Arc, numbers: Numbers) -> str:
    return f"{label} {numbers.signed(scored.share)}".strip() if scored.share else label
