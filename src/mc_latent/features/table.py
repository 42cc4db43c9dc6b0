"""How a feature is defined. Training, ablation and explanation all read these definitions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from mc_latent.features.question import Question

Scope = Literal["option", "sentence", "sentence pair", "state", "state pair"]
"""What a feature has a value for, after its first axis (the options, or 1 if they agree):
nothing more; [S] or [S, S] shortlisted sentences; [N, K] or [N, K, K] states of a tree."""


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
class Table:
    """Features of one scope, stacked along a last axis. Its name is its key in a batch."""

    name: str
    scope: Scope
    features: tuple[Feature, ...]

    def extract(self, question: Question) -> np.ndarray:
        columns = [feature.compute(question) for feature in self.features]
        values = np.empty((*max(column.shape for column in columns), len(columns)), np.float32)
        for index, column in enumerate(columns):
            values[..., index] = column
        return values

    @property
    def cache_key(self) -> str | None:
        names = [feature.name for feature in self.features]
        computes = [feature.compute for feature in self.features]
        return repr((self.name, names)) if all(map(is_built_in, computes)) else None


def is_built_in(compute: Callable[..., object]) -> bool:
    """Whether the cache would notice a change to this function. Others' results are not stored."""
    while isinstance(compute, partial):
        if not all(is_built_in(argument) for argument in compute.args if callable(argument)):
            return False
        compute = compute.func
    return str(getattr(compute, "__module__", "")).startswith("mc_latent.")
