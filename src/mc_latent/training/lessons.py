"""The training questions, in the order and the layout that each run reads them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.features.batch import Batch, Encoded, batches
from mc_latent.features.padding import pad
from mc_latent.features.trees import Trees
from mc_latent.training.evidence import held_to_evidence, marked_sentences
from mc_latent.training.linear import LinearForm, Packed, pack
from mc_latent.training.recipe import Recipe, Run

_MAX_STEP_VALUES = 2**22
"""Each piece of a step costs a backward pass, so only a step that pads to more is split."""


@dataclass(frozen=True)
class Lesson:
    """A batch, or a piece of one that would be huge when padded."""

    batch: Batch
    questions: Sequence[Encoded]
    is_marked: bool
    """Whether any of them has evidence to learn from."""

    @cached_property
    def marked(self) -> Tensor:
        """[Q, S]: the sentences that are marked as evidence."""
        marked = pad(list(map(marked_sentences, self.questions)), False)
        return torch.from_numpy(marked).to(self.batch.answer.device, non_blocking=True)

    @cached_property
    def held(self) -> Batch:
        """The batch with its alignments held to those."""
        held = [held_to_evidence(each).variables for each in self.questions]
        trees = {name: Trees.of([each[name] for each in held]) for name in self.batch.trees}
        return replace(self.batch, trees=trees).to(self.batch.answer.device)


class Lessons:
    """Runs that share it share the layouts that recur."""

    def __init__(self, questions: Sequence[Encoded], recipe: Recipe) -> None:
        for number, question in enumerate(questions, 1):
            if question.example.answer is None:
                raise InputError(f"training question {question.example.id or number} has no answer")
        self.questions, self._recipe = questions, recipe
        self._batches: dict[tuple, list[Lesson]] = {}
        self._packed: dict[LinearForm, Packed] = {}

    def order(self, run: Run, epoch: int) -> list[int]:
        """The positions of the questions that a run learns from in an epoch."""

        def lot(place: int) -> bytes:
            """Drawn from the text, so that holding others out does not reorder the rest."""
            example = self.questions[place].example
            key = run.seed, epoch, example.passage[:100], example.question, example.options
            return hashlib.blake2b(repr(key).encode(), digest_size=8).digest()

        places = [place for place in range(len(self.questions)) if place not in run.held_out]
        if not places:
            raise InputError("there is no question to train on")
        return sorted(places, key=lot) if self._recipe.shuffles else places

    def packed(self, form: LinearForm) -> Packed:
        """All the questions, for the compiled loop."""
        if form not in self._packed:
            self._packed[form] = pack(form, self.questions, self._recipe.use_evidence)
        return self._packed[form]

    def of(self, places: Sequence[int], like: Tensor) -> list[Lesson]:
        """These questions, on the device and in the precision of `like`."""
        key = *places, like.device, like.dtype
        if key in self._batches:
            return self._batches[key]
        # Like sizes go together, so that a step that must be split is padded least.
        left = sorted((self.questions[at] for at in places), key=lambda each: len(each.sentences))
        lessons = []
        for batch in batches(left, len(left), _MAX_STEP_VALUES):
            own, left = left[: len(batch)], left[len(batch) :]
            is_marked = self._recipe.use_evidence and any(each.evidence for each in batch.examples)
            lessons.append(Lesson(batch.to(like.device, like.dtype), own, is_marked))
        if self._recipe.step_size == 1 or not self._recipe.shuffles:
            self._batches[key] = lessons
        return lessons
