"""A structure's hidden variables for a whole batch, laid out once for all passes over it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from mc_latent.features.padding import pad
from mc_latent.features.structures import Variables
from mc_latent.struct import Schedule


@dataclass(frozen=True)
class Trees:
    """A batch of `Variables`: each shape gains a first axis of Q questions."""

    heads: Tensor
    words: Tensor
    sentences: Tensor
    occurrences: Tensor
    size: Tensor | None
    """[Q, O or 1]: what a tree's score is divided by; None if that is always 1."""
    allowed: Tensor
    """[Q, O or 1, N, K]: the states that a variable may take."""
    schedule: Schedule
    """The order in which `TreeCRF` passes messages."""
    states_are_sentences: bool
    """Whether state k of every variable is sentence k."""
    has_edges: bool
    _indices: dict[int, Tensor] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, variables: Sequence[Variables]) -> "Trees":
        heads, words, sentences, occurrences, size = (
            pad(arrays, -1) for arrays in zip(*variables, strict=True)
        )
        allowed = sentences[:, :, : heads.shape[-1]] >= 0
        tensor = torch.from_numpy
        return cls(
            tensor(heads),
            tensor(words),
            tensor(sentences),
            tensor(occurrences),
            tensor(np.maximum(size, 1)) if size.max() > 1 else None,
            tensor(allowed),
            Schedule(tensor(heads), tensor(allowed.any(-1))),
            bool(((sentences == np.arange(sentences.shape[-1])) | (sentences < 0)).all()),
            bool((heads >= 0).any()),
        )

    def at_sentences(self, scores: Tensor) -> Tensor:
        """Scores [..., Q, O, S] of sentences, as scores [..., Q, O, N, K] of states."""
        return _read(scores, self._slots)

    def at_sentence_pairs(self, scores: Tensor) -> Tensor:
        """Scores [..., Q, O, S, S] of (head's sentence, word's sentence), as edge potentials.

        If the states are the sentences, all variables share one matrix: [..., Q, O, 1, S, S].
        """
        count = scores.shape[-1]
        if self.states_are_sentences and count == self.sentences.shape[-1]:
            return scores.unsqueeze(-3)
        if count not in self._indices:
            with torch.inference_mode(False):  # Kept for later passes, which may need a gradient.
                of_head = self._slots.take_along_dim(self.heads.clamp(min=0)[..., None], 2)
                self._indices[count] = of_head[..., None] * count + self._slots[..., None, :]
        return _read(scores.flatten(-2), self._indices[count])

    def read(self, scores: Tensor, axes: Sequence[str]) -> Tensor:
        """Scores [Q, O, *axes] of a table's rows, as a node or an edge potential."""
        if "head's sentence" in axes:
            return self.at_sentence_pairs(scores)
        if "sentence" in axes:
            return self.at_sentences(scores)
        return scores.unsqueeze(-1) if axes == ("word",) else scores

    def apply(self, move: Callable[[Tensor], Tensor], schedule: Schedule) -> "Trees":
        """With each tensor moved, and a schedule that was moved alike."""
        tensors = {key: each for key, each in vars(self).items() if isinstance(each, Tensor)}
        return replace(self, **{k: move(each) for k, each in tensors.items()}, schedule=schedule)  # type: ignore[arg-type]

    @property
    def _slots(self) -> Tensor:
        if 0 not in self._indices:
            with torch.inference_mode(False):
                self._indices[0] = self.sentences.clamp(min=0)
        return self._indices[0]


def _read(scores: Tensor, index: Tensor) -> Tensor:
    """`scores[..., q, o, index[q, o, ...]]`, where either may have one row for all options."""
    lead = (*scores.shape[:-2], max(scores.shape[-2], index.shape[1]))
    if scores.shape[:-1] != lead:
        scores = scores.expand(*lead, -1)
    return scores.gather(-1, index.flatten(2).expand(*lead, -1)).view(*lead, *index.shape[2:])
