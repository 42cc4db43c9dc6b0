"""The negated-question rule: "What did Jo not eat?" wants the option that matches least."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, Literal

import numpy as np

from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.question_classes import classify
from mc_latent.features.table import Table
from mc_latent.features.terms import FUNCTION_TERMS, Text

Negation = bool | Literal["unless_stated"]
"""Whether features change sign in such questions. "unless_stated" leaves them as they are if the
passage denies the same word: "Jo could not find her hat" answers "What could Jo not find?"."""

_ASK_WHAT_IS_SO = ("why", "how")
""""Why didn't she go?" asks for something that the story does say."""


def asks_what_is_not(is_in: Callable[[str], Any], exempt: tuple[str, ...] = _ASK_WHAT_IS_SO) -> Any:
    """1 or 0, where `is_in` gives a class's 1 or 0: for one question, or as a tensor for many."""
    return prod((1 - is_in(name) for name in exempt), start=is_in("negation"))


def is_inverted(question: Question) -> bool:
    """Section 4.2 of Smith et al. 2015."""
    return bool(asks_what_is_not(classify(question).__contains__))


def with_negation(table: Table, rule: Negation = True) -> Table:
    """The table with its features' signs changed in such questions. Priors keep theirs."""
    if not rule:
        return table
    features = tuple(
        replace(feature, compute=partial(_signed, feature.compute, rule))
        if feature.prior is None
        else feature
        for feature in table.features
    )
    name = f"{table.name}, with negation" + " unless stated" * (rule == "unless_stated")
    return replace(table, name=name, features=features)


@remembered
def _denied(text: Text) -> set[str]:
    """The content words that are negated, with their infinitives: "did not want to go"."""
    heads = {each.head for each in text.tokens if each.lemma in ("not", "never", "no")} - {-1}
    heads |= {at for at, x in enumerate(text.tokens) if x.head in heads and x.relation == "xcomp"}
    return {text.terms[at] for at in heads} - FUNCTION_TERMS


def _signed(compute: Callable[[Question], np.ndarray], rule: Negation, x: Question) -> np.ndarray:
    inverts = is_inverted(x) and not (
        rule == "unless_stated" and _denied(x.text) & _denied(x.passage)
    )
    return compute(x) * (-1.0 if inverts else 1.0)
