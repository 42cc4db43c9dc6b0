"""Runs, sweeps and files of answers side by side, each against a baseline."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mc_latent.data import Example, runs
from mc_latent.errors import InputError
from mc_latent.experiments import tables
from mc_latent.experiments.answers import Graded, grade_file, grade_fit, question_digest
from mc_latent.experiments.gathering import run_labels, trial_table
from mc_latent.experiments.significance import compare

_TEST = "test_"
_FIGURES = ("accuracy", "spread", "difference", "low", "high", "p_value")
_System = dict[str, Graded]
"""By the prefix of its columns: "" or "test_"."""


def compare_runs(
    *paths: str | Path,
    examples: Sequence[Example] | None = None,
    baseline: str | None = None,
    test: bool = False,
) -> pd.DataFrame:
    """What `mc-latent compare` prints: a row for each `system`, in the order given.

    `accuracy` and `spread` are the mean and sample standard deviation over `seeds`, on dev or in
    cross-validation. `difference` is from the baseline, with its 95% interval from `low` to `high`
    and its `p_value`, both corrected for the number of rows that are compared with it.

    Args:
        paths: Runs, sweeps, prediction files and score files. A sweep's rows come best first.
        examples: The questions that the files answer. Runs are then graded on the same ones.
        baseline: A row's name or path. By default, the first row.
        test: Add the same columns for each run's test split, as `test_accuracy` and so on.
    """
    systems, sources = _open([Path(path).expanduser() for path in paths], examples, test)
    if baseline is None:
        baseline = next(iter(systems))
    elif baseline not in systems:
        named = [name for name in systems if sources[name].resolve() == Path(baseline).resolve()]
        if len(named) != 1:
            raise InputError(f"baseline {baseline}: choose from {'; '.join(systems)}")
        baseline = named[0]
    seeds = [len(next(iter(each.values())).credits) for each in systems.values()]
    table = pd.DataFrame({"seeds": seeds}, pd.Index(systems, name="system"))
    for prefix in ("", _TEST):
        if graded := {name: each[prefix] for name, each in systems.items() if prefix in each}:
            table = table.join(_figures(graded, baseline).add_prefix(prefix))
    if test and f"{_TEST}accuracy" not in table:
        raise InputError("no run was graded on test; with trainer.folds, none is")
    return table.assign(baseline=table.index == baseline).reset_index()


def comparison_grid(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """`compare_runs`' table as text, and its caption."""
    grid = table[["system", "seeds"]].copy()
    for prefix in (each for each in ("", _TEST) if f"{each}accuracy" in table):
        accuracy, spread, difference, low, high, p = (table[prefix + name] for name in _FIGURES)
        columns = {
            "accuracy": tables.text(accuracy, "{:.2f}") + tables.text(spread, " ± {:.2f}"),
            "difference": tables.text(difference, "{:+.2f}").mask(table.baseline, "baseline"),
            "95% interval": tables.text(low, "{:+.2f}") + tables.text(high, " to {:+.2f}"),
            "p": tables.text(p, "{:.3f}").replace("0.000", "< 0.001"),
        }
        title = prefix.replace("_", " ")
        grid = grid.assign(**{title + k: cells for k, cells in columns.items() if any(cells)})
    return grid, (
        "Percent right: the mean ± s.d. over seeds. Intervals and p cover both stories and seeds, "
        "with Bonferroni's correction for the number of comparisons."
    )


def _figures(systems: Mapping[str, Graded], baseline: str) -> pd.DataFrame:
    first = baseline if baseline in systems else next(iter(systems))
    rows: dict[str, dict[str, Any]] = {}
    for name, graded in systems.items():
        if graded.questions != systems[first].questions:
            raise InputError(f"{name} and {first} were graded on different questions")
        by_seed = pd.Series(100 * graded.credits.mean(1))
        figures: list[float | None] = [by_seed.mean(), by_seed.std()]
        if first == baseline != name:
            gain = compare(graded.stories, graded.credits, systems[first].credits, len(systems) - 1)
            figures += [gain.difference, *(gain.interval or (None, None)), gain.p_value]
        rows[name] = dict(zip(_FIGURES, figures, strict=False))
    return pd.DataFrame(rows.values(), list(rows), list(_FIGURES), float)


def _open(
    paths: Sequence[Path], examples: Sequence[Example] | None, test: bool
) -> tuple[dict[str, _System], dict[str, Path]]:
    """Each row's results and its path, by its name."""
    place: dict[Path, int] = {}
    files: dict[Path, Graded] = {}
    for number, path in enumerate(paths):
        if not path.exists():
            raise InputError(f"{path}: no such run, sweep or file")
        if path.is_dir():
            place = dict.fromkeys(runs.find_runs(path), number) | place
        elif examples is None:
            raise InputError(f"{path}: to grade a file, give its questions with --data")
        else:
            place.setdefault(path, number)
            files[path] = grade_file(path, list(examples))
    rows = [(str(path), path, {"": graded}) for path, graded in files.items()]
    if trials := runs.ranked(runs.read_trials(sorted(place.keys() - files.keys()))):
        labels = run_labels(trial_table(trials, paths[0] if len(paths) == 1 else None))
        for label, trial in zip(labels, trials, strict=True):
            if system := _grade(label, trial, examples, test):
                rows.append((label, trial.folder, system))
    if not rows:
        raise InputError("there is nothing to compare")
    rows.sort(key=lambda row: place[row[1]])
    return {name: system for name, _, system in rows}, {name: path for name, path, _ in rows}


def _grade(name: str, trial: runs.Trial, examples: Sequence[Example] | None, test: bool) -> _System:
    held_out = {split for fit in trial.fits.values() for split in fit.accuracy} - {"train"}
    wanted = {"": trial.validation, _TEST: "test" if test else None}
    asked = held_out if examples is not None else held_out & set(wanted.values())
    splits = {}
    for split in asked:
        if kept := list(filter(None, (grade_fit(fit, split) for fit in trial.fits.values()))):
            splits[split] = replace(kept[0], credits=np.concatenate([x.credits for x in kept]))
    if not splits:
        cause = "its predictions were not kept" if asked else "no dev set or folds; see --test"
        print(f"{name}: left out: {cause if trial.fits else trial.status}", file=sys.stderr)
    elif len(next(iter(splits.values())).credits) < len(trial.fits):
        print(f"{name}: an older run, which kept only its first seed's answers", file=sys.stderr)
    if splits and examples is not None:
        questions = list(map(question_digest, examples))
        wanted[""] = next((k for k, each in splits.items() if each.questions == questions), None)
        if wanted[""] is None:
            raise InputError(f"{name}: was not graded on the questions of --data")
    return {prefix: splits[split] for prefix, split in wanted.items() if split in splits}
