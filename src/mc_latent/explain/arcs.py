"""Where words and arcs go, in pixels. The picture and the figures for papers share it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from unicodedata import east_asian_width

from mc_latent.explain.facts import Arc
from mc_latent.explain.formatting import graphemes

LEVEL_HEIGHT = 19
WORD_SIZE, LABEL_SIZE = 15, 10.5
_MIN_COLUMN, _CORNER = 34, 7
_FAN, _MAX_OFFSET = 4, 22


@dataclass(frozen=True)
class PlacedArc:
    """It rises at `start`, runs `height` above the words, and points down at `end`."""

    arc: Arc
    start: float
    end: float
    height: float

    def path(self, base: float) -> str:
        """For SVG: up, across and down with round corners, then an arrowhead."""
        turn = _CORNER if self.end > self.start else -_CORNER
        return (
            f"M{self.start:g} {base:g}v{_CORNER - self.height:g}q0 -{_CORNER} {turn} -{_CORNER}"
            f"H{self.end - turn:g}q{turn} 0 {turn} {_CORNER}V{base - 1:g}l-2.5 -4.5m5 0l-2.5 4.5"
        )


@dataclass(frozen=True)
class ArcLayout:
    """A column for each word, and the arcs above them."""

    widths: list[int]
    centres: list[float]
    arcs: list[PlacedArc]

    @property
    def height(self) -> float:
        return max((placed.height for placed in self.arcs), default=0) + LEVEL_HEIGHT - 4


def text_width(text: str, size: float) -> float:
    """Roughly, and on the wide side: the font is the viewer's."""
    return size * sum(
        0.36 if c in "fijlrtI.,:; '" else 1 if c in "mwMW" or east_asian_width(c) == "W" else 0.65
        for c in (each[0] for each in graphemes(text))
    )


def lay_out(needed: Sequence[float], arcs: Sequence[Arc]) -> ArcLayout:
    """Columns at least as wide as `needed`, widened until every arc has room for its label."""
    widths = [max(round(width), _MIN_COLUMN) for width in needed]
    heights = [0] * len(widths)  # Of the highest arc so far over the gap after each word.
    above = Counter((arc.head, arc.dependent > arc.head) for arc in arcs)
    drawn = []
    for arc in sorted(arcs, key=lambda arc: abs(arc.head - arc.dependent)):
        left, right = sorted((arc.head, arc.dependent))
        # Lower arcs leave their head further out, so that they cross no higher one.
        offset = min(2 + _FAN * above[arc.head, arc.dependent > arc.head], _MAX_OFFSET)
        above[arc.head, arc.dependent > arc.head] -= 1
        room = sum(widths[left : right + 1]) - (widths[left] + widths[right]) / 2 - offset
        lacking = max(ceil(text_width(arc.label, LABEL_SIZE) + 4 - room), 0)
        widths[left] += lacking
        widths[right] += lacking
        height = max(heights[left:right], default=0) + LEVEL_HEIGHT
        heights[left:right] = [height] * (right - left)
        drawn.append((arc, offset if arc.head == left else -offset, height))
    centres = [end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    placed = [
        PlacedArc(arc, centres[arc.head] + offset, centres[arc.dependent], height)
        for arc, offset, height in drawn
    ]
    return ArcLayout(widths, centres, placed)
