"""From what the judges said to each option's score: a weighted sum of named terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mc_latent.model.entailment.judge import CONTRADICTED, LABELS, NOT_STATED, SUPPORTED
from mc_latent.model.entailment.roles import Roles

TERMS = {
    "support": 0.9,
    "contradiction": -4.4,
    "second": 5.0,
    "claim": 4.4,
    "unstated": -18.0,
    "none": -1.5,
    "denial": 30.5,
    "unasked": 17.5,
    "denial, second": 6.2,
    "all": 2.2,
    "all, support": 9.1,
    "revised": -40.0,
}
"""With the weights that `benchmarks/fit_grounded.py` gives; "revised" was then set on its cases.

"second" is the second judge.
"""
OF_SECOND = np.array([name.endswith("second") for name in TERMS])
OF_REVISION = np.array([name == "revised" for name in TERMS])

_COLUMN = {name: at for at, name in enumerate(TERMS)}
_SURE = 3.0
"""Log-odds of support past this tell no more, so that the widest of two true options can win."""
_PER_MEMBER = 0.1
_DOUBT = np.log(0.01)
"""The least that the second judge is taken to give an option, as it is often sure and wrong."""


@dataclass(frozen=True)
class Judgement:
    """What the judges made of one question with O options."""

    roles: Roles
    slots: list[int]
    """The sentences that they read, in order."""
    verdicts: np.ndarray
    """[O, 3]: log-probabilities of the `LABELS`. NaN where an option was not judged."""
    letters: np.ndarray
    """[O]: the second judge's log-probabilities; zeros without one."""
    covered: float = 1.0
    """The share of the question's words that the passage has."""
    abstention: float | None = None
    """Its log-odds of "not enough information"."""
    attended: np.ndarray | None = None
    """[O, slots]: the alignment's support, weighed again by where the second judge looked."""
    revised: np.ndarray | None = None
    """[O]: the probability that a later sentence, read alone, puts another option in its place."""

    @property
    def support(self) -> np.ndarray:
        """[O]: the log-odds of "supported"."""
        return self.verdicts[:, SUPPORTED] - logsumexp(self.verdicts[:, CONTRADICTED:], 1)


class Terms(NamedTuple):
    """Each option's terms, and the option whose alignment stands for it."""

    values: np.ndarray
    """[O, terms]"""
    anchors: list[int]


def terms(judgement: Judgement, first: np.ndarray, weights: np.ndarray) -> Terms:
    """`first` [O] holds the scores before the judges, and `weights` those of the `TERMS`.

    An option with no words of its own to align starts level with the best of those that it is
    about, and the judges alone move it from there. So no temperature can change an answer.
    """
    roles, verdicts = judgement.roles, judgement.verdicts
    letters = np.logaddexp(judgement.letters, _DOUBT)
    values, anchors = np.zeros((len(first), len(TERMS))), list(range(len(first)))
    if roles.labels:
        for at, labels in enumerate(roles.labels):
            values[at] = _row({"claim": logsumexp(verdicts[at, labels]), "second": letters[at]})
        return Terms(values, [roles.labels.index([SUPPORTED])] * len(first))
    revised = np.zeros(len(first)) if judgement.revised is None else judgement.revised
    trust = 1 - revised.max()  # A verdict on a plan and its correction together is no guide.
    for at in roles.stating:
        # For an option that was too far behind to be judged, the labels are equally likely.
        supported, contradicted, _ = trust * np.nan_to_num(verdicts[at], nan=-np.log(len(LABELS)))
        named = {"support": supported, "contradiction": contradicted, "revised": revised[at]}
        values[at] = _row(named | {"second": letters[at]})
    own, support = values.copy(), judgement.support.clip(-_SURE, _SURE)
    totals = first + own @ weights
    for at, (kind, others) in roles.about.items():
        best = max(others, key=totals.__getitem__)
        gap = letters[at] - letters[best]
        if kind == "all":
            least = support[others].min() + _PER_MEMBER * len(others)
            lead = _row({kind: 1, "all, support": least})
        else:
            if kind == "unstated" and judgement.abstention is not None:
                gap = np.clip(judgement.abstention, _DOUBT, -_DOUBT)
            is_silence = kind == "unstated"
            denied = np.exp(verdicts[others, NOT_STATED if is_silence else CONTRADICTED].min())
            unasked = is_silence * (1 - judgement.covered)
            lead = _row({kind: 1, "denial": denied, "unasked": unasked, "denial, second": gap})
        # "Uncertain" may abstain, or say how someone felt: it takes the better reading.
        if at not in roles.stating or totals[best] + lead @ weights > totals[at]:
            values[at], anchors[at] = own[best] + lead, best
    return Terms(values, anchors)


def _row(named: dict[str, float]) -> np.ndarray:
    row = np.zeros(len(TERMS))
    row[[_COLUMN[name] for name in named]] = list(named.values())
    return row
