"""Results as records, as text tables and as plots."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from mc_latent.experiments.reproduction.tables import Cell
from mc_latent.experiments.tables import text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SYMBOL = re.compile(r"h'?_[a-z]")


def records(cells: Sequence[Cell]) -> pd.DataFrame:
    """A line per cell: the mean and the standard deviation over seeds, in percent."""
    by_seed = [pd.Series(100 * cell.credits.mean(1)) for cell in cells]
    return pd.DataFrame(
        {
            "row": [cell.row for cell in cells],
            "corpus": [cell.corpus for cell in cells],
            "part": [cell.part for cell in cells],
            "questions": [len(cell.examples) for cell in cells],
            "seeds": [len(each) for each in by_seed],
            "ours": [each.mean() for each in by_seed],
            "spread": [each.std() for each in by_seed],
            "published": pd.Series([cell.published for cell in cells], dtype=float),
        }
    )


def figures_grid(table: pd.DataFrame) -> pd.DataFrame:
    """The papers' layout. A cell reads "ours ± spread (published)"."""
    spread, published = text(table.spread, " ± {:.1f}"), text(table.published, " ({:.2f})")
    cells = text(table.ours, "{:.2f}") + spread + published
    columns = _columns(table)
    if table.groupby(columns).questions.nunique().max() > 1:
        cells += table.questions.map(", n = {}".format)
    grid = table.assign(text=cells, column=columns).pivot(
        index="row", columns="column", values="text"
    )
    # The largest corpus comes last, and has every row.
    rows = table.row.drop_duplicates(keep="last")
    return grid.reindex(index=rows, columns=columns.unique()).fillna("").reset_index(names="")


def claims_grid(claims: pd.DataFrame) -> pd.DataFrame:
    interval = text(claims.low, "{:+.1f}") + text(claims.high, " to {:+.1f}")
    return pd.DataFrame(
        {
            "claim": claims.claim,
            "corpus": claims.corpus.map(_corpus_name),
            "published gain": text(claims.published, "{:+.2f}"),
            "our gain": text(claims.ours, "{:+.2f}"),
            "95% interval": interval,
            "McNemar's p": text(claims.mcnemar_p, "{:.3f}"),
            "verdict": claims.verdict,
        }
    )


def plot_figures(table: pd.DataFrame, title: str) -> "Figure":
    """A panel per column: ours with one standard deviation over seeds, and the published."""
    rows = table.row.drop_duplicates(keep="last").tolist()
    panels = list(table.groupby(_columns(table), sort=False))
    figure, all_axes = _panels(rows, len(panels), title, "percent")
    for axes, (name, part) in zip(all_axes, panels, strict=True):
        heights = part.row.map(rows.index)
        axes.errorbar(part.ours, heights, xerr=part.spread, fmt="o", capsize=3, label="ours")
        _mark_published(axes, part.published, heights)
        axes.set_title(str(name), fontsize="medium")
    figure.legend(*all_axes[-1].get_legend_handles_labels(), loc="outside lower right", ncols=2)
    return figure


def plot_claims(claims: pd.DataFrame, title: str) -> "Figure":
    """Each claimed gain with its interval: one that crosses zero is within noise."""
    rows = claims.claim.unique().tolist()
    panels = list(claims.groupby("corpus", sort=False))
    figure, all_axes = _panels(rows, len(panels), title, "gain in points")
    for axes, (name, part) in zip(all_axes, panels, strict=True):
        heights = part.claim.map(rows.index)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.hlines(heights, part.low, part.high)
        axes.plot(part.ours, heights, "o", label="ours")
        _mark_published(axes, part.published, heights)
        axes.set_title(_corpus_name(str(name)), fontsize="medium")
    figure.legend(*all_axes[-1].get_legend_handles_labels(), loc="outside lower right", ncols=2)
    return figure


def _mark_published(axes: "Axes", figures: pd.Series, heights: pd.Series) -> None:
    if figures.notna().any():
        axes.plot(figures.astype(float), heights, "x", color="C1", label="published", zorder=3)


def _panels(rows: Sequence[str], count: int, title: str, unit: str) -> tuple["Figure", list]:
    from matplotlib.figure import Figure

    figure = Figure((max(8, 3.5 + 1.7 * count), 1.7 + 0.28 * len(rows)), layout="constrained")
    all_axes = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    all_axes[0].set_yticks(range(len(rows)), map(_math, rows))
    all_axes[0].set_ylim(len(rows) - 0.5, -0.5)
    for axes in all_axes:
        axes.grid(alpha=0.3)
        axes.set_xlabel(unit)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(_math(title))
    return figure, all_axes


def _columns(table: pd.DataFrame) -> "pd.Series[str]":
    return table.corpus.map(_corpus_name) + (" " + table.part).replace(" all", "")


def _corpus_name(corpus: str) -> str:
    return corpus.replace("mc", "MC")


def _math(label: str) -> str:
    return _SYMBOL.sub(r"$\g<0>$", label)
