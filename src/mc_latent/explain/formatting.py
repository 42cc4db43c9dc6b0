"""Numbers, lists and long texts as they are printed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import floor, log10

import regex

_GRAPHEME = regex.compile(r"\X")


@dataclass(frozen=True)
class Numbers:
    """A model's scores can be of any magnitude, so their spread sets the digits.

    >>> Numbers.to_fit([1653.3, 814.4]).plain(1653.3), Numbers.to_fit([0.5, 3]).signed(-0.123)
    ('1,653', '−0.12')
    >>> Numbers.to_fit([99.04, 99.01, 80]).plain(99.04)
    '99.04'
    """

    decimals: int

    @classmethod
    def to_fit(cls, scores: Sequence[float]) -> "Numbers":
        """Three digits of the scores' spread, and up to two more to tell the best two apart."""
        best, second, *_ = sorted(scores, reverse=True)
        spread = best - min(scores) or abs(best) or 1
        step = min(spread / 100, max(best - second or spread, spread / 10_000))
        return cls(min(max(-floor(log10(step)), 0), 6))

    def plain(self, score: float) -> str:
        return f"{score:z,.{self.decimals}f}".replace("-", "−")

    def signed(self, score: float) -> str:
        return ("+" if round(score, self.decimals) > 0 else "") + self.plain(score)


def percent(probability: float) -> str:
    """Never rounded to a certainty.

    >>> percent(0.9999), percent(0.42), percent(0.0)
    ('>99%', '42%', '<1%')
    """
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def source_name(name: object) -> str:
    """A source's key or index in words; empty for a lone text, which has None."""
    return "" if name is None else f"source {name}" if isinstance(name, int) else str(name)


def sentence_list(numbers: Collection[int]) -> str:
    """
    >>> sentence_list([7, 2, 3, 4]), sentence_list([5])
    ('sentences 2–4, 7', 'sentence 5')
    """
    groups = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    stretches = ([number for _, number in group] for _, group in groups)
    listed = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in stretches)
    return f"sentence{'s' if len(numbers) > 1 else ''} {listed}"


def clip(text: str, limit: int) -> str:
    """On one line, in at most `limit` characters.

    >>> clip("a long\\nsentence", 9)
    'a long s…'
    """
    shown = graphemes(" ".join(text.split()))
    return "".join(shown) if len(shown) <= limit else "".join(shown[: limit - 1]).rstrip() + "…"


def graphemes(text: str) -> list[str]:
    """What a reader takes for characters. A joined emoji is one, though a parser may split it."""
    return list(text) if text.isascii() else _GRAPHEME.findall(text)
