"""The models that training starts from: drawn from a seed, or taken from a trained one."""

from collections.abc import Sequence

import numpy as np
import torch

from mc_latent.errors import InputError
from mc_latent.features.batch import Encoded
from mc_latent.features.padding import pad
from mc_latent.features.paper import sentence_distance
from mc_latent.model.model import Architecture, Model
from mc_latent.scorers import LinearPotential
from mc_latent.training.recipe import Recipe, Run

_INITIAL_SHRINK = 0.02
"""Draws from U[0, 1] would saturate a softmax. Algorithm 2 keeps them as they are."""


def initial_model(architecture: Architecture, seed: int, start: Model | None = None) -> Model:
    """Line 3 of Algorithm 2. The scorers that `start` has too take its weights instead."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = Model.build(architecture)
    if start is not None:
        _take_weights(model, start)
    return model


def initial_models(
    architecture: Architecture,
    questions: Sequence[Encoded],
    runs: Sequence[Run],
    recipe: Recipe,
    start: Model | None = None,
) -> list[Model]:
    """One for each run. New features get the same spread across its training questions' options."""
    models = [initial_model(architecture, run.seed, start) for run in runs]
    recipe.check(models[0])
    trained = start.potentials() if start else {}
    variances: dict[str, np.ndarray] = {}
    for model, run in zip(models, runs, strict=True):
        for path, potential in model.potentials().items():
            if path in trained:
                continue
            if (name := potential.table.name) not in variances:
                variances[name] = _variances([each.features[name] for each in questions])
            spread = np.sqrt(np.delete(variances[name], list(run.held_out), 0).mean(0))
            _prepare(potential, spread, recipe)
        switch_off(model, recipe.without)
    return models


def switch_off(model: Model, without: Sequence[str]) -> None:
    """Let these features and groups count for nothing, now and after training."""
    for potential in model.potentials().values():
        kept = [not {f.name, f.group} & set(without) for f in potential.table.features]
        potential.scale *= potential.scale.new_tensor(kept)
        potential.prior *= potential.prior.new_tensor(kept)


def _prepare(potential: LinearPotential, spread: np.ndarray, recipe: Recipe) -> None:
    potential.scale *= torch.from_numpy(recipe.feature_scale / np.where(spread > 1e-6, spread, 1))
    is_distance = [feature.compute is sentence_distance for feature in potential.table.features]
    potential.prior[torch.tensor(is_distance)] = recipe.distance_weight
    if recipe.loss != "perceptron":
        potential.weight.data *= _INITIAL_SHRINK


def _take_weights(model: Model, start: Model) -> None:
    if not (names := [name for name in model.scorers if name in start.scorers]):
        raise InputError(f"init: none of its scorers ({', '.join(start.scorers)}) is in the model")
    pairs = [(model.scorers[name], start.scorers[name]) for name in names]
    pairs += [(model.voters[n], start.voters[n]) for n in model.voters if n in start.voters]
    for scorer, trained in pairs:
        try:
            # A scorer may have gained weights, as an encoder does when it is set to be fine-tuned.
            if unused := scorer.load_state_dict(trained.state_dict(), strict=False).unexpected_keys:
                raise RuntimeError(f"it has no {unused[0]}")
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise InputError(
                f"init: its weights do not fit the model's settings: {cause}"
            ) from error
    model.temperature.copy_(start.temperature)
    model.corrections.load_state_dict(start.corrections.state_dict())
    if model.stage and type(start.stage) is type(model.stage):
        model.stage.load_state_dict(start.stage.state_dict())


def _variances(tables: Sequence[np.ndarray]) -> np.ndarray:
    """[Q, F]: across options, of each feature's best value. It is the best state that is scored."""
    rows = (each.reshape(len(each), -1, each.shape[-1]) for each in tables)
    best = [np.ascontiguousarray(each.swapaxes(1, 2)).max(-1) for each in rows]
    return np.nanvar(pad(best, np.nan), 1, np.float64)
