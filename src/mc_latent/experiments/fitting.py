"""From features to trained models: many seeds, rates and folds in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from mc_latent.errors import InputError
from mc_latent.experiments.gradient import GradientFit
from mc_latent.experiments.perceptron import PerceptronFit
from mc_latent.experiments.stacking import stack, unstack
from mc_latent.features.batch import Encoded
from mc_latent.features.paper import sentence_distance
from mc_latent.reader import Architecture, Model


@dataclass(frozen=True)
class Recipe:
    """The training settings that all runs of one pass share."""

    loss: Literal["perceptron", "margin", "softmax", "marginal_likelihood"] = "perceptron"
    """Algorithm 2; or Adam on a hinge or softmax over best alignments, or a softmax over all."""
    weight_decay: float = 0.0
    """Adam's L2 penalty."""
    epochs: int = 10
    """The paper's M."""
    feature_scale: float = 10.0
    """The spread across options that every feature is scaled to."""
    distance_weight: float = -0.5
    """The fixed weight of the distance between two support sentences."""
    without: tuple[str, ...] = ()
    """Features to switch off, by name or by group."""


@dataclass(frozen=True)
class Run:
    """One model to train."""

    seed: int = 0
    rate: float = 1e-3
    """The paper's C."""
    held_out: frozenset[int] = frozenset()
    """The positions of the questions that it must not learn from."""


def start_fit(
    architecture: Architecture,
    questions: Sequence[Encoded],
    runs: Sequence[Run],
    recipe: Recipe,
    device: torch.device | str = "cpu",
) -> PerceptronFit | GradientFit:
    """A fit at epoch 0. It works in float64, where stacking and batching change no decision."""
    trains_on = np.ones((len(runs), len(questions)), bool)
    for row, run in zip(trains_on, runs, strict=True):
        row[list(run.held_out)] = False
    if not trains_on.any(1).all():
        raise InputError("there is no question to train on")
    for number, question in enumerate(questions, 1):
        if question.example.answer is None:
            raise InputError(f"training question {question.example.id or number} has no answer")
    trained = architecture.without_language_model()
    model = stack([initial_model(trained, run.seed) for run in runs])
    check_recipe(recipe, model)
    _scale_features(model, questions, trains_on, recipe)
    rates = torch.tensor([run.rate for run in runs], dtype=torch.float64)
    common = (model.to(device), questions, torch.from_numpy(trains_on), rates)
    if recipe.loss == "perceptron":
        return PerceptronFit(*common)
    seeds = [run.seed for run in runs]
    return GradientFit(*common, seeds, recipe.loss, recipe.epochs, recipe.weight_decay)


def fit(
    architecture: Architecture,
    questions: Sequence[Encoded],
    runs: Sequence[Run] = (Run(),),
    recipe: Recipe = Recipe(),
    device: torch.device | str = "cpu",
) -> list[Model]:
    """A trained model for each run, the same as if each had been trained alone."""
    training = start_fit(architecture, questions, runs, recipe, device)
    for _ in range(recipe.epochs):
        training.run_epoch()
    result = training.result().completed(architecture)
    return [unstack(result, index) for index in range(len(runs))]


def initial_model(architecture: Architecture, seed: int) -> Model:
    """Line 3 of Algorithm 2. The caller's random state is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Model.build(architecture).double()


def check_recipe(recipe: Recipe, model: Model) -> None:
    """Refuse settings that cannot work, without looking at any data."""
    for key in ("epochs", "weight_decay"):
        if getattr(recipe, key) < 0:
            raise InputError(f"{key}: expected 0 or more, not {getattr(recipe, key)}")
    potentials = model.potentials().values()
    features = [feature for potential in potentials for feature in potential.table.features]
    known = sorted({f.group for f in features}) + sorted({f.name for f in features})
    if unknown := [name for name in recipe.without if name not in known]:
        raise InputError(f"no feature or group {unknown[0]!r}; choose from {'; '.join(known)}")


def _scale_features(
    model: Model, questions: Sequence[Encoded], trains_on: np.ndarray, recipe: Recipe
) -> None:
    """Give every feature the same spread across the options of a run's training questions."""
    potentials = model.potentials().values()
    variances: dict[str, np.ndarray] = {}
    for potential in potentials:
        table = potential.table
        if table.name not in variances:
            each = np.stack([_variance(question.features[table.name]) for question in questions])
            variances[table.name] = np.stack([each[row].mean(0) for row in trains_on])
        spread = np.sqrt(variances[table.name])
        kept = torch.tensor([not {f.name, f.group} & set(recipe.without) for f in table.features])
        scale = recipe.feature_scale / np.where(spread > 1e-6, spread, 1)
        potential.scale *= torch.from_numpy(scale) * kept
        is_distance = torch.tensor([f.compute is sentence_distance for f in table.features])
        potential.prior = potential.prior.masked_fill(is_distance, recipe.distance_weight) * kept


def _variance(values: np.ndarray) -> np.ndarray:
    """Across options, of each feature's best value: it is the best state that gets scored."""
    by_feature = np.moveaxis(values, -1, 1).reshape(len(values), values.shape[-1], -1)
    return np.ascontiguousarray(by_feature).max(-1).var(0, dtype=np.float64)
