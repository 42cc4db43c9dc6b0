"""The negated-question rule: "What did Jo not eat?" wants the option that matches least."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from mc_latent.features.question import Question
from mc_latent.features.question_classes import classify
from mc_latent.features.table import Table

_ASK_WHAT_IS_SO = ("why", "how")
""""Why didn't she go?" asks for something that the story does say."""


def asks_what_is_not(is_in: Callable[[str], Any], exempt: tuple[str, ...] = _ASK_WHAT_IS_SO) -> Any:
    """1 or 0, where `is_in` gives a class's 1 or 0: for one question, or as a tensor for many."""
    return prod((1 - is_in(name) for name in exempt), start=is_in("negation"))


def is_inverted(question: Question) -> bool:
    """Section 4.2 of Smith et al. 2015."""
    return bool(asks_what_is_not(classify(question).__contains__))


def with_negation(table: Table) -> Table:
    """The table with its features' signs changed in such questions. Priors keep theirs."""
    features = tuple(
        replace(feature, compute=partial(_signed, feature.compute))
        if feature.prior is None
        else feature
        for feature in table.features
    )
    return replace(table, name=f"{table.name}, with negation", features=features)


def _signed(compute: Callable[[Question], np.ndarray], question: Question) -> np.ndarray:
    return compute(question) * (-1.0 if is_inverted(question) else 1.0)
