"""A set of questions with their features, and how a stack of models does on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from mc_latent.data import Example
from mc_latent.experiments.cross_validation import score_out_of_fold
from mc_latent.experiments.stacking import unstack
from mc_latent.features.batch import Encoded
from mc_latent.features.cache import Cache
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor
from mc_latent.features.padding import pad
from mc_latent.model.model import best_options
from mc_latent.reader import Model, Reader
from mc_latent.training.metrics import accuracy


def encode(extractor: Extractor, parts: Iterable[Sequence[Example]]) -> list[Encoded]:
    """One part at a time, so that configs that combine them differently share cache entries."""
    ordered = ([canonical(example)[0] for example in part] for part in parts)
    return [each for part in ordered for each in extractor.encode(part, Cache(), progress=True)]


@dataclass(frozen=True)
class Split:
    """Questions, and which models of a stack answer them."""

    examples: Sequence[Example]
    encoded: Sequence[Encoded]
    members: Sequence[Sequence[int]]
    """The positions of the questions of each fold. Outside cross-validation there is one."""
    rows: Sequence[Sequence[int]]
    """For each fold, the model of each run, by its index in the stack."""

    @property
    def has_answers(self) -> bool:
        return self.examples[0].answer is not None

    def score(self, stacked: Model) -> list[np.ndarray]:
        """Each question's [runs, options] scores, over its canonical options."""
        models = [unstack(stacked, torch.tensor(rows)) for rows in self.rows]  # type: ignore[arg-type]
        scores = score_out_of_fold(models, self.encoded, self.members)
        return [np.broadcast_to(row, (len(self.rows[0]), row.shape[-1])) for row in scores]

    def grade(self, scores: Sequence[np.ndarray]) -> list[dict[str, float]]:
        """Each run's accuracy: `metrics.credit` for all runs and questions at once."""
        given = [row[:, places] for row, places in zip(scores, self._places, strict=True)]
        best = best_options(torch.from_numpy(pad(given, -np.inf))).numpy()
        if not best.any(-1).all():
            raise FloatingPointError("the scores are not finite; try a lower optim.rate")
        credits = (best & self._right[:, None]).sum(-1) / best.sum(-1)
        return [accuracy(self.examples, earned) for earned in credits.T.tolist()]

    def predict(self, stacked: Model, run: int, temperature: float) -> list[dict[str, Any]]:
        """One run's answers, as `mc-latent predict` writes them."""
        records: dict[int, dict[str, Any]] = {}
        for places, rows in zip(self.members, self.rows, strict=True):
            predictions = Reader(deployable(stacked, rows[run], temperature)).predict_encoded(
                (self.examples[place] for place in places),
                (self.encoded[place] for place in places),
            )
            records.update(zip(places, (each.to_record() for each in predictions), strict=True))
        return [records[place] for place in sorted(records)]

    @cached_property
    def _places(self) -> list[list[int]]:
        return [canonical(example)[1] for example in self.examples]

    @cached_property
    def _right(self) -> np.ndarray:
        masks = [np.isin(range(len(each.options)), each.right_options) for each in self.examples]
        return pad(masks, False)


def deployable(stacked: Model, index: int, temperature: float) -> Model:
    """One model of a stack, as `load` would give it."""
    model = unstack(stacked, index).float()
    model.temperature.fill_(temperature)
    return model
