"""How well each word of a question and its hypotheses matches each token of the passage."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from mc_latent.features.neural.encoder import Encoder, Phrase, States
from mc_latent.features.passage import Passage, remembered
from mc_latent.features.question import MAX_SENTENCES, Question
from mc_latent.features.terms import Text, unigrams

# The constants of this package are round values, chosen with the features on MC500 train+dev.
_UNRELATED, _IDENTICAL = 0.15, 0.85
"""The mean cosines at which a match starts, and at which it is full."""
_SAME_TERM = 0.75
"""The least that a token with the word's own term matches it."""
_OTHER_TERM = 0.85
"""The most that any other token does."""
_FUNCTION_WORD = 0.5
"""What a match with a function word counts for."""
_LEAST_RARITY = 0.05


class Places:
    """The T tokens of a question's S shortlisted sentences, with their states."""

    def __init__(self, question: Question, encoder: Encoder) -> None:
        self.passage = passage = question.passage
        self.shortlist, self.spread = question.shortlist, question.spread
        sentences = [passage.document.sentences[number] for number in self.shortlist]
        self.lengths = np.array([each.stop - each.first for each in sentences])
        self.firsts = self.lengths.cumsum() - self.lengths
        self.tokens = np.concatenate([np.arange(each.first, each.stop) for each in sentences])
        self.slots = np.repeat(np.arange(len(sentences)), self.lengths)
        """[T]: each token's position in the shortlist."""
        # Batches sway the rounding, so a long passage's sentences are encoded one by one: an answer
        # must not depend on the questions asked before it.
        size = MAX_SENTENCES if len(sentences) == passage.sentence_count else 1
        states = [_block(passage, encoder, size, n // size)[n % size] for n in self.shortlist]
        self.word_states = torch.cat([each.words for each in states], 1).float()
        self.sentence_states = torch.stack([each.whole for each in states])

    def best_in_sentences(self, values: np.ndarray) -> np.ndarray:
        """[..., T] as [..., S]."""
        return np.maximum.reduceat(values, self.firsts, -1)

    def holding(self, terms: Sequence[str]) -> np.ndarray:
        """[terms, T]: where each term occurs."""
        held = np.zeros((len(terms), len(self.passage.tokens)), bool)
        for row, term in zip(held, terms, strict=True):
            row[self.passage.places(unigrams).get(term, [])] = True
        return held[:, self.tokens]


class Matching:
    """M words, taken from several texts, against the T places."""

    def __init__(
        self,
        places: Places,
        texts: Sequence[Text],
        states: Sequence[States],
        words: Sequence[Sequence[int]],
    ) -> None:
        self.places = places
        self.terms = [text.terms[w] for text, own in zip(texts, words, strict=True) for w in own]
        chosen = torch.cat([s.words[:, list(own)] for s, own in zip(states, words, strict=True)], 1)
        self.cosines = (chosen @ places.word_states.mT).numpy()
        """[DEPTHS, M, T]"""
        self.sentence_cosines = (chosen[-1] @ places.sentence_states.T).numpy()
        """[M, S]"""
        self.exact = places.holding(self.terms)
        """[M, T]"""
        soft = ((self.cosines.mean(0) - _UNRELATED) / (_IDENTICAL - _UNRELATED)).clip(0, 1)
        strength = np.where(self.exact, _SAME_TERM + (1 - _SAME_TERM) * soft, _OTHER_TERM * soft)
        self.strength = strength * _matchable(places.passage)[places.tokens]
        """[M, T], from 0 to 1."""

    @cached_property
    def in_sentences(self) -> np.ndarray:
        """[M, S]: the best strength, squared so that weak matches hardly count."""
        return self.places.best_in_sentences(self.strength) ** 2

    @cached_property
    def rarity(self) -> np.ndarray:
        """[M]: inverse sentence frequency, from about 1 down to 0."""
        holders = self.places.best_in_sentences(self.exact).sum(1).clip(1)
        sentences = len(self.places.shortlist) + 1
        return np.log(sentences / (holders + 0.5)) / np.log(sentences) + _LEAST_RARITY


@remembered
def _block(passage: Passage, encoder: Encoder, size: int, number: int) -> list[States]:
    sentences = passage.document.sentences[number * size : (number + 1) * size]
    states = encoder.states([Phrase(passage, each.first, each.stop) for each in sentences])
    return [States(each.words.half(), each.whole) for each in states]


@remembered
def _matchable(passage: Passage) -> np.ndarray:
    worth = np.zeros(len(passage.tokens), np.float32)
    worth[passage.words] = _FUNCTION_WORD
    worth[passage.content_words] = 1
    return worth
