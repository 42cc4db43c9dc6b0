"""Cross-validation with folds by story."""

from collections.abc import Sequence
from dataclasses import replace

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


def fold_members(examples: Sequence[Example], folds: int) -> list[list[int]]:
    """The positions of each fold's questions."""
    fold_of = np.array(assign_folds(examples, folds))
    return [np.flatnonzero(fold_of == fold).tolist() for fold in range(folds)]


def leave_out(runs: Sequence[Run], members: Sequence[Sequence[int]]) -> list[Run]:
    """All the runs without the first fold, then all without the second, and so on."""
    return [replace(run, held_out=frozenset(places)) for places in members for run in runs]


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


def score_out_of_fold(
    models: Sequence[Model], questions: Sequence[Encoded], members: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """Each question's scores from the model, or the stack, of its own fold."""
    scores: dict[int, np.ndarray] = {}
    for model, places in zip(models, members, strict=True):
        rows = score_questions(model, [questions[place] for place in places])
        scores.update(zip(places, rows, strict=True))
    return [scores[place] for place in sorted(scores)]


def cross_validate(
    architecture: Architecture,
    questions: Sequence[Encoded],
    folds: int = 5,
    runs: Sequence[Run] = (Run(),),
    recipe: Recipe = Recipe(),
    device: torch.device | str = "cpu",
) -> list[list[np.ndarray]]:
    """For each run, each question's scores from a model that never saw its story."""
    members = fold_members([question.example for question in questions], folds)
    models = fit(architecture, questions, leave_out(runs, members), recipe, device)
    return [
        score_out_of_fold(models[index :: len(runs)], questions, members)
        for index in range(len(runs))
    ]
