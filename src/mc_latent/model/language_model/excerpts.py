"""Which sentences a language model should read first."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import softmax
from torch import Tensor

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.text.pretrained import PretrainedFiles

_WORD = re.compile(r"\w+")
_DOUBT = 2.0
"""Flattens the options' probabilities: the language model is there to overturn them."""
_SHARPNESS = 2.0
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


def aligned_order(scores: np.ndarray, support: np.ndarray) -> list[int]:
    """The sentences with any `support` [O, S]: each option's best, then the rest by their support.

    Even an unlikely option is heard, since a correction may share only its words with the question.
    """
    firsts = support[np.argsort(-scores, kind="stable")].argmax(-1)
    worth = softmax(scores / _DOUBT) @ support
    order = dict.fromkeys(map(int, [*firsts, *np.argsort(-worth, kind="stable")]))
    return [slot for slot in order if support[:, slot].any()]


def runners_up(max_marginals: np.ndarray) -> list[int]:
    """The sentences that words [O, W, S] could align to, those that would cost least first."""
    best = max_marginals.max((1, 2), keepdims=True).clip(np.finfo(np.float32).min)
    worth = np.exp(_SHARPNESS * (max_marginals - best)).sum((0, 1))
    return [int(slot) for slot in np.argsort(-worth, kind="stable") if worth[slot]]


def room_for(example: Example, files: PretrainedFiles, needed: int) -> int:
    """The tokens that a model has left for the passage, once `needed` are taken."""
    if needed >= files.max_tokens:
        raise InputError(
            f"question {example.id or repr(example.question[:40])}: with its options it takes "
            f"{needed:,} tokens, and {files.name} reads {files.max_tokens:,} in all; "
            "shorten them, or use the structured model"
        )
    return files.max_tokens - needed


def clipped(sentence: str, asked: str, count: Callable[[str], int], room: int) -> str:
    """A sentence of over `room` tokens gives way to its stretch with most of the `asked` words.

    >>> clipped("a b c d e f g h i j k l", "j?", lambda text: len(text.split()), 4).split()
    ['g', 'h', 'i', 'j']
    """
    wanted = set(_WORD.findall(asked.lower()))
    while (tokens := count(sentence)) > room:
        size = len(sentence) * room // tokens
        stretches = [sentence[at : at + size] for at in range(0, len(sentence), size // 2 + 1)]
        sentence = max(stretches, key=lambda each: len(wanted & {*_WORD.findall(each.lower())}))
    return sentence


def within_budget(
    order: Sequence[int], lengths: Sequence[int] | Mapping[int, int], budget: float
) -> list[int]:
    """The first sentence of `order`, and each later one that there is still room for."""
    chosen: list[int] = []
    for slot in order:
        if lengths[slot] <= budget or not chosen:
            chosen.append(slot)
            budget -= lengths[slot]
    return chosen
