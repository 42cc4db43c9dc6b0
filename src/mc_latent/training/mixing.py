"""The second stage of training `hybrid`: how much its language model's opinion counts."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from tqdm.auto import tqdm

from mc_latent.features.batch import batches
from mc_latent.features.cache import Cache
from mc_latent.features.padding import pad
from mc_latent.model.model import Model
from mc_latent.training.calibration import fit_temperature
from mc_latent.training.splits import Split

_WEIGHTS = np.linspace(0, 1, 21)


def fit_mixing(models: Sequence[Model], judge: Split) -> None:
    """Set the language model's weight in each model, and let them cache its scores.

    A fold's model gets the weight that suits the other folds, so its own questions stay unseen.
    """
    stages = [model.language_model for model in models if model.language_model]
    for stage in stages:
        stage.cache = Cache()
    for run in range(len(judge.rows[0]) if stages else 0):
        folds = []
        for rows, places in zip(judge.rows, judge.members, strict=True):
            stages[rows[run]].weight.fill_(1)
            folds.append(list(_opinions(models[rows[run]], judge, places)))
        for fold, rows in enumerate(judge.rows):
            if others := [each for rest in folds[:fold] + folds[fold + 1 :] for each in rest]:
                stages[rows[run]].weight.fill_(best_weight(*zip(*others, strict=True)))
        best = best_weight(*zip(*(each for fold in folds for each in fold), strict=True))
        # Calibration folds are trained for the first run only, and stand for the others.
        for stage in stages[run : max(run + 1, judge.rows[0][0])]:
            stage.weight.fill_(best)


def best_weight(
    scores: Sequence[np.ndarray], changes: Sequence[np.ndarray], answers: Sequence[int]
) -> float:
    """The w under which `scores + w * changes`, at its best temperature, fits the answers best."""
    base, change = pad(scores, -np.inf), pad(changes, 0)

    def loss(weight: float) -> float:
        mixed = base + weight * change
        logits = torch.from_numpy(mixed / fit_temperature(mixed, answers))
        return float(torch.nn.functional.cross_entropy(logits, torch.tensor(answers)))

    return float(min(_WEIGHTS, key=loss))


@torch.no_grad()
def _opinions(
    model: Model, split: Split, places: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Each question's scores before the language model, what that adds, and the answer."""
    questions = tqdm([split.encoded[at] for at in places], "language model", unit="q", delay=5)
    for batch in batches(questions):
        batch = batch.to(model.temperature.device)
        before = model.first_stage(batch)
        before, change = (each.cpu().numpy() for each in (before, model.decide(batch) - before))
        for row, example in enumerate(batch.examples):
            count = len(example.options)
            yield before[row, :count], change[row, :count], int(batch.answer[row])
