"""How a feature is defined. Training, ablation and explanation all read these definitions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mc_latent.features.inputs import Input
from mc_latent.features.question import Question

Scope = Literal["option", "sentence", "sentence pair", "word", "state", "state pair", "token"]
AXES: dict[Scope, tuple[str, ...]] = {
    "option": (),
    "sentence": ("sentence",),
    "sentence pair": ("head's sentence", "sentence"),
    "word": ("word",),
    "state": ("word", "state"),
    "state pair": ("word", "head's state", "state"),
}
"""What indexes a table's rows, after its first axis: the options, or 1 if they agree.

The rows of a "token" table belong to no variable, so no potential reads them.
"""


@dataclass(frozen=True)
class Feature:
    """A named measurement of a question."""

    name: str
    group: str
    """What an ablation removes it with, such as "lex", "cos", "dep" or "others"."""
    compute: Callable[[Question], np.ndarray]
    prior: float | None = None
    """A weight that is fixed instead of learned."""
    description: str = ""
    """One plain sentence, which pictures show beside the name."""


@dataclass(frozen=True)
class Table(Input):
    """Features of one scope, stacked along a last axis. Its name is its key in a batch."""

    name: str
    scope: Scope
    features: tuple[Feature, ...]
    version: str | Callable[[], str] = ""
    """Anything that the values depend on and the code does not show, such as a file's date."""

    def extract(self, question: Question) -> np.ndarray:
        columns = [feature.compute(question) for feature in self.features]
        values = np.empty((*max(column.shape for column in columns), len(columns)), np.float32)
        for index, column in enumerate(columns):
            values[..., index] = column
        return values

    def definition(self) -> tuple[list[str], list[Callable[..., Any]]]:
        return [f.name for f in self.features], [f.compute for f in self.features]
