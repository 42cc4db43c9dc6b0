"""The runs under a folder, as a ranked table and a plot. Test accuracy is in neither."""

import json
import re
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from mc_latent.data import write_predictions
from mc_latent.errors import InputError
from mc_latent.experiments.run_files import ERROR, JOB_DIGEST_LENGTH, METRICS, RECORD, read_json
from mc_latent.experiments.sweep_files import PLOT, PLOT_DPI, TABLE, write_reports

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SCORES = ["accuracy", "spread", "one", "multiple"]
_RESULTS = [*_SCORES, "seeds", "validation", "status"]
_PLOTTED_ROWS = 40
_DIGEST = re.compile(f"@[0-9a-f]{{{JOB_DIGEST_LENGTH}}}$")
_LONG_NUMBER = re.compile(r"(?<==)-?\d+\.\d{7,}(e-?\d+)?(?=,|$)")


def gather(folder: str | Path) -> pd.DataFrame:
    """A row for each run and rate, by falling dev or cross-validation accuracy.

    Settings that differ between rows are columns. `status` is finished, failed or unfinished.
    """
    root = Path(folder).expanduser()
    runs = sorted(path.parent for path in root.rglob(RECORD))
    if not runs:
        raise InputError(f"{folder}: there is no run in this folder")
    table = pd.DataFrame([row for run in runs for row in _rows(run, root)])
    settings = table.drop(columns=["job", *_RESULTS], errors="ignore")
    varied = [key for key in settings if settings[key].nunique(dropna=False) > 1]
    table = table.reindex(columns=["job", *varied, *_RESULTS]).astype({"seeds": "Int64"})
    table = table.sort_values("accuracy", ascending=False, kind="stable")
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="rank"))


def plot_sweep(table: pd.DataFrame) -> "Figure":
    """The best rows of `gather`'s table, each with one standard deviation over seeds."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    graded = table.dropna(subset="accuracy")
    shown = graded.head(_PLOTTED_ROWS)
    labels = run_labels(graded).tolist()[: len(shown)]
    width = 4.5 + 0.08 * max(map(len, labels), default=0)
    figure = Figure((width, 1.2 + 0.28 * len(shown)), layout="constrained")
    axes = figure.subplots()
    axes.errorbar(shown.accuracy, range(len(shown)), xerr=shown.spread, fmt="o", capsize=3)
    axes.set_yticks(range(len(shown)), labels, parse_math=False)
    axes.set_ylim(max(len(shown), 1) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    kinds = " or ".join(shown.validation.unique()).replace("_", "-") or "held-out"
    axes.set_xlabel(f"{kinds} accuracy (%), ± s.d. over seeds")
    if len(shown) < len(graded):
        axes.set_title(f"the best {len(shown)} of {len(graded)}")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def run_labels(table: pd.DataFrame) -> "pd.Series[str]":
    """A name for people to read for each row of `gather`'s table.

    It is the job's folder without its digest, and any settings needed to tell rows apart.
    """
    names = table.job.map(_readable)
    labels: Any = names.copy()
    settings = table.drop(columns=["job", *_RESULTS], errors="ignore")
    for name, alike in settings.groupby(names):
        for rank, row in alike[_telling_apart(alike)].astype(object).iterrows():
            words = [_in_words(str(key), value) for key, value in row.dropna().items()]
            labels[rank] = f"{name} ({', '.join(words)})" if words else name
    return labels


def ranking(table: pd.DataFrame) -> str:
    """The table's short form, with each job's folder."""
    short = table[[*_SCORES, "status"]].dropna(axis=1, how="all").reset_index()
    lines = short.to_string(index=False, float_format="{:.2f}".format, na_rep="-").splitlines()
    jobs = table.job
    if "optim.rate" in table:
        with_rate = jobs + " (rate " + table["optim.rate"].astype(str) + ")"
        jobs = jobs.mask(jobs.duplicated(keep=False), with_rate)
    return "\n".join(map("  ".join, zip(lines, ["job", *jobs], strict=True)))


def report(folder: str | Path) -> None:
    """Print the ranking, and write the table and the plot into the folder."""
    table, root = gather(folder), Path(folder).expanduser()
    print(ranking(table), flush=True)
    picture = BytesIO()
    plot_sweep(table).savefig(picture, format="png", dpi=PLOT_DPI)
    names = write_reports(root, {TABLE: _as_csv(table), PLOT: picture.getvalue()})
    for wanted, name in names.items():
        if name != wanted:
            print(f"{root / wanted} is yours, so it stays; wrote {name}", file=sys.stderr)


def _as_csv(table: pd.DataFrame) -> bytes:
    """Through `write_predictions`, which keeps text from being read as a formula."""
    cells = table.reset_index().astype(object)
    rows: Any = cells.where(cells.notna(), None).to_dict("records")
    with TemporaryDirectory() as folder:
        write_predictions(rows, Path(folder, TABLE))
        return Path(folder, TABLE).read_bytes()


def _telling_apart(rows: pd.DataFrame) -> list[str]:
    """Only columns that split the rows further: two presets can differ in dozens of settings."""
    chosen: list[str] = []
    distinct = 1
    for key in rows.columns:
        if (count := len(rows[[*chosen, key]].drop_duplicates())) > distinct:
            chosen, distinct = [*chosen, key], count
    return chosen


def _readable(job: str) -> str:
    return _LONG_NUMBER.sub(lambda number: f"{float(number[0]):.3g}", _DIGEST.sub("", job))


def _in_words(key: str, value: Any) -> str:
    name = key.removeprefix("model.settings.").removeprefix("optim.").removeprefix("trainer.")
    return f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}"


def _rows(run: Path, root: Path) -> Iterator[dict[str, Any]]:
    row: dict[str, Any] = {"job": run.resolve().name if run == root else str(run.relative_to(root))}
    for key, value in read_json(run / RECORD)["settings"].items():
        if value is not None:  # Null is also what a run from before this key had.
            row[key] = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
    if (run / ERROR).exists() or not (run / METRICS).exists():
        yield row | {"status": "failed" if (run / ERROR).exists() else "unfinished"}
        return
    metrics = read_json(run / METRICS)
    validation = metrics["validation"]
    row |= {"status": "finished", "validation": validation, "seeds": len(metrics["seeds"])}
    if validation is None:
        yield row
        return
    graded = [{"rate": each["rate"], **each["accuracy"][validation]} for each in metrics["runs"]]
    for rate, seeds in pd.DataFrame(graded).groupby("rate"):
        means = seeds.reindex(columns=["all", "one", "multiple"]).mean()
        scores = (means["all"], seeds["all"].std(), means["one"], means["multiple"])
        yield row | {"optim.rate": rate} | dict(zip(_SCORES, scores, strict=True))
