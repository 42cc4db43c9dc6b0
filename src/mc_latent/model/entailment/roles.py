"""What each option asks of a judge: a statement's truth, one of its labels, or the others' fate."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mc_latent.features.option_kinds import kind_of, references
from mc_latent.model.entailment.judge import CONTRADICTED, NOT_STATED, SUPPORTED
from mc_latent.text.document import Document
from mc_latent.text.hypothesis.template import statement
from mc_latent.text.normalization import normalize

_UNKNOWN = "The answer is not known."
_ABSTAINS_FROM = 0.9
_MAX_ABSTAINING_TOKENS = 7
_NAMING = ("NOUN", "PROPN", "ADJ")
"""An option that shares such a word with the passage is about the passage."""

Judging = Callable[[Sequence[tuple[str, str]]], np.ndarray]


class Roles(NamedTuple):
    """Of one question's options."""

    stating: dict[int, str]
    """The hypothesis that is judged for an option."""
    about: dict[int, tuple[str, list[int]]]
    """For an option about others: "all", "none" or "unstated", and which those are."""
    labels: list[list[int]]
    """If the question is a claim, the judge's labels under which each option is right."""


def roles_of(documents: Mapping[Any, Sequence[Document]], judge: Judging) -> Roles:
    """From a question's entry in `Batch.documents`."""
    options = [each.text for each in documents["a"]]
    kinds = list(map(kind_of, options))
    abstaining = [] if "unstated" in kinds else _abstaining(documents, judge)
    said = ["unstated" if at in abstaining else kind for at, kind in enumerate(kinds)]
    if {"yes", "no"} <= set(said) <= {"yes", "no", "unstated"}:
        claim = normalize(statement(documents["q"][0]).finish().document.text).text
        denied = [CONTRADICTED] if "unstated" in said else [CONTRADICTED, NOT_STATED]
        labels: dict[Any, list[int]] = {"yes": [SUPPORTED], "no": denied, "unstated": [NOT_STATED]}
        return Roles(dict.fromkeys(range(len(options)), claim), {}, [labels[each] for each in said])
    found = references(options)
    about: dict[int, tuple[str, list[int]]] = {
        at: ("all" if affirms else kinds[at] or "none", stating)
        for at, (affirms, others) in found.items()
        if (stating := [each for each in others if each not in found])
    }
    hypotheses = {
        at: normalize(each.text).text for at, each in enumerate(documents["q∘a"]) if at not in about
    }
    if others := [at for at in hypotheses if at not in abstaining]:
        about |= dict.fromkeys(abstaining, ("unstated", others))
    return Roles(hypotheses, about, [])


def _abstaining(documents: Mapping[Any, Sequence[Document]], judge: Judging) -> list[int]:
    """The options that, to the judge, say "not stated" in other words."""
    written = {each.lemma for each in documents["passage"][0].tokens if each.pos in _NAMING}
    short = {
        at: (f"Answer: {normalize(each.text).text.rstrip('.')}.", _UNKNOWN)
        for at, each in enumerate(documents["a"])
        if len(each.tokens) <= _MAX_ABSTAINING_TOKENS
        and not kind_of(each.text)
        and not any(token.pos == "NUM" or token.lemma in written for token in each.tokens)
    }
    chances = np.exp(judge(list(short.values()))[:, SUPPORTED])
    return [at for at, chance in zip(short, chances, strict=True) if chance >= _ABSTAINS_FROM]
