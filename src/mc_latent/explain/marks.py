"""The passage, cut into pieces to highlight, and folded where it is long."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from itertools import groupby
from typing import NamedTuple

from mc_latent.explain.explanation import Explanation
from mc_latent.explain.facts import Sentence, Support

_SHOWN_WHOLE = 1_500
"""Characters. A longer passage shows only the sentences that matter and their neighbours."""
_KEPT_IN_FOLD = 3_000


class Piece(NamedTuple):
    """A stretch of a sentence: plain, a matched word, a resolved pronoun, or both."""

    text: str
    matched: bool = False
    referent: str = ""


class Run(NamedTuple):
    """Consecutive sentences: "open", "folded" until asked for, or "omitted"."""

    sentences: list[Sentence]
    state: str


def matches(supports: Iterable[Support]) -> set[tuple[int, int]]:
    """The offsets of the passage words that the alignments use."""
    return {word.match for support in supports for word in support.words if word.match}


def pieces(
    explanation: Explanation, sentence: Sentence, matched: Collection[tuple[int, int]]
) -> list[Piece]:
    """Their texts join to give the sentence."""
    passage, pronouns = explanation.example.passage, explanation.pronouns
    first, stop = (
        bisect_left(pronouns, offset, key=lambda pronoun: pronoun.start)
        for offset in (sentence.start, sentence.end)
    )
    referents = {(each.start, each.end): each.referent for each in pronouns[first:stop]}
    found, done = [], sentence.start
    for span in sorted({*referents, *matched}):
        if done <= span[0] and span[1] <= sentence.end:
            found.append(Piece(passage[done : span[0]]))
            found.append(Piece(passage[slice(*span)], span in matched, referents.get(span, "")))
            done = span[1]
    return [*found, Piece(passage[done : sentence.end])]


def runs(explanation: Explanation, option: int) -> list[Run]:
    """The whole passage, in order."""
    if len(explanation.example.passage) <= _SHOWN_WHOLE:
        return [Run(explanation.sentences, "open")]
    near = {n + step for n in explanation.options[option].evidence for step in (-1, 0, 1)}
    found = []
    for shown, group in groupby(
        explanation.sentences, lambda each: each.number in near or bool(each.status)
    ):
        run = list(group)
        hidden = "folded" if run[-1].end - run[0].start <= _KEPT_IN_FOLD else "omitted"
        found.append(Run(run, "open" if shown or len(run) == 1 else hidden))
    return found


def clip(text: str, limit: int) -> str:
    """On one line, in at most `limit` characters.

    >>> clip("a long\\nsentence", 9)
    'a long s…'
    """
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"
