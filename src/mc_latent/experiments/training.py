"""One run, from a config to a saved model and its metrics."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mc_latent.data import Example, write_predictions
from mc_latent.data.runs import FORMAT, METRICS, MODEL, PREDICTIONS, RECORD
from mc_latent.errors import InputError
from mc_latent.experiments.answers import write_seed_scores
from mc_latent.experiments.configs import settings_of
from mc_latent.experiments.datasets import SPLITS, load_splits
from mc_latent.experiments.run_folder import (
    FEATURE_SET,
    RunFolder,
    claim,
    code_digest,
    curve_log,
    digest,
)
from mc_latent.experiments.settings import Settings
from mc_latent.features.cache import Cache
from mc_latent.features.extractor import Extractor
from mc_latent.model.checkpoint import find_checkpoint, read_manifest
from mc_latent.reader import Model, Reader
from mc_latent.text.sources import make_annotator, make_vectors
from mc_latent.training.cross_validation import assign_folds
from mc_latent.training.flow import Flow, State
from mc_latent.training.initial import initial_model, initial_models
from mc_latent.training.splits import Split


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
    inputs = {f"{split} data": _data_digest(parts) for split, parts in data.items()} | {
        "annotator": annotator.identity,
        "vectors": vectors.identity,
        FEATURE_SET: digest([entry.cache_key for entry in extractor.inputs]),
    }
    if settings.init:
        inputs["init"] = read_manifest(find_checkpoint(settings.init)).weights
    with claim(path, settings, inputs, code_digest(untrained)) as folder:
        if folder.is_finished:
            return _earlier_metrics(folder, reuse_across_code)
        splits, models, chosen = _fit(folder, settings, data, extractor)
        scores = {name: split.score(models) for name, split in splits.items()}
        metrics = _measure(settings, splits, scores, chosen, float(models[chosen].temperature))
        Reader(models[chosen], annotator, vectors).save(path / MODEL)
        (path / PREDICTIONS).mkdir(exist_ok=True)
        for name in [name for name in splits if name != "train"] or ["train"]:
            records = _answers(splits[name], models, chosen)
            write_predictions(records, path / PREDICTIONS / f"{name}.jsonl")
            write_seed_scores(path, name, splits[name].examples, scores[name])
        folder.finish(metrics)
        return metrics


def _data_digest(parts: Sequence[Sequence[Example]]) -> str:
    """Stored run folders hold this, so a lone text adds no key for its sources."""

    def fields(example: Example) -> dict[str, Any]:
        named = {key: value for key, value in vars(example).items() if key != "sources"}
        spans = [(each.start, each.end) for each in example.sources]
        return named | ({"sources": spans} if spans else {})

    return digest([list(map(fields, part)) for part in parts])


def _earlier_metrics(folder: RunFolder, reuse_across_code: bool) -> dict[str, Any]:
    message = f"{folder.path}: already finished"
    if folder.read_json(RECORD)["code"] != folder.code:
        message += " by another version of the code"
        if not reuse_across_code:
            raise InputError(f"{message}; choose another output")
    print(message, file=sys.stderr)
    return folder.read_json(METRICS)


def _fit(
    folder: RunFolder,
    settings: Settings,
    data: dict[str, list[list[Example]]],
    extractor: Extractor,
) -> tuple[dict[str, Split], list[Model], int]:
    """The splits to report, all the models, and the one to save. Each epoch can be resumed from."""
    trainer, recipe, runs = settings.trainer, settings.recipe, settings.runs
    if trainer.folds or trainer.use_dev:
        data = dict(data)
        data["train"] = data["train"] + data.pop("dev", [])
    if trainer.folds:  # Refuse too many before the features are computed.
        assign_folds([each for part in data["train"] for each in part], trainer.folds)
    splits = {name: Split.of(extractor, parts, len(runs)) for name, parts in data.items()}
    flow = Flow(splits["train"], splits.get("dev"), runs, recipe, trainer.folds)
    models = initial_models(
        settings.model, splits["train"].encoded, flow.runs, recipe, settings.start()
    )
    for model in models:
        if stage := model.to(trainer.device).stage:
            stage.cache = Cache()
    is_quick = not trainer.folds and not models[0].stage
    validates = is_quick if trainer.validate_epochs is None else trainer.validate_epochs
    with curve_log(folder, settings) as log:

        def save(state: State) -> None:
            folder.save_state(state)
            log(state["curve"].tolist())

        if resumed := folder.load_state():
            print(f"{folder.path}: resuming after epoch {len(resumed['curve'])}", file=sys.stderr)
            log(resumed["curve"].tolist())
        flow.train(models, bool(settings.validation) and validates, resumed=resumed, save=save)
    chosen = flow.calibrate(models)
    return {"cross_validation": flow.held_out} if trainer.folds else splits, models, chosen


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
    settings: Settings,
    splits: Mapping[str, Split],
    scores: Mapping[str, list[np.ndarray]],
    chosen: int,
    temperature: float,
) -> dict[str, Any]:
    """What `metrics.json` holds. The means are over the seeds of the `chosen` run's rate."""
    graded = {name: each.grade(scores[name]) for name, each in splits.items() if each.has_answers}
    seeds, validation = len(settings.seeds), settings.validation
    over_seeds = {
        name: {kind: [each[kind] for each in runs[chosen : chosen + seeds]] for kind in runs[0]}
        for name, runs in graded.items()
    }
    return {
        "format": FORMAT,
        "validation": validation,
        "objective": validation and float(np.mean(over_seeds[validation]["all"])),
        "rate": settings.runs[chosen].rate,
        "seeds": settings.seeds,
        "temperature": temperature,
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
    }


def _spread(values: Sequence[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None
