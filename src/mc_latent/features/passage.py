"""A passage, indexed once for all the questions asked about it."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from mc_latent.features.terms import Items, Text, term_of
from mc_latent.text.document import Document
from mc_latent.text.protocols import Vectors

FAR = 8_192
"""The words or sentences from one source to the next: more than any window or nearness reaches."""
_MAX_DEPTH = 16
"""Bounds the memory for paths. Only run-on text has deeper trees."""
_WORD = re.compile(r"\w+(?:[.,]\d+)*")

Owner = TypeVar("Owner")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def remembered(
    compute: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Keep each result on the first argument, so that it is freed with that passage or question."""

    @wraps(compute)
    def recall(owner: Owner, /, *arguments: Any) -> Result:
        results, key = vars(owner).setdefault("_remembered", {}), (compute, arguments)
        if key not in results:
            results[key] = compute(owner, *arguments)  # type: ignore[call-arg]
        return results[key]

    return recall  # type: ignore[return-value]


def forget(owner: object) -> None:
    """Drop what is `remembered`. It points back at its owner, so would wait for the collector."""
    vars(owner).pop("_remembered", None)


class Passage(Text):
    """The story T, with the indexes that keep each question's cost linear in its length.

    With `within`, only the words of those sentences match anything.
    """

    def __init__(self, document: Document, vectors: Vectors, within: Sequence[int] = ()) -> None:
        super().__init__(document)
        self.sentences = np.array(within or range(len(document.sentences)), int)
        """The numbers of the sentences that can match."""
        self.vectors = vectors
        self.sentence_count = len(document.sentences)
        self.sentence_of = [
            number
            for number, sentence in enumerate(document.sentences)
            for _ in range(sentence.first, sentence.stop)
        ]
        self.sources = np.array([sentence.source for sentence in document.sentences], int)
        """Each sentence's source."""
        self.bounds = np.array([0, *self.seams, len(self.tokens)])
        """Where the sources' tokens start, and the last one's stop."""
        self.source_of = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        """For each token, which two of `bounds` it lies between."""
        if kept := set(within):
            self.scope = [token for token in self.scope if self.sentence_of[token] in kept]
            pairs = zip(self.terms, self.sentence_of, strict=True)
            self.terms = [term if number in kept else "" for term, number in pairs]

    def mentions(self) -> Iterator[tuple[str, int]]:
        """A sentence's root also mentions those words of its context that the sentence lacks."""
        yield from super().mentions()
        for sentence in map(self.document.sentences.__getitem__, self.sentences.tolist()):
            if sentence.context:
                tokens = range(sentence.first, sentence.stop)
                root = next(token for token in tokens if self.tokens[token].head < 0)
                implied = set(map(term_of, _WORD.findall(sentence.context)))
                own = self.terms[sentence.first : sentence.stop]
                yield from ((term, root) for term in sorted(implied.difference(own, [""])))

    def steps(self, later: Any, earlier: Any, across: int = FAR) -> np.ndarray:
        """How many sentences lie from one to another, by number; `across` between sources."""
        return np.where(self.sources[later] == self.sources[earlier], later - earlier, across)

    @cached_property
    def longest_source(self) -> int:
        """In sentences. Where a distance costs in proportion, sources are this far apart."""
        return int(np.bincount(self.sources).max())

    @cached_property
    def word_positions(self) -> np.ndarray:
        """[tokens]: the count of words so far, with sources `FAR` apart."""
        counts = np.cumsum([bool(term) for term in self.terms])
        return (counts + FAR * self.source_of).astype(np.float32)

    @cached_property
    def progress(self) -> np.ndarray:
        """[tokens]: how far into its source each token is, from 0 to below 1."""
        firsts, lengths = self.bounds[self.source_of], np.diff(self.bounds)[self.source_of]
        return (np.arange(len(self.tokens)) - firsts) / lengths

    def paths(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """[pairs, steps]: the dependency path between two tokens of a sentence.

        Each step is the dependent of an edge on the way, and -1 is padding.
        """
        one, other = self._ancestors[first], self._ancestors[second]
        return np.where(np.tile(one != other, 2), np.c_[one, other], -1)

    @cached_property
    def _ancestors(self) -> np.ndarray:
        """[tokens, depth]: the way from each token's root down to the token, padded with -1."""
        heads = np.array([*(token.head for token in self.tokens), -1])
        upwards = [np.arange(len(self.tokens))]
        while len(upwards) < _MAX_DEPTH and (above := heads[upwards[-1]]).max() >= 0:
            upwards.append(above)
        paths = np.stack(upwards, 1)
        steps_up = (paths >= 0).sum(1, keepdims=True) - 1 - np.arange(len(upwards))
        return np.where(steps_up >= 0, np.take_along_axis(paths, steps_up.clip(0), 1), -1)

    @remembered
    def places(self, items: Items) -> dict[Hashable, list[int]]:
        """The tokens at which each item occurs."""
        places = defaultdict(list)
        for item, token in items(self):
            places[item].append(token)
        return dict(places)

    @cached_property
    def word_vectors(self) -> np.ndarray:
        """[tokens, dimensions]"""
        return embed(self, self.vectors)

    @cached_property
    def sentence_vectors(self) -> np.ndarray:
        firsts = [sentence.first for sentence in self.document.sentences]
        return np.add.reduceat(self.word_vectors, firsts)


def embed(text: Text, vectors: Vectors) -> np.ndarray:
    """A row per token; function words and punctuation, which would drown the rest, get zeros."""
    words = text.content_words
    found = vectors.lookup([text.spellings[index] for index in words])
    rows = np.zeros((len(text.tokens), found.shape[1]), np.float32)
    rows[words] = found
    return rows
