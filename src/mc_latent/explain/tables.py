"""An explanation's facts as tidy DataFrames."""

from collections.abc import Iterator
from string import ascii_uppercase as LETTERS
from typing import Any

import pandas as pd
from msgspec.structs import astuple

from mc_latent.errors import InputError
from mc_latent.explain.explanation import Explanation
from mc_latent.explain.facts import Part, Support

Rows = Iterator[tuple[Any, ...]]


def _parts(why: Explanation) -> Iterator[tuple[str, Part]]:
    for letter, option in zip(LETTERS, why.options, strict=False):
        yield from ((letter, part) for part in option.parts)


def _supports(why: Explanation) -> Iterator[tuple[str, str, Support]]:
    return ((letter, part.scorer, part.support) for letter, part in _parts(why) if part.support)


def _options(why: Explanation) -> Rows:
    for n, option in enumerate(why.options):
        right = n in why.example.right_options if why.example.right_options else None
        numbers = option.score, option.probability
        yield LETTERS[n], option.text, *numbers, n == why.index, right, option.evidence


def _scorers(why: Explanation) -> Rows:
    return ((letter, part.scorer, part.score) for letter, part in _parts(why))


def _features(why: Explanation) -> Rows:
    for letter, part in _parts(why):
        rows = list(map(astuple, part.features)) or [("", part.scorer, "", part.score)]
        yield from ((letter, part.scorer, *row) for row in rows)


def _alignments(why: Explanation) -> Rows:
    for letter, scorer, support in _supports(why):
        for position, word in enumerate(support.words):
            if word.sentence is not None:
                match = why.example.passage[slice(*word.match)] if word.match else None
                yield letter, scorer, position, word.text, word.frame or None, word.sentence, match


def _max_marginals(why: Explanation) -> Rows:
    for letter, scorer, support in _supports(why):
        for (position, sentence), shortfall in support.shortfalls.items():
            word = support.words[position]
            score = word.max_marginals[sentence]
            yield letter, scorer, position, word.text, sentence, score, shortfall


def _sentences(why: Explanation) -> Rows:
    return ((*astuple(each), why.sentence_text(each.number)) for each in why.sentences)


_TABLES = {
    "options": (_options, "option text score probability chosen right evidence"),
    "scorers": (_scorers, "option scorer score"),
    "features": (_features, "option scorer table feature group score"),
    "alignments": (_alignments, "option scorer position word frame sentence match"),
    "max_marginals": (_max_marginals, "option scorer position word sentence score shortfall"),
    "sentences": (_sentences, "sentence start end status text"),
}


def table(explanation: Explanation, name: str) -> pd.DataFrame:
    if name not in _TABLES:
        raise InputError(f"no table {name!r}; choose from {', '.join(_TABLES)}")
    rows, columns = _TABLES[name]
    return pd.DataFrame(list(rows(explanation)), columns=columns.split())
