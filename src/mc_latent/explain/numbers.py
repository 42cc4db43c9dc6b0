"""Scores in print. A model's scores can be of any magnitude, so their spread sets the digits."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10


@dataclass(frozen=True)
class Numbers:
    """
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
