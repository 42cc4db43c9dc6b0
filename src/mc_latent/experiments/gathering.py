"""The runs under a folder, as a ranked table and a plot. Test accuracy is in neither."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd
from filelock import FileLock

from mc_latent.data.output.files import replacing
from mc_latent.data.runs import Trial, find_runs, ranked, read_trials
from mc_latent.experiments.tables import to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SCORES = ["accuracy", "spread", "one", "multiple"]
_RESULTS = [*_SCORES, "seeds", "validation", "status"]
_PLOTTED_ROWS = 40
_DIGEST_OR_SEED = re.compile(r"@[0-9a-f]{10}$|,?trainer\.seeds=\d+")
_LONG_NUMBER = re.compile(r"(?<==)-?\d+\.\d{7,}(e-?\d+)?(?=,|$)")


def gather(folder: str | Path) -> pd.DataFrame:
    """A row for each run and rate, by falling dev or cross-validation accuracy.

    Jobs that differ only in their seed are one row, whose `job` is the folder of the best.
    Settings that differ between rows are columns, by dotted key. `accuracy` and `spread` are the
    mean and the sample standard deviation over `seeds`, in percent; `one` and `multiple` are the
    means for MCTest's kinds of question. Rows compare only if their `validation` and data agree.
    `status` is finished, failed or unfinished.
    """
    return trial_table(ranked(read_trials(find_runs(folder))), Path(folder).expanduser())


def trial_table(trials: Sequence[Trial], root: Path | None) -> pd.DataFrame:
    """`gather`'s table, with each job's path from `root` if there is one."""
    settings = pd.DataFrame([each.settings for each in trials]).map(
        lambda value: json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
    )
    # Nullable columns keep whole numbers whole beside a missing value.
    table = settings.loc[:, settings.nunique(dropna=False) > 1].convert_dtypes()
    jobs = [each.folder.relative_to(root) if root else each.folder for each in trials]
    table.insert(0, "job", [str(job) if job.name else (root or job).resolve().name for job in jobs])
    by_seed = {
        kind: pd.DataFrame([dict(enumerate(each.accuracies(kind))) for each in trials], dtype=float)
        for kind in ("all", "one", "multiple")
    }
    return table.assign(
        accuracy=by_seed["all"].mean(axis=1),
        spread=by_seed["all"].std(axis=1),
        one=by_seed["one"].mean(axis=1),
        multiple=by_seed["multiple"].mean(axis=1),
        seeds=pd.array([len(each.fits) or None for each in trials], "Int64"),
        validation=pd.Series([each.validation for each in trials]),
        status=[each.status for each in trials],
    ).set_axis(pd.RangeIndex(1, len(table) + 1, name="rank"))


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

    It is the job's folder without its digest and seed, and what else it takes to tell rows apart.
    """
    names = table.job.map(_readable)
    labels: Any = names.copy()
    settings = table.drop(columns=["job", *_RESULTS], errors="ignore").assign(folder=table.job)
    for name, alike in settings.groupby(names):
        for rank, row in alike[_telling_apart(alike)].astype(object).iterrows():
            words = [_in_words(str(key), value) for key, value in row.dropna().items()]
            labels[rank] = f"{name} ({', '.join(words)})" if words else name
    return labels


def report(folder: str | Path) -> None:
    """Print the ranking, with each job's folder, and write the table and the plot there."""
    table, picture = gather(folder), BytesIO()
    short = table[[*_SCORES, "seeds", "status"]].dropna(axis=1, how="all").reset_index()
    lines = short.to_string(index=False, float_format="{:.2f}".format, na_rep="-").splitlines()
    jobs = table.job
    if "optim.rate" in table:
        with_rate = jobs + " (rate " + table["optim.rate"].astype(str) + ")"
        jobs = jobs.mask(jobs.duplicated(keep=False), with_rate)
    for line, job in zip(lines, ["job", *jobs], strict=True):
        print(f"{line.replace('<NA>', '   -')}  {job}", flush=True)
    plot_sweep(table).savefig(picture, format="png", dpi=150)
    reports = {"sweep.csv": to_csv(table.reset_index()).encode(), "sweep.png": picture.getvalue()}
    _write_beside_users_files(Path(folder).expanduser(), reports)


class _Written(msgspec.Struct):
    """The digest of each report as it was written. A file that differs is the user's now."""

    format: int = 1
    digests: dict[str, str] = {}


def _write_beside_users_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    def is_free(path: Path) -> bool:
        if path.is_file() and not path.is_symlink():
            return written.digests.get(path.name) == hashlib.sha256(path.read_bytes()).hexdigest()
        return not os.path.lexists(path)

    with FileLock(folder / ".reports.lock"):
        written, record = _Written(), folder / ".reports.json"
        with suppress(FileNotFoundError, msgspec.DecodeError):
            written = msgspec.json.decode(record.read_bytes(), type=_Written)
        for name, content in contents.items():
            numbered = (folder / name.replace(".", f"-{number}.") for number in count(2))
            path = next(filter(is_free, chain([folder / name], numbered)))
            written.digests[path.name] = hashlib.sha256(content).hexdigest()
            for target, data in ((path, content), (record, msgspec.json.encode(written))):
                with replacing(target) as file:
                    file.write(data)
            if path.name != name:
                print(f"{folder / name} is yours, so it stays; wrote {path.name}", file=sys.stderr)


def _telling_apart(rows: pd.DataFrame) -> list[str]:
    """Only columns that split the rows further: two presets can differ in dozens of settings."""
    chosen: list[str] = []
    distinct = 1
    for key in rows.columns:
        if (found := len(rows[[*chosen, key]].drop_duplicates())) > distinct:
            chosen, distinct = [*chosen, key], found
    return chosen


def _readable(job: str) -> str:
    name = _DIGEST_OR_SEED.sub("", job).strip(",").rstrip("/") or "job"
    return _LONG_NUMBER.sub(lambda number: f"{float(number[0]):.3g}", name)


def _in_words(key: str, value: Any) -> str:
    name = key.removeprefix("model.settings.").removeprefix("optim.").removeprefix("trainer.")
    return f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}"
