"""Where a language model looked: a few of Flan-T5's encoder heads point at the evidence."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mc_latent.features.language_model.prompts import Prompt
from mc_latent.features.structured.matches import sum_to_one

Head = tuple[int, int]
"""An encoder layer, and a head in it."""

_BASE = (12, 12, "gated-gelu")
"""The layers, heads and feed-forward kind of flan-t5-base, and so of its copies and tunings."""
_HEADS_OF_BASE = ((9, 10), (10, 3), (10, 10), (11, 10))
"""Of all 144, those that find marked evidence most often in the mixed suite's choosing halves."""
# Round values, chosen on the same questions.
_GUIDE_POWER, _LENGTH_POWER, _LEAST_GUIDE = 0.3, 0.3, 0.02


def evidence_heads(config: Any) -> tuple[Head, ...]:
    """Those of a T5 model, in order; none where they are not known."""
    shape = (config.num_layers, config.num_heads, config.feed_forward_proj)
    return _HEADS_OF_BASE if shape == _BASE else ()


class Gaze:
    """Collects, as the encoder runs, the attention from a prompt's lines to its sentences."""

    def __init__(self, prompt: Prompt, heads: Sequence[Head]) -> None:
        self._prompt, self._heads = prompt, heads if prompt.lines else ()
        self._found: list[Tensor] = []

    def watch(self, layer: int, weights: Tensor) -> None:
        """Takes a layer's attention [heads, L, L]."""
        start = sum(self._prompt.sentences)
        self._found += [weights[head, start:].clone() for at, head in self._heads if at == layer]

    def attention(self) -> np.ndarray | None:
        """[heads, lines, sentences]: the share of a line's attention that a sentence gets."""
        if not self._found:
            return None
        weights = torch.stack(self._found).float().cpu().numpy()
        by_sentence = _sums(weights, self._prompt.sentences).swapaxes(1, 2)
        means = _sums(by_sentence, self._prompt.lines) / np.array(self._prompt.lines, np.float32)
        return means.swapaxes(1, 2)


def support_by_attention(
    attention: np.ndarray, places: Sequence[int], lengths: Sequence[int], guide: np.ndarray
) -> np.ndarray:
    """[options, sentences], each row summing to 1.

    It is the attention from the question and from the option's line, swayed a little by the
    scorers' support `guide`, and less what a sentence draws by its mere length.
    """
    question, *lines = attention.sum(0)
    looks = question + np.array(lines)[list(places)]
    guided = (sum_to_one(guide) + _LEAST_GUIDE) ** _GUIDE_POWER
    return sum_to_one(looks * guided / np.maximum(lengths, 1) ** _LENGTH_POWER)


def _sums(values: np.ndarray, lengths: Sequence[int]) -> np.ndarray:
    """Over consecutive runs of the last axis."""
    runs = np.split(values, list(accumulate(lengths)), -1)[:-1]
    return np.stack([run.sum(-1) for run in runs], -1)
