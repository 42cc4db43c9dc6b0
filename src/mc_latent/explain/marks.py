"""A passage, cut into pieces to highlight."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from mc_latent.explain.facts import Offsets, Pronoun, Sentence
from mc_latent.explain.formatting import graphemes


class Piece(NamedTuple):
    """A stretch of a sentence, and how it is marked."""

    text: str
    matched: bool = False
    referent: str = ""
    gold: bool = False


@dataclass(frozen=True)
class MarkedText:
    """The text that words are aligned to. Its sentences go by their number."""

    text: str
    sentences: Sequence[Sentence]
    pronouns: Sequence[Pronoun] = ()
    gold: Sequence[Offsets] = ()

    def sentence(self, number: int) -> str:
        sentence = self.sentences[number - 1]
        return self.text[sentence.start : sentence.end]

    def whole(self, number: int, span: Offsets) -> Offsets:
        """The part of a span that lies in the sentence, widened so as to split no grapheme."""
        sentence, text = self.sentences[number - 1], self.sentence(number)
        start, end = max(span[0], sentence.start), min(span[1], sentence.end)
        if text.isascii():
            return start, end
        edges = list(accumulate(map(len, graphemes(text)), initial=sentence.start))
        return edges[bisect_right(edges, start) - 1], edges[bisect_left(edges, end)]

    def pieces(self, number: int, matched: Collection[Offsets] = ()) -> list[Piece]:
        """Their texts join to give the sentence."""
        sentence = self.sentences[number - 1]

        def within(spans: Iterable[Offsets]) -> list[Offsets]:
            near = (span for span in spans if span[0] < sentence.end and sentence.start < span[1])
            return [self.whole(number, span) for span in near]

        first, stop = (
            bisect_left(self.pronouns, offset, key=lambda pronoun: pronoun.start)
            for offset in (sentence.start, sentence.end)
        )
        pronouns = self.pronouns[first:stop]
        referents = {each.end: each.referent for each in pronouns}
        words, gold = within(matched), within(self.gold)
        spans = [*words, *gold, *((each.start, each.end) for each in pronouns)]
        cuts = sorted({sentence.start, sentence.end}.union(*spans))
        return [
            Piece(
                self.text[start:end],
                any(left <= start < right for left, right in words),
                referents.get(end, ""),
                any(left <= start < right for left, right in gold),
            )
            for start, end in pairwise(cuts)
        ]
