"""Tables of results as Markdown, LaTeX or CSV, in which names stay plain text."""

import re
from typing import Any

import pandas as pd

from mc_latent.data import table_lines

_MARKUP = re.compile(r"[\\|<*\[`$&~]|_(?![^\W_])")
"""An underscore before a letter can open emphasis, but nothing closes it."""
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # After \\, they would be read as its options.
    | {sign: f"${sign}$" for sign in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "±": r"$\pm$"}
)
_PAPERS_SYMBOL = re.compile(r"\b(h'?)\\_([a-z])\b")


def text(numbers: pd.Series, pattern: str) -> "pd.Series[str]":
    """Each number in a format, or nothing where it is missing."""
    return numbers.map(lambda number: "" if pd.isna(number) else pattern.format(number))


def to_markdown(grid: pd.DataFrame) -> str:
    header, *rows = ([_MARKUP.sub(r"\\\g<0>", cell) for cell in row] for row in _cells(grid))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def to_latex(grid: pd.DataFrame) -> str:
    """A tabular for the booktabs package."""
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in _cells(grid))
    start = rf"\begin{{tabular}}{{l{'r' * (grid.shape[1] - 1)}}}"
    lines = [start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def to_csv(table: pd.DataFrame) -> str:
    """With every digit, and with no text that a spreadsheet would read as a formula."""
    rows: Any = table.astype(object).where(table.notna(), None).to_dict("records")
    return "".join(table_lines(rows))


def _cells(grid: pd.DataFrame) -> list[list[str]]:
    return [[" ".join(str(cell).split()) for cell in row] for row in (grid, *grid.to_numpy())]


def _latex(cell: str) -> str:
    escaped = re.sub(r'"(.*?)"', r"``\1''", cell.translate(_LATEX))
    return _PAPERS_SYMBOL.sub(r"$\1_\2$", re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped))
