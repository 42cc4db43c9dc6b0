"""One run, from a config to a saved model and its metrics."""

import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm.auto import tqdm

from mc_latent.data import Example, write_predictions
from mc_latent.errors import InputError
from mc_latent.experiments.configs import settings_of
from mc_latent.experiments.cross_validation import fold_members, leave_out
from mc_latent.experiments.curves import curve_log
from mc_latent.experiments.datasets import SPLITS, load_splits
from mc_latent.experiments.fitting import Run, initial_model, start_fit
from mc_latent.experiments.mixing import fit_mixing, score_runs
from mc_latent.experiments.run_files import FORMAT, METRICS, MODEL, PREDICTIONS, RECORD
from mc_latent.experiments.run_folder import RunFolder, claim, code_digest, digest
from mc_latent.experiments.settings import Settings
from mc_latent.experiments.splits import Split, deployable, encode
from mc_latent.features.batch import Encoded
from mc_latent.features.extractor import Extractor
from mc_latent.reader import Model, Reader
from mc_latent.text.sources import make_annotator, make_vectors
from mc_latent.training.calibration import fit_temperature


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
    extractor = Reader(initial_model(settings.model, 0), annotator, vectors).extractor
    inputs = {f"{split} data": digest(parts) for split, parts in data.items()} | {
        "annotator": annotator.identity,
        "vectors": vectors.identity,
        "feature set": digest([entry.cache_key for entry in extractor.inputs]),
    }
    with claim(path, settings, inputs) as folder:
        if folder.is_finished:
            return _earlier_metrics(folder, reuse_across_code)
        questions, runs, splits = _plan(settings, data, extractor)
        stacked = _fit(folder, settings, questions, runs, splits).completed(settings.model)
        fit_mixing(stacked, splits[settings.validation or "train"])
        metrics, chosen = _measure(settings, splits, stacked)
        temperature = metrics["temperature"]
        Reader(deployable(stacked, chosen, temperature), annotator, vectors).save(path / MODEL)
        (path / PREDICTIONS).mkdir(exist_ok=True)
        for name in [name for name in splits if name != "train"] or ["train"]:
            records = splits[name].predict(stacked, chosen, temperature)
            write_predictions(records, path / PREDICTIONS / f"{name}.jsonl")
        folder.finish(metrics)
        return metrics


def _earlier_metrics(folder: RunFolder, reuse_across_code: bool) -> dict[str, Any]:
    message = f"{folder.path}: already finished"
    if folder.read_json(RECORD)["code"] != code_digest():
        message += " by another version of the code"
        if not reuse_across_code:
            raise InputError(f"{message}; choose another output")
    print(message, file=sys.stderr)
    return folder.read_json(METRICS)


def _plan(
    settings: Settings, data: dict[str, list[list[Example]]], extractor: Extractor
) -> tuple[Sequence[Encoded], list[Run], dict[str, Split]]:
    """What to train on, the models (on all of it, then without each fold), and what to report."""
    trainer, runs = settings.trainer, settings.runs
    if trainer.folds or trainer.use_dev:
        data = dict(data)
        data["train"] = data["train"] + data.pop("dev", [])
    examples = {name: list(chain(*parts)) for name, parts in data.items()}
    members = fold_members(examples["train"], trainer.folds) if trainer.folds else []
    final, *by_fold = np.arange((1 + len(members)) * len(runs)).reshape(-1, len(runs)).tolist()
    splits = {
        name: Split(examples[name], encode(extractor, parts), [range(len(examples[name]))], [final])
        for name, parts in data.items()
    }
    questions = splits["train"].encoded
    if members:
        splits = {"cross_validation": Split(examples["train"], questions, members, by_fold)}
    return questions, [*runs, *leave_out(runs, members)], splits


def _fit(
    folder: RunFolder,
    settings: Settings,
    questions: Sequence[Encoded],
    runs: Sequence[Run],
    splits: Mapping[str, Split],
) -> Model:
    """Train all the models together, and save what resuming needs after each epoch."""
    recipe, count = settings.recipe, len(settings.runs)
    fit = start_fit(settings.model, questions, runs, recipe, settings.trainer.device)
    curve = torch.zeros(0, count, 2, dtype=torch.float64)
    if state := folder.load_state():
        curve = state.pop("curve")
        with torch.no_grad():
            for key, tensor in fit.state_dict().items():
                tensor.copy_(state[key])
        print(f"{folder.path}: resuming after epoch {len(curve)}", file=sys.stderr)
    with curve_log(folder, settings) as log:
        for epoch, points in enumerate(curve.tolist(), 1):
            log(epoch, points)
        remaining = range(len(curve) + 1, recipe.epochs + 1)
        for epoch in tqdm(remaining, "training", unit="epoch", disable=not remaining):
            point = curve.new_full((count, 2), torch.nan)
            point[:, 0] = fit.run_epoch()[:count].cpu()
            if settings.validates_epochs:
                held_out = splits[str(settings.validation)]
                graded = held_out.grade(held_out.score(fit.result()))
                point[:, 1] = curve.new_tensor([each["all"] for each in graded])
            curve = torch.cat([curve, point[None]])
            folder.save_state({**fit.state_dict(), "curve": curve})
            log(epoch, point.tolist())
    return fit.result()


def _measure(
    settings: Settings, splits: Mapping[str, Split], stacked: Model
) -> tuple[dict[str, Any], int]:
    """The metrics, and the run to save: the first seed of the rate that validates best."""
    scores = {
        name: score_runs(split, stacked) for name, split in splits.items() if split.has_answers
    }
    graded = {name: splits[name].grade(rows) for name, rows in scores.items()}
    judge, seeds = settings.validation or "train", len(settings.seeds)
    by_rate = np.reshape([each["all"] for each in graded[judge]], (-1, seeds)).mean(1)
    chosen = int(by_rate.argmax()) * seeds
    over_seeds = {
        name: {kind: [each[kind] for each in runs[chosen : chosen + seeds]] for kind in runs[0]}
        for name, runs in graded.items()
    }
    answers: list[Any] = [question.example.answer for question in splits[judge].encoded]
    return {
        "format": FORMAT,
        "validation": settings.validation,
        "objective": float(by_rate.max()) if settings.validation else None,
        "rate": settings.runs[chosen].rate,
        "seeds": settings.seeds,
        "temperature": fit_temperature([row[chosen] for row in scores[judge]], answers),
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
