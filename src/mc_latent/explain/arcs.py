"""Where words and arcs go, in pixels. The picture and the figures for papers share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from unicodedata import east_asian_width

from mc_latent.explain.facts import Arc

LEVEL_HEIGHT = 19
WORD_SIZE, LABEL_SIZE = 15, 10.5
_MIN_COLUMN = 34
_FAN = 4


@dataclass(frozen=True)
class PlacedArc:
    """It rises at `start`, runs `height` above the words, and points down at `end`."""

    arc: Arc
    start: float
    end: float
    height: float


@dataclass(frozen=True)
class Layout:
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
        0.36 if c in "fijlrtI.,:;'" else 1 if c in "mwMW" or east_asian_width(c) == "W" else 0.65
        for c in text
    )


def lay_out(needed: Sequence[float], arcs: Sequence[Arc]) -> Layout:
    """Columns at least as wide as `needed`, widened until every arc has room for its label."""
    widths = [max(round(width), _MIN_COLUMN) for width in needed]
    heights = [0] * len(widths)  # Of the highest arc so far over the gap after each word.
    levels = []
    for arc in sorted(arcs, key=lambda arc: abs(arc.head - arc.dependent)):
        left, right = sorted((arc.head, arc.dependent))
        room = sum(widths[left : right + 1]) - (widths[left] + widths[right]) / 2
        lacking = max(round(text_width(arc.label, LABEL_SIZE) + 14 - room), 0)
        widths[left] += lacking
        widths[right] += lacking
        height = max(heights[left:right], default=0) + LEVEL_HEIGHT
        heights[left:right] = [height] * (right - left)
        levels.append((arc, height))
    centres = [end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    placed, fanned = [], dict[tuple[int, int], int]()
    for arc, height in reversed(levels):
        # Lower arcs leave their head further out, so that they cross no higher one.
        side = 1 if arc.dependent > arc.head else -1
        count = fanned[arc.head, side] = fanned.get((arc.head, side), 0) + 1
        start = centres[arc.head] + side * min(2 + _FAN * count, widths[arc.head] / 2 - 2)
        placed.append(PlacedArc(arc, start, centres[arc.dependent], height))
    return Layout(widths, centres, placed)
