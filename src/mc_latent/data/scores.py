"""MCTest's score files."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mc_latent.data.formats.mctest import OPTION_LETTERS, QUESTIONS_PER_STORY
from mc_latent.data.formats.text import filled, read_lines
from mc_latent.data.output.files import open_output
from mc_latent.errors import InputError, brief, display_name, located


def read_scores(path: str | Path) -> list[tuple[float, ...]]:
    """The options' scores for each question, in the order of the data file.

    The file has a story a line, tabs between its four questions, and commas between their scores.
    """
    scores = []
    with located(display_name(path)):
        for number, line in filled(read_lines(path)):
            groups = line.strip().split("\t")
            if len(groups) != QUESTIONS_PER_STORY:
                raise InputError(
                    f"line {number}: expected 4 questions separated by tabs, not {len(groups)}"
                )
            for question, group in enumerate(groups, 1):
                with located(f"line {number}: question {question}"):
                    scores.append(_checked(group.split(",")))
        if not scores:
            raise InputError("holds no scores")
    return scores


def write_scores(path: str | Path | None, scores: Iterable[Iterable[float]]) -> None:
    """Write a score file that reads back exactly; None is standard output."""
    groups = []
    with located("standard output" if path is None else display_name(path)):
        for question, values in enumerate(scores, 1):
            with located(f"question {question}"):
                groups.append(", ".join(map(repr, _checked(values))))
        if not groups or len(groups) % QUESTIONS_PER_STORY:
            raise InputError(
                f"MCTest's score format needs 4 questions a story, and there are {len(groups)}"
            )
    with open_output(path) as file:
        for start in range(0, len(groups), QUESTIONS_PER_STORY):
            file.write("\t".join(groups[start : start + QUESTIONS_PER_STORY]) + "\n")


def _checked(values: Iterable[Any]) -> tuple[float, ...]:
    scores = tuple(map(_finite, values))
    if len(scores) != len(OPTION_LETTERS):
        raise InputError(f"MCTest's score format needs 4 scores a question, not {len(scores)}")
    return scores


def _finite(value: Any) -> float:
    try:
        score = float(value)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise InputError(f"{brief(value)} is not a finite number")
    return score
