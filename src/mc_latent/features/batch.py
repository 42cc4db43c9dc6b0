"""Questions as arrays, and as padded tensors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from math import prod

import numpy as np
import torch
from torch import Tensor

from mc_latent.data import Example
from mc_latent.features.padding import pad
from mc_latent.features.structures import Variables
from mc_latent.struct import Schedule

_MAX_BATCH_VALUES = 2**20


@dataclass(frozen=True)
class Encoded:
    """One question's arrays, before padding."""

    example: Example
    sentences: np.ndarray
    """[S, 2]: the start and end in the passage of each shortlisted sentence."""
    features: Mapping[str, np.ndarray]
    variables: Mapping[str, Variables]


@dataclass(frozen=True)
class Trees:
    """A batch of `Variables`: each shape gains a first axis of Q questions."""

    heads: Tensor
    words: Tensor
    sentences: Tensor
    occurrences: Tensor
    size: Tensor
    allowed: Tensor
    """[Q, options or 1, N, K]: the states that a variable may take."""

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.heads, self.sentences[:, :, : self.heads.shape[-1], 0] >= 0)

    def at_sentences(self, scores: Tensor) -> Tensor:
        """Scores [..., Q, O, S] of sentences, as scores [..., Q, O, N, K] of states."""
        return _read(scores, self._slots)

    def at_sentence_pairs(self, scores: Tensor) -> Tensor:
        """Scores [..., Q, O, S, S] of (head's sentence, word's sentence), as edge potentials.

        If the states are the sentences, all variables share one matrix: [..., Q, O, 1, S, S].
        """
        count = scores.shape[-1]
        if count == self.sentences.shape[-1] and self._states_are_sentences:
            return scores.unsqueeze(-3)
        if count not in self._pair_slots:
            of_head = self._slots.take_along_dim(self.heads.clamp(min=0)[..., None], 2)
            self._pair_slots[count] = of_head[..., None] * count + self._slots[..., None, :]
        return _read(scores.flatten(-2), self._pair_slots[count])

    @cached_property
    def _states_are_sentences(self) -> bool:
        states = torch.arange(self.sentences.shape[-1], device=self.sentences.device)
        return bool(((self.sentences == states) | (self.sentences < 0)).all())

    @cached_property
    def _slots(self) -> Tensor:
        return self.sentences.clamp(min=0)

    @cached_property
    def _pair_slots(self) -> dict[int, Tensor]:
        return {}


def _read(scores: Tensor, index: Tensor) -> Tensor:
    """`scores[..., q, o, index[q, o, ...]]`, where either may have one row for all options."""
    lead = (*scores.shape[:-2], max(scores.shape[-2], index.shape[1]))
    picked = scores.expand(*lead, -1).gather(-1, index.flatten(2).expand(*lead, -1))
    return picked.view(*lead, *index.shape[2:])


@dataclass(frozen=True)
class Batch:
    """Q questions with up to O options each: the input of every scorer."""

    examples: tuple[Example, ...]
    sentences: Tensor
    """[Q, S, 2]: character offsets of the sentences that can be support; -1 is padding."""
    option_mask: Tensor
    """[Q, O]"""
    answer: Tensor
    """[Q]: the right option; -1 where it is not known."""
    features: Mapping[str, Tensor]
    """By table name: [Q, O or 1, ..., features]."""
    trees: Mapping[str, Trees]
    """By structure name."""

    def __len__(self) -> int:
        return len(self.examples)

    def sentence_texts(self) -> list[list[str]]:
        """For each question, the sentences along the S axis, without padding."""
        return [
            [example.passage[start:end] for start, end in spans if start >= 0]
            for example, spans in zip(self.examples, self.sentences.tolist(), strict=True)
        ]

    def to(
        self, device: torch.device | str | None = None, dtype: torch.dtype | None = None
    ) -> "Batch":
        """On another device, or with features of another floating-point type."""
        return Batch(
            self.examples,
            self.sentences.to(device),
            self.option_mask.to(device),
            self.answer.to(device),
            {name: values.to(device, dtype) for name, values in self.features.items()},
            {
                name: Trees(*(getattr(trees, part.name).to(device) for part in fields(trees)))
                for name, trees in self.trees.items()
            },
        )


def collate(questions: Sequence[Encoded]) -> Batch:
    """Pad questions into a batch on the CPU. Fits a DataLoader's `collate_fn`."""

    def padded(arrays: Sequence[np.ndarray], fill: float) -> np.ndarray:
        same_shape = len({array.shape for array in arrays}) == 1
        return np.array(arrays, order="C") if same_shape else pad(arrays, fill)

    def stack(arrays: Sequence[np.ndarray], fill: float) -> Tensor:
        return torch.from_numpy(padded(arrays, fill))

    def stack_trees(variables: Sequence[Variables]) -> Trees:
        heads, words, sentences, occurrences, size = (
            padded(arrays, -1) for arrays in zip(*variables, strict=True)
        )
        allowed = sentences[:, :, : heads.shape[-1]] >= 0
        parts = (heads, words, sentences, occurrences, np.maximum(size, 1), allowed)
        return Trees(*map(torch.from_numpy, parts))

    examples = tuple(question.example for question in questions)
    answers = [-1 if example.answer is None else example.answer for example in examples]
    return Batch(
        examples,
        stack([question.sentences for question in questions], -1),
        stack([np.ones(len(example.options), bool) for example in examples], False),
        torch.from_numpy(np.array(answers)),
        {name: stack([q.features[name] for q in questions], 0) for name in questions[0].features},
        {
            name: stack_trees([q.variables[name] for q in questions])
            for name in questions[0].variables
        },
    )


def batches(questions: Iterable[Encoded], size: int = 32) -> Iterator[Batch]:
    """Consecutive questions, `size` at a time, or fewer where padding would make a batch huge."""
    group: list[Encoded] = []
    padded: list[tuple[int, ...]] = []
    for question in questions:
        shapes = [values.shape for values in question.features.values()]
        widened = [tuple(map(max, *pair)) for pair in zip(shapes, padded or shapes, strict=True)]
        too_large = (len(group) + 1) * sum(map(prod, widened)) > _MAX_BATCH_VALUES
        if len(group) == size or (group and too_large):
            yield collate(group)
            group, widened = [], shapes
        group.append(question)
        padded = widened
    if group:
        yield collate(group)
