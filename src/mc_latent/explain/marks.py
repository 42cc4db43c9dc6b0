"""The passage, cut into pieces to highlight, and folded where it is long."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import regex

from mc_latent.explain.facts import Sentence, Support
from mc_latent.explain.findings import Findings

_SHOWN_WHOLE = 1_500
"""Characters. A longer passage opens only the sentences that matter."""
_GRAPHEME = regex.compile(r"\X")


class Piece(NamedTuple):
    """A stretch of a sentence, and how it is marked."""

    text: str
    matched: bool = False
    referent: str = ""
    gold: bool = False


class Run(NamedTuple):
    """Consecutive sentences, which may be folded until asked for."""

    sentences: list[Sentence]
    folded: bool


def matches(supports: Iterable[Support]) -> set[tuple[int, int]]:
    """The offsets of the passage words that the alignments use."""
    return {word.match for support in supports for word in support.words if word.match}


def graphemes(text: str) -> list[str]:
    """What a reader takes for characters. A joined emoji is one, though a parser may split it."""
    return list(text) if text.isascii() else _GRAPHEME.findall(text)


def whole(why: Findings, sentence: Sentence, span: tuple[int, int]) -> tuple[int, int]:
    """The part of a span that lies in the sentence, widened so as to split no grapheme."""
    start, end = max(span[0], sentence.start), min(span[1], sentence.end)
    text = why.sentence_text(sentence.number)
    if text.isascii():
        return start, end
    edges = list(accumulate(map(len, graphemes(text)), initial=sentence.start))
    return edges[bisect_right(edges, start) - 1], edges[bisect_left(edges, end)]


def pieces(why: Findings, sentence: Sentence, matched: Collection[tuple[int, int]]) -> list[Piece]:
    """Their texts join to give the sentence."""

    def within(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        near = (span for span in spans if span[0] < sentence.end and sentence.start < span[1])
        return [whole(why, sentence, span) for span in near]

    first, stop = (
        bisect_left(why.pronouns, offset, key=lambda pronoun: pronoun.start)
        for offset in (sentence.start, sentence.end)
    )
    pronouns = why.pronouns[first:stop]
    referents = {each.end: each.referent for each in pronouns}
    words, gold = within(matched), within(why.example.evidence)
    spans = [*words, *gold, *((each.start, each.end) for each in pronouns)]
    cuts = sorted({sentence.start, sentence.end}.union(*spans))
    return [
        Piece(
            why.example.passage[start:end],
            any(left <= start < right for left, right in words),
            referents.get(end, ""),
            any(left <= start < right for left, right in gold),
        )
        for start, end in pairwise(cuts)
    ]


def runs(why: Findings, open_edited: bool = True) -> list[Run]:
    """The whole passage, in order, once for all options.

    The widget leaves an edited sentence in its fold, so that it stays under the pointer.
    """
    if len(why.example.passage) <= _SHOWN_WHOLE:
        return [Run(why.sentences, folded=False)]
    wanted = {n + step for n in why.options[why.index].evidence for step in (-1, 0, 1)}
    wanted.update(why.gold, *(option.evidence for option in why.options))
    wanted.update(why.read if why.read_in_part else ())
    wanted.update(each.number for each in why.sentences if open_edited and each.status)
    groups = groupby(why.sentences, lambda each: each.number in wanted)
    found = ((shown, list(group)) for shown, group in groups)
    return [Run(run, folded=not shown and len(run) > 1) for shown, run in found]


def sentence_list(numbers: Collection[int]) -> str:
    """
    >>> sentence_list([7, 2, 3, 4]), sentence_list([5])
    ('sentences 2–4, 7', 'sentence 5')
    """
    groups = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    stretches = ([number for _, number in group] for _, group in groups)
    listed = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in stretches)
    return f"sentence{'s' if len(numbers) > 1 else ''} {listed}"


def clip(text: str, limit: int) -> str:
    """On one line, in at most `limit` characters.

    >>> clip("a long\\nsentence", 9)
    'a long s…'
    """
    shown = graphemes(" ".join(text.split()))
    return "".join(shown) if len(shown) <= limit else "".join(shown[: limit - 1]).rstrip() + "…"
