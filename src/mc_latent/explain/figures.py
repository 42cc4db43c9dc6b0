"""The tree and the heat map as Matplotlib figures, which save as SVG or PDF for a paper."""

from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from mc_latent.errors import InputError
from mc_latent.explain.arcs import LABEL_SIZE, WORD_SIZE, PlacedArc, text_width
from mc_latent.explain.facts import WordAlignment
from mc_latent.explain.findings import Findings
from mc_latent.explain.formatting import Numbers, clip
from mc_latent.explain.grid import make_grid, worst_shortfall

_INK, _SOFT, _BLUE, _RULE = "#1b2330", "#606b7b", "#1660b8", "#e3e7ed"
_PIXELS_PER_INCH = 120
_POINTS = 72 / _PIXELS_PER_INCH
_ROW, _SENTENCE_SIZE, _SENTENCE_CHARACTERS = 32, 13, 70
# A dollar sign in a passage is not the start of a formula.
_TEXT_AS_GIVEN = rc_context({"text.parse_math": False, "text.usetex": False})


@_TEXT_AS_GIVEN
def tree_figure(why: Findings, support: WordAlignment) -> Figure:
    grid = make_grid(why.passage, support, Numbers.to_fit(why.scores))
    layout = grid.layout
    used = sorted({word.sentence for word in support.words if word.sentence})
    labels = [_label(why, number) for number in used]
    left = max((text_width(label, _SENTENCE_SIZE) for label in labels), default=0)
    right, top = sum(layout.widths), 40 if any(each.note for each in grid.columns) else 26
    bottom = top + _ROW * (len(used) + 0.4)
    size = np.array([left + right, bottom + layout.height]) / _PIXELS_PER_INCH
    figure = Figure(tuple(size))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-left, right), ylim=(bottom, -layout.height))
    axes.set_axis_off()

    depth = {number: top + _ROW * (row + 0.8) for row, number in enumerate(used)}
    for label, y in zip(labels, depth.values(), strict=True):
        _write(axes, 4 - left, y, label, _SENTENCE_SIZE, _INK, ha="left")
        axes.axhline(y - _ROW / 2, color=_RULE, linewidth=0.6, zorder=0)
    for placed in layout.arcs:
        ends = grid.columns[placed.arc.head].word, grid.columns[placed.arc.dependent].word
        _draw_arc(axes, placed, _BLUE if all(word.sentence for word in ends) else _SOFT)
    for column, x in zip(grid.columns, layout.centres, strict=True):
        word = column.word
        _write(axes, x, 13, column.text, WORD_SIZE, _INK if word.sentence else _SOFT)
        _write(axes, x, 29, column.note, LABEL_SIZE, _BLUE)
        if word.sentence:
            line, fill, ink = (_SOFT, "white", _SOFT) if word.unmatched else (_BLUE, _BLUE, "white")
            axes.plot([x, x], [top, depth[word.sentence]], color=line, linewidth=1)
            pill = {"boxstyle": "round,pad=0.4,rounding_size=0.8", "ec": line, "fc": fill}
            _write(axes, x, depth[word.sentence], column.match, 12, ink, bbox=pill)
    return figure


def _draw_arc(axes: Axes, placed: PlacedArc, colour: str) -> None:
    start, end, top = placed.start, placed.end, -placed.height
    middle = (start + end) / 2
    for tail, tip, style, angles in (
        ((start, 0), (middle, top), "-", "angleA=90,angleB=0"),
        ((middle, top), (end, 0), "->", "angleA=0,angleB=90"),
    ):
        bend = f"angle,{angles},rad=5"
        line = FancyArrowPatch(
            tail, tip, arrowstyle=style, connectionstyle=bend, shrinkA=0, shrinkB=0
        )
        line.set(color=colour, linewidth=0.7, mutation_scale=6)
        axes.add_patch(line)
    _write(axes, middle, top - 7, placed.arc.label, LABEL_SIZE, colour)


def _write(
    axes: Axes, x: float, y: float, text: str, size: float, colour: str, **style: Any
) -> None:
    axes.text(
        x, y, text, size=size * _POINTS, color=colour, va="center", **{"ha": "center", **style}
    )


@_TEXT_AS_GIVEN
def heat_map_figure(why: Findings, support: WordAlignment, scorer: str) -> Figure:
    grid = make_grid(why.passage, support, Numbers.to_fit(why.scores))
    if not grid.rows:
        raise InputError(f"{scorer}: no word of this option has support, so there is no heat map")
    columns = [n for n, column in enumerate(grid.columns) if column.word.sentence]
    values = -np.array([[row.shortfalls.get(n, np.nan) for n in columns] for row in grid.rows])
    worst = worst_shortfall(why.support(scorer, n) for n in range(len(why.options)))
    size = 5.4 + 0.55 * len(columns), max(0.9 + 0.27 * len(grid.rows), 2.2)
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot()
    cells = axes.pcolormesh(values, cmap="Blues", vmin=-worst, vmax=0, edgecolor=_RULE, lw=0.5)
    for (y, x), value in np.ndenumerate(values):
        if not np.isnan(value):
            here = grid.columns[columns[x]].word.sentence == grid.rows[y].sentence
            colour = "white" if value > -0.4 * worst else _INK
            _write(axes, x + 0.5, y + 0.5, "●" if here else grid.numbers.signed(value), 12, colour)
    words = [grid.columns[n].text for n in columns]
    sentences = [_label(why, row.sentence) for row in grid.rows]
    axes.set_xticks(
        np.arange(len(words)) + 0.5, words, rotation=35, ha="left", rotation_mode="anchor"
    )
    axes.set_yticks(np.arange(len(sentences)) + 0.5, sentences)
    axes.tick_params(length=0, labelsize=8, labeltop=True, labelbottom=False)
    axes.invert_yaxis()
    axes.spines[:].set_color(_RULE)
    scale = figure.colorbar(cells, fraction=0.1, aspect=12)
    scale.set_label("max-marginal − best score", size=8)
    scale.ax.tick_params(labelsize=7)
    return figure


def _label(why: Findings, number: int) -> str:
    return f"{number}  {clip(why.sentence_text(number), _SENTENCE_CHARACTERS)}"
