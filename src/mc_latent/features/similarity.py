"""The paper's operators lex, dep and cos, against sentences, unions of sentences and windows."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from math import prod

import numpy as np

from mc_latent.features.passage import FAR, Passage, embed, remembered
from mc_latent.features.question import Question, TextKind
from mc_latent.features.terms import Items, Text, bigrams, edge_bigrams, edges, trigrams, unigrams

WINDOW_SIZES = np.arange(2, 31)
"""Those of Smith et al. 2015."""
_TINY = 1e-9
_EXTENTS: dict[Items, int] = {bigrams: 2, trigrams: 3}


class Overlap:
    """How many distinct items a span shares with parts of the passage."""

    def __init__(self, question: Question, span: TextKind, kinds: tuple[Items, ...]) -> None:
        self._question = question
        self._texts = question.texts(span)
        passage = question.passage
        columns: dict[tuple[Items, Hashable], int] = {}
        self._places: list[list[int]] = []
        self._extents: list[int] = []
        options, wanted = [], []
        for kind in kinds:
            places = passage.places(kind)
            for option, text in enumerate(self._texts):
                for item, _ in kind(text):
                    if item in places:
                        column = columns.setdefault((kind, item), len(columns))
                        if column == len(self._places):
                            self._places.append(places[item])
                            self._extents.append(_EXTENTS.get(kind, 1))
                        options.append(option)
                        wanted.append(column)
        self.wanted = np.zeros((len(self._texts), len(columns)), np.float32)
        """[options, items]"""
        self.wanted[options, wanted] = 1
        self.present = np.zeros((len(columns), passage.sentence_count), np.float32)
        """[items, sentences of the passage]"""
        self.present[
            [column for column, tokens in enumerate(self._places) for _ in tokens],
            [passage.sentence_of[token] for tokens in self._places for token in tokens],
        ] = 1

    @cached_property
    def sentences(self) -> np.ndarray:
        """[options, sentences of the passage]"""
        return self.wanted @ self.present

    @cached_property
    def unions(self) -> np.ndarray:
        """[options, shortlist, shortlist]: each sentence's count, less what both hold."""
        present = self.present[:, self._question.shortlist]
        alone = self.sentences[:, self._question.shortlist]
        shared = (present.T * self.wanted[:, None, :]) @ present
        return alone[:, :, None] + alone[:, None, :] - shared

    def adjacent(self) -> np.ndarray:
        """[options, sentences of the passage]: each sentence joined with the next."""
        joined = self.present.copy()
        joined[:, :-1] += self.present[:, 1:] * (np.diff(self._question.passage.sources) == 0)
        return self.wanted @ np.minimum(joined, 1)

    def tuples(self, slots: np.ndarray) -> np.ndarray:
        """[options, tuples], for the unions given as [members, tuples] shortlist positions."""
        return self.wanted @ self.present[:, self._question.shortlist[slots]].max(1, initial=0)

    @cached_property
    def _starts(self) -> list[list[int]]:
        positions = _positions(self._question.passage)
        return [[positions[token] for token in tokens] for tokens in self._places]

    def window_sum(self) -> np.ndarray:
        """[options]: the counts of all windows as long as the span, added up."""
        length = _positions(self._question.passage)[-1]
        sizes = _own_sizes(self._texts, self._question.passage)
        windows_with = {
            size: [
                _windows_holding(starts, extent, size, length)
                for starts, extent in zip(self._starts, self._extents, strict=True)
            ]
            for size in set(sizes)
        }
        return (self.wanted * np.array([windows_with[size] for size in sizes])).sum(1)

    def best_windows(self, sizes: np.ndarray | None = None) -> np.ndarray:
        """[options]: the best count for each size, added up; by default for the span's own."""
        if not self._places:
            return np.zeros(len(self._texts))
        own = np.array(_own_sizes(self._texts, self._question.passage))
        widths = own[:, None, None] if sizes is None else sizes[:, None]
        columns, starts, previous = np.array(
            [
                (column, start, before)
                for column, places in enumerate(self._starts)
                for before, start in pairwise([-1, *sorted(set(places))])
            ]
        ).T
        # Some best window opens at an occurrence. Each occurrence counts for a run of openings:
        # those after its item's previous one, and near enough for the window to hold it whole.
        openings = np.unique(starts)
        earliest = np.maximum(previous + 1, starts + np.array(self._extents)[columns] - widths)
        stop = np.searchsorted(openings, starts, "right")
        first = np.minimum(np.searchsorted(openings, earliest), stop)
        shape = (len(self._texts), widths.shape[-2], len(openings) + 1)
        rows = np.arange(0, prod(shape), shape[-1]).reshape(*shape[:-1], 1)
        wanted = np.broadcast_to(self.wanted[:, None, columns], (*shape[:-1], len(columns))).ravel()
        enter, leave = (np.bincount((rows + i).ravel(), wanted, prod(shape)) for i in (first, stop))
        return (enter - leave).reshape(shape).cumsum(-1).max(-1).sum(-1)


