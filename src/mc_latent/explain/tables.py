"""An explanation's facts as tidy DataFrames."""

from collections.abc import Iterator
from string import ascii_uppercase as LETTERS
from typing import Any

import pandas as pd
from msgspec.structs import astuple

from mc_latent.errors import InputError
from mc_latent.explain.facts import Part, WordAlignment
from mc_latent.explain.findings import Findings

Cells = Iterator[tuple[Any, ...]]


def _parts(why: Findings) -> Iterator[tuple[str, Part]]:
    """Those that have a bar in the picture."""
    for letter, option in zip(LETTERS, why.options, strict=False):
        yield from ((letter, p) for p in option.parts if p.scorer in (*why.weighed, *why.off))


def _supports(why: Findings) -> Iterator[tuple[str, str, WordAlignment]]:
    for letter in LETTERS[: len(why.options)]:
        yield from ((letter, *each) for each in why.supports(letter).items())


def _options(why: Findings) -> Cells:
    for n, option in enumerate(why.options):
        right = n in why.example.right_options if why.example.right_options else None
        numbers = option.score, option.probability
        yield LETTERS[n], option.text, *numbers, n == why.index, right, option.evidence


def _scorers(why: Findings) -> Cells:
    return ((letter, part.scorer, part.score) for letter, part in _parts(why))


def _features(why: Findings) -> Cells:
    for letter, part in _parts(why):
        rows = list(map(astuple, part.features)) or [("", part.scorer, "", part.score, "")]
        yield from ((letter, part.scorer, *row) for row in rows)


def _alignments(why: Findings) -> Cells:
    for letter, scorer, support in _supports(why):
        for position, word in enumerate(support.words):
            if word.sentence is not None:
                match = why.example.passage[slice(*word.match)] if word.match else None
                place = word.sentence, match, word.share, word.unmatched
                yield letter, scorer, position, word.text, word.frame or None, *place


def _arcs(why: Findings) -> Cells:
    for letter, scorer, support in _supports(why):
        for arc in support.arcs:
            head, dependent = support.words[arc.head], support.words[arc.dependent]
            yield letter, scorer, arc.dependent, dependent.text, head.text, arc.label, arc.share


def _max_marginals(why: Findings) -> Cells:
    for letter, scorer, support in _supports(why):
        for (position, sentence), shortfall in support.shortfalls.items():
            word = support.words[position]
            score = word.max_marginals[sentence]
            yield letter, scorer, position, word.text, sentence, score, shortfall


def _sentences(why: Findings) -> Cells:
    gold, read = set(why.gold), set(why.read)
    for each in why.sentences:
        number = each.number
        yield (
            *astuple(each),
            why.sentence_text(number),
            number in gold,
            number in read,
            why.guide.get(number),
        )


def _verdicts(why: Findings) -> Cells:
    for letter, option in zip(LETTERS, why.options, strict=False):
        yield from ((letter, option.statement, *each) for each in option.verdict.items())


def _attention(why: Findings) -> Cells:
    for letter, option in zip(LETTERS, why.options, strict=False):
        yield from ((letter, *each) for each in option.attention.items())


_TABLES = {
    "options": (_options, "option text score probability chosen right evidence"),
    "scorers": (_scorers, "option scorer score"),
    "features": (_features, "option scorer table feature group score description"),
    "alignments": (_alignments, "option scorer position word frame sentence match share unmatched"),
    "arcs": (_arcs, "option scorer position word head label share"),
    "max_marginals": (_max_marginals, "option scorer position word sentence score shortfall"),
    "sentences": (_sentences, "sentence start end status source text gold read guide"),
    "verdicts": (_verdicts, "option statement verdict probability"),
    "attention": (_attention, "option sentence share"),
}


def table(why: Findings, name: str) -> pd.DataFrame:
    if name not in _TABLES:
        raise InputError(f"no table {name!r}; choose from {', '.join(_TABLES)}")
    rows, columns = _TABLES[name]
    return pd.DataFrame(list(rows(why)), columns=columns.split())
