"""Sets of questions with their features, their folds, and how models do on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from tqdm.auto import tqdm

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.features.batch import Encoded, batches
from mc_latent.features.cache import Cache
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor
from mc_latent.model.model import Model
from mc_latent.training.linear import LinearModel, pack
from mc_latent.training.metrics import accuracy, row_credits


def encode(
    extractor: Extractor, parts: Iterable[Sequence[Example]], cached: bool = True
) -> list[Encoded]:
    """One part at a time, so that configs that combine them differently share cache entries."""
    ordered = ([canonical(example)[0] for example in part] for part in parts)
    cache = Cache() if cached else None
    return [each for part in ordered for each in extractor.encode(part, cache, progress=True)]


@torch.no_grad()
def score_questions(models: Sequence[Model], questions: Sequence[Encoded]) -> list[np.ndarray]:
    """Each question's [models, options] final scores."""
    like, linear = models[0].temperature, list(map(LinearModel.of, models))
    is_sum = not any(
        model.stage or model.vote or model.corrections.state_dict() for model in models
    )
    if is_sum and all(each and each.form == linear[0].form for each in linear):  # type: ignore[union-attr]
        packed = pack(linear[0].form, questions)  # type: ignore[union-attr]
        blocks = [torch.from_numpy(np.stack([x.scores(packed) for x in linear if x], 1)).to(like)]
    else:
        shown = tqdm(questions, "second stage", unit="q", delay=5, disable=not models[0].stage)
        moved = (batch.to(like.device, like.dtype) for batch in batches(shown))
        blocks = [torch.stack([model.decide(batch) for model in models], 1) for batch in moved]
    padded = (row for block in blocks for row in block.cpu().numpy())
    rows = [row[:, : len(q.example.options)] for row, q in zip(padded, questions, strict=True)]
    if any(np.isnan(row).any() or np.isposinf(row).any() for row in rows):
        raise InputError("the scores are not finite; if training diverged, try a lower rate")
    return rows


@dataclass(frozen=True)
class Split:
    """Questions, and which of a list of models answer them."""

    examples: Sequence[Example]
    encoded: Sequence[Encoded]
    members: Sequence[Sequence[int]]
    """The positions of the questions of each fold. Outside cross-validation there is one."""
    rows: Sequence[Sequence[int]]
    """For each fold, the model of each run, by its index in the list."""

    @classmethod
    def whole(cls, examples: Sequence[Example], encoded: Sequence[Encoded], runs: int) -> "Split":
        """All answered by each of the first `runs` models."""
        return cls(examples, encoded, [range(len(examples))], [range(runs)])

    @classmethod
    def of(
        cls,
        extractor: Extractor,
        parts: Sequence[Sequence[Example]],
        runs: int,
        cached: bool = True,
    ) -> "Split":
        """The same, with its features computed."""
        return cls.whole([*chain(*parts)], encode(extractor, parts, cached), runs)

    @property
    def has_answers(self) -> bool:
        return self.examples[0].answer is not None

    @property
    def answers(self) -> list[int]:
        """Among each question's canonical options."""
        return [question.example.answer for question in self.encoded]  # type: ignore[misc]

    def score(self, models: Sequence[Model]) -> list[np.ndarray]:
        """Each question's [runs, options] scores over its canonical options, from its own fold."""
        scores: dict[int, np.ndarray] = {}
        for places, rows in zip(self.members, self.rows, strict=True):
            judges, questions = [models[n] for n in rows], [self.encoded[n] for n in places]
            scores.update(zip(places, score_questions(judges, questions), strict=True))
        return [scores[place] for place in sorted(scores)]

    def grade(self, scores: Sequence[np.ndarray]) -> list[dict[str, float]]:
        """Each run's accuracy, over all questions and by kind."""
        rows = zip(self.examples, scores, self._places, strict=True)
        earned = np.stack([row_credits(example, row[:, places]) for example, row, places in rows])
        return [accuracy(self.examples, each) for each in earned.T.tolist()]

    def accuracies(self, models: Sequence[Model]) -> list[float]:
        """Each run's percent right."""
        return [each["all"] for each in self.grade(self.score(models))]

    @cached_property
    def _places(self) -> list[list[int]]:
        return [canonical(example)[1] for example in self.examples]