@remembered
def _positions(passage: Passage) -> list[int]:
    """Of each token, then the end. Several sources each have empty space on both sides."""
    gaps = np.append(passage.source_of + 1, len(passage.bounds)) * FAR * bool(passage.seams)
    return (np.arange(len(gaps)) + gaps).tolist()


def _own_sizes(texts: Sequence[Text], passage: Passage) -> list[int]:
    return [min(max(len(text.tokens), 1), len(passage.tokens)) for text in texts]


def _windows_holding(starts: list[int], extent: int, size: int, length: int) -> int:
    """How many windows of `size` tokens hold a whole occurrence of an n-gram."""
    count = uncounted = 0
    for start in sorted(starts):
        first, last = max(start + extent - size, uncounted), min(start, length - size)
        if first <= last:
            count, uncounted = count + last - first + 1, last + 1
    return count


class Cosine:
    """The cosine between a span's summed word vectors and those of parts of the passage."""

    def __init__(self, question: Question, span: TextKind) -> None:
        self._question = question
        self._texts = question.texts(span)
        vectors = question.passage.vectors
        self._spans = unit(np.stack([embed(text, vectors).sum(0) for text in self._texts]))

    @cached_property
    def sentences(self) -> np.ndarray:
        """[options, sentences of the passage]"""
        return self._spans @ _sentence_directions(self._question.passage).T

    @cached_property
    def unions(self) -> np.ndarray:
        """[options, shortlist, shortlist], with each union's length from the Gram matrix."""
        sentences = self._question.passage.sentence_vectors[self._question.shortlist]
        dots, gram = self._spans @ sentences.T, sentences @ sentences.T
        squares = gram.diagonal()
        lengths = np.sqrt(np.maximum(squares[:, None] + squares + 2 * gram, _TINY))
        return (dots[:, :, None] + dots[:, None, :]) / lengths

    def window_sum(self) -> np.ndarray:
        """[options]: the cosines with all windows as long as the span, added up."""
        passage = self._question.passage
        sizes = _own_sizes(self._texts, passage)
        return (self._spans * [_window_directions(passage, size) for size in sizes]).sum(1)

    def best_windows(self, sizes: np.ndarray | None = None) -> np.ndarray:
        """[options]: the best cosine for each size, added up; by default for the span's own."""
        passage = self._question.passage
        dots = self._spans @ _prefix_sums(passage).T

        def best(size: int) -> np.ndarray:
            starts, stops = _window_bounds(passage, size)
            return ((dots[:, stops] - dots[:, starts]) / _window_lengths(passage, size)).max(1)

        if sizes is None:
            own = _own_sizes(self._texts, passage)
            return np.array([best(size)[option] for option, size in enumerate(own)])
        return np.sum([best(size) for size in sizes.clip(max=len(passage.tokens)).tolist()], 0)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length one; zero rows stay zero."""
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + _TINY)[:, None]


@remembered
def _sentence_directions(passage: Passage) -> np.ndarray:
    return unit(passage.sentence_vectors)


@remembered
def _prefix_sums(passage: Passage) -> np.ndarray:
    sums = np.zeros((len(passage.tokens) + 1, passage.word_vectors.shape[1]))
    np.cumsum(passage.word_vectors, axis=0, dtype=np.float64, out=sums[1:])
    return sums


@remembered
def _window_bounds(passage: Passage, size: int) -> tuple[np.ndarray | slice, np.ndarray | slice]:
    """Windows stay inside a source. One that is shorter than `size` is a single window."""
    if not passage.seams:
        return slice(-size), slice(size, None)
    starts, ends = np.arange(len(passage.tokens)), passage.bounds[passage.source_of + 1]
    kept = (starts + size <= ends) | (passage.progress == 0)
    return starts[kept], np.minimum(starts + size, ends)[kept]


def _windows(passage: Passage, size: int) -> np.ndarray:
    sums, (starts, stops) = _prefix_sums(passage), _window_bounds(passage, size)
    return sums[stops] - sums[starts]


@remembered
def _window_lengths(passage: Passage, size: int) -> np.ndarray:
    windows = _windows(passage, size)
    return np.sqrt(np.einsum("ij,ij->i", windows, windows) + _TINY)


@remembered
def _window_directions(passage: Passage, size: int) -> np.ndarray:
    """The sum of all windows' unit vectors: one dot product with it adds up all their cosines."""
    return (1 / _window_lengths(passage, size)) @ _windows(passage, size)


@remembered
def overlap(question: Question, span: TextKind, *kinds: Items) -> Overlap:
    return Overlap(question, span, kinds)


def lex(question: Question, span: TextKind) -> Overlap:
    """Shared unigrams, bigrams and trigrams."""
    return overlap(question, span, unigrams, bigrams, trigrams)


def dep(question: Question, span: TextKind) -> Overlap:
    """Shared dependency edges, and shared pairs of connected edges."""
    return overlap(question, span, edges, edge_bigrams)


@remembered
def cos(question: Question, span: TextKind) -> Cosine:
    return Cosine(question, span)
