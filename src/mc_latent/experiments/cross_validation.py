"""Cross-validation with folds by story."""

from collections.abc import Sequence

import numpy as np
import torch

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.experiments.fitting import Recipe, Run, fit
from mc_latent.features.batch import Encoded, batches
from mc_latent.reader import Architecture, Model


def assign_folds(examples: Sequence[Example], folds: int) -> list[int]:
    """Each question's fold. Stories are dealt out in turn, so none is split."""
    stories = dict.fromkeys(example.passage for example in examples)
    if not 2 <= folds <= len(stories):
        raise InputError(f"folds: expected 2 to {len(stories)}, one per story, not {folds}")
    fold_of = {passage: number % folds for number, passage in enumerate(stories)}
    return [fold_of[example.passage] for example in examples]


@torch.no_grad()
def score_questions(model: Model, questions: Sequence[Encoded]) -> list[np.ndarray]:
    """Each question's final scores: [options], or [models, options] for a stack."""
    like = model.temperature
    return [
        scores[..., : len(example.options)]
        for batch in batches(questions)
        for example, scores in zip(
            batch.examples,
            model.decide(batch.to(like.device, like.dtype)).movedim(-2, 0).cpu().numpy(),
            strict=True,
        )
    ]


def cross_validate(
    architecture: Architecture,
    questions: Sequence[Encoded],
    folds: int = 5,
    runs: Sequence[Run] = (Run(),),
    recipe: Recipe = Recipe(),
    device: torch.device | str = "cpu",
) -> list[list[np.ndarray]]:
    """For each run, each question's scores from a model that never saw its story."""
    fold_of = assign_folds([question.example for question in questions], folds)
    order = sorted(range(len(questions)), key=fold_of.__getitem__)
    ordered = [questions[index] for index in order]
    held_out = [
        [place for place, index in enumerate(order) if fold_of[index] == fold]
        for fold in range(folds)
    ]
    jobs = [Run(run.seed, run.rate, frozenset(places)) for run in runs for places in held_out]
    models = iter(fit(architecture, ordered, jobs, recipe, device))
    results = []
    for _ in runs:
        scores = [
            row
            for places in held_out
            for row in score_questions(next(models), [ordered[place] for place in places])
        ]
        results.append([scores[place] for place in np.argsort(order)])
    return results
