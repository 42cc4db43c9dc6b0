"""Training questions as the batches of each step, with what their marked evidence teaches."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from boltons.iterutils import chunked
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.features.batch import Batch, Encoded, batches
from mc_latent.training.recipe import Recipe, Run


class Lesson(NamedTuple):
    """A batch, or a piece of one that would be huge when padded."""

    batch: Batch
    taught: Batch | None
    """The batch with its alignments held to the marked evidence, if there is any."""


class Step(NamedTuple):
    """What lies between two updates of the weights."""

    lessons: list[Lesson]
    learners: Tensor | None
    """[runs]: which of a stack's runs learn from it; None if all do."""


class Lessons:
    """Makes batches of training questions. Runs that share it share the batches that recur."""

    def __init__(self, questions: Sequence[Encoded]) -> None:
        for number, question in enumerate(questions, 1):
            if question.example.answer is None:
                raise InputError(f"training question {question.example.id or number} has no answer")
        self.questions = questions
        self._kept: dict[tuple, list[Lesson]] = {}

    def of(self, places: Sequence[int], recipe: Recipe, like: Tensor) -> list[Lesson]:
        """These questions, on the device and in the precision of `like`."""
        key = *places, like.device, like.dtype
        if key in self._kept:
            return self._kept[key]
        questions, lessons = [self.questions[place] for place in places], []
        if recipe.step_size > 1:
            # Like sizes go together, so that a step that must be split is padded least.
            questions.sort(key=lambda question: len(question.sentences))
        for batch in batches(questions, len(questions)):
            moved = batch.to(like.device, like.dtype).for_reuse()
            marked = recipe.use_evidence and any(each.evidence for each in batch.examples)
            taught = held_to_evidence(moved).for_reuse() if marked and batch.trees else None
            lessons.append(Lesson(moved, taught))
        if recipe.step_size == 1 or not recipe.shuffles:
            self._kept[key] = lessons
        return lessons


class Curriculum:
    """The steps of each epoch, `size` questions each, for one run or for a stack."""

    def __init__(
        self, lessons: Lessons, runs: Sequence[Run], recipe: Recipe, like: Tensor, size: int
    ) -> None:
        self._lessons, self._recipe, self._like, self._size = lessons, recipe, like, size
        self._seed = runs[0].seed
        learns = np.ones((len(lessons.questions), len(runs)), bool)
        for column, run in enumerate(runs):
            learns[list(run.held_out), column] = False
        self.counts = learns.sum(0)
        """How many questions each run learns from."""
        if not self.counts.all():
            raise InputError("there is no question to train on")
        self._places = np.flatnonzero(learns.any(1)).tolist()
        alike = len({run.held_out for run in runs}) == 1
        self._learners = None if alike else torch.from_numpy(learns).to(like, non_blocking=True)

    def __len__(self) -> int:
        return -(-len(self._places) // self._size)

    def steps(self, epoch: int) -> Iterator[Step]:
        order = self._places
        if self._recipe.shuffles:
            order = sorted(order, key=lambda place: self._lot(place, epoch))
        for places in chunked(order, self._size):
            learners = None if self._learners is None else self._learners[places[0]]
            yield Step(self._lessons.of(places, self._recipe, self._like), learners)

    def _lot(self, place: int, epoch: int) -> bytes:
        """Drawn from the question's text, so that holding others out does not reorder the rest."""
        example = self._lessons.questions[place].example
        key = self._seed, epoch, example.passage[:100], example.question, example.options
        return hashlib.blake2b(repr(key).encode(), digest_size=8).digest()


def held_to_evidence(batch: Batch) -> Batch:
    """Each variable keeps the states that put most of its words in the marked sentences.

    So a word with no candidate there stays free, as do the words of a question with no marks.
    """
    spans = np.zeros((len(batch), 1 + max(len(each.evidence) for each in batch.examples), 2), int)
    for row, example in zip(spans, batch.examples, strict=True):
        row[: len(example.evidence)] = np.reshape(example.evidence, (-1, 2))
    marks = torch.from_numpy(spans).to(batch.sentences.device, non_blocking=True)[:, None]
    sentences = batch.sentences[:, :, None]
    overlaps = sentences[..., 0].maximum(marks[..., 0]) < sentences[..., 1].minimum(marks[..., 1])
    marked = overlaps.any(-1)[:, None].long()
    held = {}
    for name, trees in batch.trees.items():
        inside = trees.at_sentences(marked) * (trees.sentences >= 0)
        if trees.heads.shape[-1] == 1:
            inside = inside.sum(-2, keepdim=True)
        inside = inside.where(trees.allowed, -1)
        held[name] = replace(trees, allowed=trees.allowed & (inside == inside.amax(-1, True)))
    return replace(batch, trees=held)
