"""The runs under a folder, as a ranked table and a plot. Test accuracy is in neither."""

import json
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from boltons.fileutils import atomic_save

from mc_latent.data import write_predictions
from mc_latent.errors import InputError
from mc_latent.experiments.run_files import ERROR, METRICS, RECORD, read_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE, PLOT = "sweep.csv", "sweep.png"
_SCORES = ["accuracy", "spread", "one", "multiple"]
_RESULTS = [*_SCORES, "seeds", "validation", "status"]
_PLOTTED_ROWS = 40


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
    labels = _labels(shown).tolist()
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


def report(folder: str | Path) -> str:
    """Write the table and the plot into the folder, and return the table's short form."""
    table, root = gather(folder), Path(folder).expanduser()
    cells = table.reset_index().astype(object)
    rows: Any = cells.where(cells.notna(), None).to_dict("records")
    write_predictions(rows, root / TABLE)
    picture = BytesIO()
    plot_sweep(table).savefig(picture, format="png", dpi=150)
    with atomic_save(str(root / PLOT), overwrite_part=True) as file:
        file.write(picture.getvalue())
    short = table[[*_SCORES, "status"]].dropna(axis=1, how="all").reset_index()
    lines = short.to_string(index=False, float_format="{:.2f}".format, na_rep="-").splitlines()
    return "\n".join(map("  ".join, zip(lines, ["job", *_labels(table)], strict=True)))


def _labels(table: pd.DataFrame) -> "pd.Series[str]":
    """The job, with the rate where one job trained several."""
    if "optim.rate" not in table:
        return table.job
    with_rate = table.job + " (rate " + table["optim.rate"].astype(str) + ")"
    return table.job.mask(table.job.duplicated(keep=False), with_rate)


def _rows(run: Path, root: Path) -> Iterator[dict[str, Any]]:
    row: dict[str, Any] = {"job": run.resolve().name if run == root else str(run.relative_to(root))}
    for key, value in read_json(run / RECORD)["settings"].items():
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
