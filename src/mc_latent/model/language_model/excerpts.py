"""Which sentences a language model should read first."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from torch import Tensor

_DOUBT = 2.0
"""Flattens the options' probabilities: the language model is there to overturn them."""
_PLAUSIBLE = 0.15
_SPREAD = (0.3, 1.0, 0.2)
"""A sentence's worth for the one before it, which names its pronouns, itself and the next."""


def reading_order(
    passage: str, spans: Sequence[Sequence[int]], scores: Tensor, support: Tensor
) -> list[int]:
    """Indices into `spans`, given the options' `scores` [O] and each one's `support` [O, S].

    Each plausible option's best sentence comes first. The rest follow by their support for the
    likely options, which includes the question's words, and by that of their neighbours.
    """
    chances, shares = (scores / _DOUBT).softmax(-1).numpy(), support.numpy()
    likeliest, *rivals = np.argsort(-chances, kind="stable")
    plausible = [likeliest, *(option for option in rivals if chances[option] >= _PLAUSIBLE)]
    # A long passage's shortlist has gaps, and sentences across one are not neighbours.
    gaps = [bool(passage[end:start].strip()) for (_, end), (start, _) in pairwise(spans)]
    places = np.cumsum([0, *(1 + gap for gap in gaps)])
    own = np.bincount(places, np.sqrt((chances @ shares).clip(min=0)))
    worth = np.convolve(own, _SPREAD)[places + 1]
    order = [*shares[plausible].argmax(-1), *np.argsort(-worth, kind="stable")]
    return list(dict.fromkeys(map(int, order)))


def within_budget(order: Sequence[int], lengths: Sequence[int], budget: float) -> list[int]:
    """The first sentence of `order`, and each later one that there is still room for."""
    chosen: list[int] = []
    for slot in order:
        if lengths[slot] <= budget or not chosen:
            chosen.append(slot)
            budget -= lengths[slot]
    return chosen
