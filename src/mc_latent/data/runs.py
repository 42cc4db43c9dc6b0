"""Run folders on disk: the names of their files, and which runs are one trial. Quick to import."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from mc_latent.errors import InputError

FORMAT = 1
CONFIG = "config.yaml"
CURVE = "curve.csv"
ERROR = "error.txt"
LOCK = ".lock"
METRICS = "metrics.json"
MODEL = "model"
PREDICTIONS = "predictions"
RECORD = "run.json"
SEEDS = f"{PREDICTIONS}/seeds"
STATE = "resume.state"
TENSORBOARD = "tensorboard"

OWN_PATHS = (
    "|".join(map(re.escape, (CONFIG, CURVE, ERROR, LOCK, METRICS, MODEL, RECORD, STATE)))
    + rf"|({MODEL}|{TENSORBOARD})/.*"
    + rf"|({PREDICTIONS}|{SEEDS})(/(train|dev|test|cross_validation)\.jsonl)?"
)
"""A pattern for the paths in a run's folder that the run writes."""

_VALIDATED_ON = {"dev": ["dev data"], "cross_validation": ["train data", "dev data"]}


def read_json(path: Path) -> dict[str, Any]:
    """A run's record or metrics."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: damaged: {error}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path}: not a run's file in format {FORMAT}, which this release reads")
    return content


@dataclass(frozen=True)
class Fit:
    """One seed of a finished run, at one rate."""

    folder: Path
    position: int
    """In the list `runs` of its metrics."""
    accuracy: dict[str, dict[str, float]]
    """By split, then by kind of question."""
    is_saved: bool
    """Whether it is the folder's model."""


@dataclass
class Trial:
    """One choice of settings and one rate, with all its seeds: a row of a sweep's table."""

    folder: Path
    """Of the saved fit that validates best."""
    settings: dict[str, Any]
    inputs: dict[str, str]
    status: Literal["finished", "failed", "unfinished"]
    validation: str | None
    fits: dict[int, Fit]
    """By seed."""

    def accuracies(self, kind: str = "all") -> list[float]:
        """Each seed's held-out accuracy; none without a dev set or folds."""
        graded = (fit.accuracy.get(self.validation or "", {}) for fit in self.fits.values())
        return [each[kind] for each in graded if kind in each]


def find_runs(folder: str | Path) -> list[Path]:
    """The runs under a folder, at any depth."""
    if runs := sorted(path.parent for path in Path(folder).expanduser().rglob(RECORD)):
        return runs
    raise InputError(f"{folder}: there is no run in this folder")


def read_trials(runs: Iterable[Path]) -> list[Trial]:
    """In the order given. Runs side by side in a folder that differ only in seed are merged."""
    trials: list[Trial] = []
    alike: dict[str, list[Trial]] = {}
    for new in (trial for run in runs for trial in _trials_in(run)):
        key = [str(new.folder.resolve().parent), new.settings, new.inputs]
        twins = alike.setdefault(json.dumps(key, sort_keys=True), []) if new.fits else []
        if old := next((each for each in twins if not each.fits.keys() & new.fits.keys()), None):
            old.fits = dict(sorted((old.fits | new.fits).items()))
            ranks = zip(old.fits.values(), old.accuracies(), strict=False)
            best = max(ranks, key=lambda pair: (pair[0].is_saved, pair[1]), default=None)
            old.folder = best[0].folder if best else old.folder
        else:
            twins.append(new)
            trials.append(new)
    return trials


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """By falling mean accuracy on dev or in cross-validation. Those with neither come last."""
    return sorted(trials, key=lambda trial: -fmean(trial.accuracies() or [-1]))


def best_run(folder: Path) -> Path | None:
    """The run of a sweep's first row; None if no run lies directly in the folder."""
    if not (runs := sorted(path.parent for path in folder.glob(f"*/{RECORD}"))):
        return None
    graded = [trial for trial in ranked(read_trials(runs)) if trial.accuracies()]
    if not graded:
        raise InputError(f"{folder}: no finished run has a dev set or folds to rank by; name one")
    questions = {tuple(map(t.inputs.get, _VALIDATED_ON[str(t.validation)])) for t in graded}
    if len(questions) > 1:
        raise InputError(f"{folder}: its runs were graded on different questions; name one")
    return graded[0].folder


def _trials_in(run: Path) -> Iterator[Trial]:
    record = read_json(run / RECORD)
    # Null is also what a run from before a key had.
    settings = {key: value for key, value in record["settings"].items() if value is not None}
    settings.pop("trainer.seeds", None)
    if (run / ERROR).exists() or not (run / METRICS).exists():
        failed = (run / ERROR).exists()
        yield Trial(run, settings, record["inputs"], "failed" if failed else "unfinished", None, {})
        return
    metrics = read_json(run / METRICS)
    saved = metrics["rate"], metrics["seeds"][0]
    for rate in sorted({each["rate"] for each in metrics["runs"]}):
        fits = {
            each["seed"]: Fit(run, position, each["accuracy"], (rate, each["seed"]) == saved)
            for position, each in enumerate(metrics["runs"])
            if each["rate"] == rate
        }
        at_rate = settings | {"optim.rate": rate}
        yield Trial(run, at_rate, record["inputs"], "finished", metrics["validation"], fits)
