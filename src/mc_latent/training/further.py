"""Training a model further, and calibrating it, from Python."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import fields
from typing import Any

import msgspec
import torch
from tqdm.auto import tqdm

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.features.batch import Encoded
from mc_latent.features.extractor import Extractor
from mc_latent.model.decision import best_options
from mc_latent.model.model import Model
from mc_latent.training.calibration import fit_temperature
from mc_latent.training.cross_validation import calibration_folds, out_of_fold
from mc_latent.training.fitting import Fitting
from mc_latent.training.initial import switch_off
from mc_latent.training.lessons import Lessons
from mc_latent.training.recipe import MAX_RATE, Recipe, Run
from mc_latent.training.splits import Split, encode
from mc_latent.training.trainer import MakeOptimizer, learned_weights

_BY_GRADIENT = {"loss": "softmax", "rate": 0.02, "epochs": 8}
"""For a model that does not say how it was trained."""
_OF_THE_LOSS = ("optimizer", "batch_size", "shuffle", "weight_decay", "rate")
_OF_ONE_RUN = ("patience", "without", "only", "use_evidence")
_PATIENCE = 3
_HANDFUL = 32
_LEAST_TO_CALIBRATE = 50
"""On fewer questions, a new temperature would be less trustworthy than the one it replaces."""


def train_further(
    model: Model,
    extractor: Extractor,
    train: Sequence[Example],
    dev: Sequence[Example] | None,
    settings: Mapping[str, Any],
    optimizer: MakeOptimizer | None,
    cached: bool,
) -> list[dict[str, float]]:
    """The model changes only once all has gone well. Returns the learning curve."""
    recipe, run = settings_for(model, {"patience": _PATIENCE if dev else None, **settings})
    recipe.check(model)
    if not learned_weights(model, recipe):
        raise InputError("the model has no weight to learn")
    questions, runs, judge = encode(extractor, [train], cached), [run], None
    if dev:
        judge = Split.whole(dev, encode(extractor, [dev], cached), 1)
    elif len(train) >= _LEAST_TO_CALIBRATE:
        folded, judge = out_of_fold(train, questions, calibration_folds(train), runs, 1)
        runs += folded
    models = [deepcopy(model) for _ in runs]
    for each in models:
        switch_off(each, recipe.without)
    fitting = Fitting(models, questions, runs, recipe, judge if dev else None, optimizer)
    is_trained = bool(model.recipe or model.temperature != 1)
    # More steps on a handful of questions would only undo what the model knew.
    is_correction = is_trained and len(train) <= _HANDFUL and "epochs" not in settings
    curve = []
    with tqdm(desc="training", total=recipe.epochs, unit="epoch", delay=2) as bar:
        while not fitting.is_finished:
            curve.append({"epoch": fitting.epoch + 1, "mistakes": fitting.run_epoch()[0]})
            if dev:
                curve[-1]["accuracy"] = fitting.accuracies(judge)[0]  # type: ignore[arg-type]
            bar.update()
            if is_correction and _is_learnt(models[0], questions, recipe):
                break
    if judge and (len(judge.examples) >= _LEAST_TO_CALIBRATE or not is_trained):
        models[0].temperature.fill_(best_temperature(models, judge))
    model.load_state_dict(models[0].state_dict())
    model.recipe = model.recipe or models[0].recipe
    return curve


@torch.no_grad()
def _is_learnt(model: Model, questions: Sequence[Encoded], recipe: Recipe) -> bool:
    """Whether each answer is right, with its best alignment in the marked sentences."""
    for batch, _, held in Lessons(questions, recipe).of(range(len(questions)), model.temperature):
        right = model(held or batch).gather(1, batch.answer[:, None])
        if not best_options(torch.cat([right, model(batch)], 1))[:, 0].all():
            return False
    return True


def best_temperature(models: Sequence[Model], judge: Split) -> float:
    """For the split's first run."""
    return fit_temperature([row[0] for row in judge.score(models)], judge.answers)


def inherited_recipe(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that further training takes over from a model's first training."""
    known = stored if stored.get("epochs") else _BY_GRADIENT
    return {key: value for key, value in known.items() if key not in _OF_ONE_RUN}


def settings_for(model: Model, given: Mapping[str, Any]) -> tuple[Recipe, Run]:
    """What `given` asks for, and otherwise what the model was trained with."""
    known = [*(each.name for each in fields(Recipe)), "rate", "seed"]
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"fit has no setting {unknown[0]!r}; choose from {', '.join(known)}")
    inherited = _BY_GRADIENT | inherited_recipe(model.recipe)
    if given.get("loss", inherited["loss"]) != inherited["loss"]:
        inherited = {key: value for key, value in inherited.items() if key not in _OF_THE_LOSS}
        inherited["rate"] = Run.rate if given["loss"] == "perceptron" else _BY_GRADIENT["rate"]
    try:
        recipe = msgspec.convert({**inherited, **given}, Recipe)
        run = msgspec.convert({**inherited, **given}, Run)
    except msgspec.ValidationError as error:
        raise InputError(f"fit: {error}") from error
    if not 0 < run.rate <= MAX_RATE or run.seed < 0:
        raise InputError(f"fit: expected 0 < rate <= {MAX_RATE} and seed >= 0")
    return recipe, run
