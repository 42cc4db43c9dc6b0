"""Whether one system beats another on the same questions by more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mc_latent.data import Example

RESAMPLES = 10_000


@dataclass(frozen=True)
class Comparison:
    """A first system against a second."""

    difference: float
    """In points of accuracy."""
    interval: tuple[float, float] | None
    """Its 95% bootstrap interval; None if there is only one story to resample."""
    wins: int
    """Questions on which the first earns more credit."""
    losses: int
    mcnemar_p: float
    """Exact and two-sided."""


def compare(examples: Sequence[Example], first: ArrayLike, second: ArrayLike) -> Comparison:
    """Compare two systems by the credit that each earned on each question.

    Questions about one story are not independent, so the bootstrap draws whole stories.
    """
    from scipy.stats import binomtest

    gains = np.subtract(first, second, dtype=np.float64)
    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    numbers: dict[str, int] = {}
    stories = [numbers.setdefault(example.passage, len(numbers)) for example in examples]
    interval = _interval(np.bincount(stories, 100 * gains), np.bincount(stories))
    return Comparison(100 * float(gains.mean()), interval, wins, losses, float(p_value))


def _interval(gains: np.ndarray, sizes: np.ndarray) -> tuple[float, float] | None:
    from scipy.stats import bootstrap

    if len(sizes) < 2:
        return None
    low, high = bootstrap(
        (gains, sizes),
        lambda gains, sizes, axis: gains.sum(axis) / sizes.sum(axis),
        paired=True,
        n_resamples=RESAMPLES,
        batch=250,
        method="percentile",
        random_state=0,
    ).confidence_interval
    return float(low), float(high)
