"""One run, from a config to a saved model and its metrics."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from mc_latent.data import Example, write_predictions
from mc_latent.data.runs import FORMAT, METRICS, MODEL, PREDICTIONS, RECORD
from mc_latent.errors import InputError
from mc_latent.experiments.answers import write_seed_scores
from mc_latent.experiments.configs import settings_of
from mc_latent.experiments.curves import curve_log
from mc_latent.experiments.datasets import SPLITS, load_splits
from mc_latent.experiments.run_folder import FEATURE_SET, RunFolder, claim, code_digest, digest
from mc_latent.experiments.settings import Settings
from mc_latent.features.batch import Encoded
from mc_latent.features.extractor import Extractor
from mc_latent.model.checkpoint import find_checkpoint, read_manifest
from mc_latent.reader import Model, Reader
from mc_latent.text.sources import make_annotator, make_vectors
from mc_latent.training.calibration import fit_temperature
from mc_latent.training.cross_validation import assign_folds, calibration_folds, out_of_fold
from mc_latent.training.fitting import Fitting
from mc_latent.training.initial import initial_model, initial_models
from mc_latent.training.mixing import fit_mixing
from mc_latent.training.recipe import Run
from mc_latent.training.splits import Split, encode


@dataclass(frozen=True)
class _Plan:
    questions: Sequence[Encoded]
    """What to train on."""
    runs: list[Run]
    """Each rate and seed on all the questions, then without each fold."""
    splits: dict[str, Split]
    """What to report."""
    judge: Split
    """What the temperature and the language model's weight are fitted on."""


def train(config: Mapping[Any, Any]) -> dict[str, Any]:
    """Run a config from `compose`, and return what it writes to `metrics.json`.

    A run that already finished in `config.output` is not repeated; one that was cut off resumes.
    """
    settings = settings_of(config)
    return train_in(Path(settings.output).expanduser(), settings)


def train_in(path: Path, settings: Settings, reuse_across_code: bool = False) -> dict[str, Any]:
    """A sweep reuses jobs that older code finished, so that a fix costs only the failed ones."""
    data = load_splits(settings.data, SPLITS[:2] if settings.trainer.folds else SPLITS)
    annotator, vectors = make_annotator(settings.annotator), make_vectors(settings.vectors)
    untrained = initial_model(settings.model, 0)
    extractor = Reader(untrained, annotator, vectors).extractor
    inputs = {f"{split} data": digest(parts) for split, parts in data.items()} | {
        "annotator": annotator.identity,
        "vectors": vectors.identity,
        FEATURE_SET: digest([entry.cache_key for entry in extractor.inputs]),
    }
    if settings.init:
        inputs["init"] = read_manifest(find_checkpoint(settings.init)).weights
    with claim(path, settings, inputs, code_digest(untrained)) as folder:
        if folder.is_finished:
            return _earlier_metrics(folder, reuse_across_code)
        plan = _plan(settings, data, extractor)
        models = _fit(folder, settings, plan)
        fit_mixing(models, plan.judge)
        scores = {name: split.score(models) for name, split in plan.splits.items()}
        metrics, chosen = _measure(settings, plan, models, scores)
        for model in models:
            model.temperature.fill_(metrics["temperature"])
        Reader(models[chosen], annotator, vectors).save(path / MODEL)
        (path / PREDICTIONS).mkdir(exist_ok=True)
        for name in [name for name in plan.splits if name != "train"] or ["train"]:
            records = _answers(plan.splits[name], models, chosen)
            write_predictions(records, path / PREDICTIONS / f"{name}.jsonl")
            write_seed_scores(path, name, plan.splits[name].examples, scores[name])
        folder.finish(metrics)
        return metrics


def _earlier_metrics(folder: RunFolder, reuse_across_code: bool) -> dict[str, Any]:
    message = f"{folder.path}: already finished"
    if folder.read_json(RECORD)["code"] != folder.code:
        message += " by another version of the code"
        if not reuse_across_code:
            raise InputError(f"{message}; choose another output")
    print(message, file=sys.stderr)
    return folder.read_json(METRICS)


