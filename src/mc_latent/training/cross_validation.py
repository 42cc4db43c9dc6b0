"""Cross-validation with folds by story."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.features.batch import Encoded
from mc_latent.model.model import Architecture
from mc_latent.training.fitting import fit
from mc_latent.training.recipe import Recipe, Run
from mc_latent.training.splits import Split


def assign_folds(examples: Sequence[Example], folds: int) -> list[int]:
    """Each question's fold. Stories are dealt out in turn, so none is split."""
    stories = dict.fromkeys(example.passage for example in examples)
    if not 2 <= folds <= len(stories):
        raise InputError(f"folds: expected 2 to {len(stories)}, one per story, not {folds}")
    fold_of = {passage: number % folds for number, passage in enumerate(stories)}
    return [fold_of[example.passage] for example in examples]


def out_of_fold(
    examples: Sequence[Example],
    questions: Sequence[Encoded],
    fold_of: Sequence[int],
    runs: Sequence[Run],
    first_row: int = 0,
) -> tuple[list[Run], Split]:
    """The runs without each fold, and the split that their models, from `first_row` on, answer."""
    members = [np.flatnonzero(np.equal(fold_of, n)).tolist() for n in range(max(fold_of) + 1)]
    folded = [replace(run, held_out=frozenset(places)) for places in members for run in runs]
    rows = first_row + np.arange(len(folded)).reshape(len(members), -1)
    return folded, Split(examples, questions, members, rows.tolist())


def cross_validate(
    architecture: Architecture,
    questions: Sequence[Encoded],
    folds: int = 5,
    runs: Sequence[Run] = (Run(),),
    recipe: Recipe = Recipe(),
    device: torch.device | str = "cpu",
) -> list[list[np.ndarray]]:
    """For each run, each question's scores from a model that never saw its story."""
    examples = [question.example for question in questions]
    folded, split = out_of_fold(examples, questions, assign_folds(examples, folds), runs)
    scores = split.score(fit(architecture, questions, folded, recipe, device))
    return [[row[run] for row in scores] for run in range(len(runs))]
