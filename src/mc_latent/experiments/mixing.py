"""The second stage of training `hybrid`: how much its language model's opinion counts."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from tqdm.auto import tqdm

from mc_latent.experiments.cross_validation import score_out_of_fold
from mc_latent.experiments.splits import Split, deployable
from mc_latent.features.batch import batches
from mc_latent.features.cache import Cache
from mc_latent.features.padding import pad
from mc_latent.reader import Model
from mc_latent.training.calibration import fit_temperature

_WEIGHTS = np.linspace(0, 1, 21)


def fit_mixing(stacked: Model, judge: Split) -> None:
    """Set the language model's weight in each model of a stack, and let them cache its scores.

    A fold's model gets the weight that suits the other folds, so its own questions stay unseen.
    """
    if (scorer := stacked.language_model) is None:
        return
    scorer.cache = Cache()
    for run in range(len(judge.rows[0])):
        scorer.weight[[rows[run] for rows in judge.rows]] = 1
        folds = [
            list(_opinions(model, judge, places))
            for model, places in zip(_models(stacked, judge, run), judge.members, strict=True)
        ]
        for fold, rows in enumerate(judge.rows):
            if others := [each for rest in folds[:fold] + folds[fold + 1 :] for each in rest]:
                scorer.weight[rows[run]] = best_weight(*zip(*others, strict=True))
        scorer.weight[run] = best_weight(*zip(*(each for f in folds for each in f), strict=True))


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


def score_runs(split: Split, stacked: Model) -> list[np.ndarray]:
    """`Split.score`. With a language model each run goes alone, as each picks its own evidence."""
    if stacked.language_model is None:
        return split.score(stacked)
    by_run = [
        score_out_of_fold(_models(stacked, split, run), split.encoded, split.members)
        for run in range(len(split.rows[0]))
    ]
    return [np.stack(rows) for rows in zip(*by_run, strict=True)]


def _models(stacked: Model, split: Split, run: int) -> list[Model]:
    """Each fold's model, in the precision that it is saved in, so that its prompts are the same."""
    return [deployable(stacked, rows[run], temperature=1) for rows in split.rows]


@torch.no_grad()
def _opinions(
    model: Model, split: Split, places: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Each question's scores before the language model, what that adds, and the answer."""
    questions = tqdm([split.encoded[at] for at in places], "language model", unit="q", delay=5)
    for batch in batches(questions):
        parts = list(model.parts(batch.to(model.temperature.device)).values())
        before, change = torch.stack(parts[:-1]).sum(0).cpu().numpy(), parts[-1].cpu().numpy()
        for row, example in enumerate(batch.examples):
            count = len(example.options)
            yield before[row, :count], change[row, :count], int(batch.answer[row])
