"""Whether one system beats another on the same questions by more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mc_latent.data import Example


@dataclass(frozen=True)
class Comparison:
    """A first system against a second."""

    difference: float
    """In points of accuracy, between their means over seeds."""
    interval: tuple[float, float] | None
    """Its 95% interval over stories and seeds; None if there is only one story."""
    p_value: float | None
    """Two-sided, and below 0.05 where the interval leaves out zero."""
    wins: int
    """Questions on which the first earns more credit."""
    losses: int
    mcnemar_p: float | None
    """Exact, two-sided and uncorrected. It needs one outcome a question, so one seed each."""


def compare(
    examples: Sequence[Example | str], first: ArrayLike, second: ArrayLike, comparisons: int = 1
) -> Comparison:
    """Compare two systems by the credit that each earned on each question.

    Questions about one story are not independent, so the difference's variance is taken between
    whole stories. Each system's variance between seeds is added to it, and the interval is
    Welch's. McNemar's test takes the questions as independent: trust the interval over it.

    Args:
        examples: The questions, or a name for each one's story.
        first: [questions] or [seeds, questions].
        second: Likewise, with any number of seeds.
        comparisons: How many are read together. By Bonferroni's rule, all of their intervals
            then hold at once, 95% of the time.
    """
    from scipy import stats

    systems = [np.atleast_2d(np.asarray(each, np.float64)) for each in (first, second)]
    gains = (100 * (systems[0].mean(0) - systems[1].mean(0))).round(9)
    difference, wins, losses = float(gains.mean()), int((gains > 0).sum()), int((gains < 0).sum())
    mcnemar_p = None
    if len(systems[0]) == len(systems[1]) == 1:
        mcnemar_p = float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0

    names: dict[str, int] = {}
    passages = (each.passage if isinstance(each, Example) else each for each in examples)
    stories = [names.setdefault(passage, len(names)) for passage in passages]
    if len(names) < 2:
        return Comparison(difference, None, None, wins, losses, mcnemar_p)
    by_story = np.bincount(stories, gains - difference) * len(names) / len(gains)
    samples = [by_story, *(100 * each.mean(1) for each in systems if len(each) > 1)]
    variances = np.array([each.var(ddof=1) / len(each) for each in samples]).clip(1e-30)
    freedom = variances.sum() ** 2 / (variances**2 / [len(each) - 1 for each in samples]).sum()
    noise = stats.t(freedom, scale=variances.sum() ** 0.5)
    margin = round(float(noise.isf(0.025 / comparisons)), 9)
    interval = max(difference - margin, -100), min(difference + margin, 100)
    p_value = min(1.0, 2 * comparisons * float(noise.sf(abs(difference))))
    return Comparison(difference, interval, p_value, wins, losses, mcnemar_p)