def _plan(settings: Settings, data: dict[str, list[list[Example]]], extractor: Extractor) -> _Plan:
    trainer, runs = settings.trainer, settings.runs
    if trainer.folds or trainer.use_dev:
        data = dict(data)
        data["train"] = data["train"] + data.pop("dev", [])
    examples = list(chain(*data["train"]))
    fold_of = assign_folds(examples, trainer.folds) if trainer.folds else None
    splits = {
        name: Split.whole(list(chain(*parts)), encode(extractor, parts), len(runs))
        for name, parts in data.items()
    }
    questions = splits["train"].encoded
    if fold_of:
        folded, judge = out_of_fold(examples, questions, fold_of, runs, len(runs))
        return _Plan(questions, runs + folded, {"cross_validation": judge}, judge)
    if settings.validation or not settings.recipe.epochs or len(examples) == 1:
        return _Plan(questions, runs, splits, splits[settings.validation or "train"])
    # A model is far too sure of the answers that it has learnt.
    fold_of = calibration_folds(examples)
    folded, judge = out_of_fold(examples, questions, fold_of, runs[:1], len(runs))
    return _Plan(questions, runs + folded, splits, judge)


def _fit(folder: RunFolder, settings: Settings, plan: _Plan) -> list[Model]:
    """Train all the models together, and save what resuming needs after each epoch."""
    recipe, count = settings.recipe, len(settings.runs)
    models = initial_models(settings.model, plan.questions, plan.runs, recipe, settings.start())
    models = [model.to(settings.trainer.device) for model in models]
    fitting = Fitting(models, plan.questions, plan.runs, recipe, plan.splits.get("dev"))
    curve = torch.zeros(0, count, 2, dtype=torch.float64)
    if state := folder.load_state():
        curve = state.pop("curve")
        fitting.load_state_dict(state)
        print(f"{folder.path}: resuming after epoch {len(curve)}", file=sys.stderr)
    bar = tqdm(
        None,
        "training",
        recipe.epochs,
        unit="epoch",
        initial=len(curve),
        disable=fitting.is_finished,
    )
    with curve_log(folder, settings) as log, bar:
        for epoch, points in enumerate(curve.tolist(), 1):
            log(epoch, points)
        while not fitting.is_finished:
            point = curve.new_full((count, 2), torch.nan)
            point[:, 0] = curve.new_tensor(fitting.run_epoch()[:count])
            if settings.validates_epochs:
                point[:, 1] = curve.new_tensor(fitting.accuracies(plan.judge))
            curve = torch.cat([curve, point[None]])
            folder.save_state({**fitting.state_dict(), "curve": curve})
            log(fitting.epoch, point.tolist())
            bar.update()
    return models


def _answers(split: Split, models: Sequence[Model], run: int) -> list[dict[str, Any]]:
    """One run's answers, as `mc-latent predict` writes them."""
    records: dict[int, dict[str, Any]] = {}
    for places, rows in zip(split.members, split.rows, strict=True):
        predictions = Reader(models[rows[run]]).predict_encoded(
            (split.examples[place] for place in places), (split.encoded[place] for place in places)
        )
        records.update(zip(places, (each.to_record() for each in predictions), strict=True))
    return [records[place] for place in sorted(records)]


def _measure(
    settings: Settings, plan: _Plan, models: Sequence[Model], scores: Mapping[str, list[np.ndarray]]
) -> tuple[dict[str, Any], int]:
    """The metrics, and the run to save: the first seed of the rate that validates best."""
    splits = plan.splits
    graded = {name: each.grade(scores[name]) for name, each in splits.items() if each.has_answers}
    judge, seeds = settings.validation or "train", len(settings.seeds)
    by_rate = np.reshape([each["all"] for each in graded[judge]], (-1, seeds)).mean(1)
    chosen = int(by_rate.argmax()) * seeds
    over_seeds = {
        name: {kind: [each[kind] for each in runs[chosen : chosen + seeds]] for kind in runs[0]}
        for name, runs in graded.items()
    }
    held_out = scores[judge] if plan.judge is splits[judge] else plan.judge.score(models)
    return {
        "format": FORMAT,
        "validation": settings.validation,
        "objective": float(by_rate.max()) if settings.validation else None,
        "rate": settings.runs[chosen].rate,
        "seeds": settings.seeds,
        "temperature": fit_temperature([row[chosen] for row in held_out], plan.judge.answers),
        "questions": {name: len(split.examples) for name, split in splits.items()},
        "accuracy": {
            name: {kind: float(np.mean(values)) for kind, values in kinds.items()}
            for name, kinds in over_seeds.items()
        },
        "spread": {
            name: {kind: _spread(values) for kind, values in kinds.items()}
            for name, kinds in over_seeds.items()
        },
        "runs": [
            {
                "rate": run.rate,
                "seed": run.seed,
                "accuracy": {name: runs[index] for name, runs in graded.items()},
            }
            for index, run in enumerate(settings.runs)
        ],
    }, chosen


def _spread(values: Sequence[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None
