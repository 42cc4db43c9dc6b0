"""The joint choices of a support sentence for several words, which the frame model enumerates."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from math import prod
from typing import Any

import numpy as np

from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.similarity import lex

MAX_TRIGGER_TUPLES = 4096
"""How many joint choices are kept. On MCTest train+dev, no question has more that differ."""


def support_tuples(
    question: Question, candidates: Sequence[Mapping[int, int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Sentences and tokens, each [words, tuples], from each word's {sentence: token found there}.

    Past the limit, one tuple stands for all whose unions hold the same n-grams, which changes no
    best score. Only if too many are still left are those that hold the fewest dropped.
    """
    if not candidates:
        return np.full((1, 1), -1), np.full((1, 1), -1)
    sizes = [len(found) for found in candidates]
    if prod(sizes) > MAX_TRIGGER_TUPLES:
        picks = _distinct_picks(question, candidates)
    else:
        strides = np.cumprod([1, *sizes[:-1]])
        picks = np.arange(prod(sizes)) // strides[:, None] % np.array(sizes)[:, None]
    pairs = np.stack(
        [np.array(list(found.items()))[row] for found, row in zip(candidates, picks, strict=True)]
    )
    return pairs[..., 0], pairs[..., 1]


@remembered
def _item_sets(question: Question) -> list[int]:
    """For each shortlisted sentence, a bit for each thing that φ_t can see in it."""
    rows = [lex(question, "q∘a").present, lex(question, "a").present, lex(question, "q").sentences]
    held = np.concatenate(rows)[:, question.shortlist].T > 0
    return [int.from_bytes(np.packbits(sentence).tobytes()) for sentence in held]


def _distinct_picks(question: Question, candidates: Sequence[Mapping[int, int]]) -> np.ndarray:
    items = _item_sets(question)
    # Each union of items maps to its last pick and, nested, the picks before it.
    unions: dict[int, Any] = {0: None}
    for found in candidates:
        picks = {items[sentence]: pick for pick, sentence in enumerate(found)}
        unions = {
            held | added: (pick, earlier)
            for held, earlier in unions.items()
            for added, pick in picks.items()
        }
        if len(unions) > MAX_TRIGGER_TUPLES:
            fullest = nlargest(MAX_TRIGGER_TUPLES, unions, key=int.bit_count)
            unions = {held: unions[held] for held in fullest}
    rows, rest = [], tuple(unions.values())
    for _ in candidates:
        last, rest = zip(*rest, strict=True)
        rows.append(last)
    return np.array(rows[::-1])
