"""Questions as arrays, and as padded tensors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from mc_latent.data import Example
from mc_latent.features.padding import pad
from mc_latent.features.structures import Variables
from mc_latent.features.tokens import Tokens, tokens_of
from mc_latent.features.trees import Trees
from mc_latent.struct import Schedule
from mc_latent.text.document import Document

TextName = Literal["passage", "q", "a", "q∘a"]


@dataclass(frozen=True)
class Encoded:
    """One question's arrays, before padding."""

    example: Example
    sentences: np.ndarray
    """[S, 2]: the start and end in the passage of each shortlisted sentence."""
    features: Mapping[str, np.ndarray]
    variables: Mapping[str, Variables]
    documents: Mapping[TextName, Sequence[Document]]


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
    documents: tuple[Mapping[TextName, Sequence[Document]], ...]
    """Each question's parsed texts: one "passage" and "q", and an "a" and "q∘a" for each option."""

    def __len__(self) -> int:
        return len(self.examples)

    def sentence_texts(self) -> list[list[str]]:
        """For each question, the sentences along the S axis, without padding."""
        return [
            [example.passage[start:end] for start, end in spans if start >= 0]
            for example, spans in zip(self.examples, self.sentences.tolist(), strict=True)
        ]

    def tokens(self, text: TextName = "passage") -> Tokens:
        """A text's tokens and their offsets. `Trees.words` and `Trees.occurrences` index these."""
        return tokens_of([each[text] for each in self.documents], self.sentences.device)

    def to(
        self,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        non_blocking: bool = False,
    ) -> "Batch":
        """On another device, or with features of another floating-point type."""
        # CUDA stages a copy from ordinary memory before it returns, so there is no need to wait.
        non_blocking |= device is not None and torch.device(device).type == "cuda"

        def move(tensor: Tensor) -> Tensor:
            return tensor.to(device, dtype if tensor.is_floating_point() else None, non_blocking)

        return self._apply(move, lambda each: each.to(device, non_blocking) if device else each)

    def pin_memory(self) -> "Batch":
        """In page-locked memory. A DataLoader with `pin_memory=True` calls this."""
        if not torch.accelerator.is_available():
            return self
        return self._apply(Tensor.pin_memory, Schedule.pin_memory)

    def _apply(
        self, move: Callable[[Tensor], Tensor], move_schedule: Callable[[Schedule], Schedule]
    ) -> "Batch":
        return replace(
            self,
            sentences=move(self.sentences),
            option_mask=move(self.option_mask),
            answer=move(self.answer),
            features={name: move(values) for name, values in self.features.items()},
            trees={n: t.apply(move, move_schedule(t.schedule)) for n, t in self.trees.items()},
        )


def collate(questions: Sequence[Encoded]) -> Batch:
    """Pad questions into a batch on the CPU. Fits a DataLoader's `collate_fn`."""

    def stack(arrays: Sequence[np.ndarray], fill: float) -> Tensor:
        return torch.from_numpy(pad(arrays, fill))

    examples = tuple(question.example for question in questions)
    answers = [-1 if example.answer is None else example.answer for example in examples]
    return Batch(
        examples,
        stack([question.sentences for question in questions], -1),
        stack([np.ones(len(example.options), bool) for example in examples], False),
        torch.from_numpy(np.array(answers)),
        {name: stack([q.features[name] for q in questions], 0) for name in questions[0].features},
        {name: Trees.of([q.variables[name] for q in questions]) for name in questions[0].variables},
        tuple(question.documents for question in questions),
    )


def batches(
    questions: Iterable[Encoded], size: int = 32, max_values: int = 2**20
) -> Iterator[Batch]:
    """Consecutive questions, `size` at a time, or fewer where padding would pass `max_values`."""
    group: list[Encoded] = []
    padded: list[tuple[int, ...]] = []
    for question in questions:
        shapes = [values.shape for values in question.features.values()]
        widened = [tuple(map(max, *pair)) for pair in zip(shapes, padded or shapes, strict=True)]
        too_large = (len(group) + 1) * sum(map(prod, widened)) > max_values
        if len(group) == size or (group and too_large):
            yield collate(group)
            group, widened = [], shapes
        group.append(question)
        padded = widened
    if group:
        yield collate(group)
