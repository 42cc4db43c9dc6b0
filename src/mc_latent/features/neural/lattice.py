"""The words of q∘a that are aligned, and the passage tokens that each may choose among."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from mc_latent.features.language_model.pretrained import Pretrained
from mc_latent.features.neural.comparison import Matching, Places
from mc_latent.features.neural.encoder import Encoder, Phrase
from mc_latent.features.neural.guide import guide_interest
from mc_latent.features.padding import pad
from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.structured.matches import ABOUT_THE_QUESTION, sum_to_one
from mc_latent.features.terms import Text
from mc_latent.text.document import Token
from mc_latent.text.focus import question_focus
from mc_latent.text.hypothesis import Hypothesis

SENTENCES = 6
"""A word may go to its best token in each of this many sentences, the most promising for q∘a.
So even a word that the passage lacks can stand between two others and tie them together."""
FURTHER_TOKENS = 4
"""It may also go to this many of its best other tokens, wherever they are."""

_ASKING_WEIGHT = 0.4
_UNTELLING = 0.1
"""What an option's word counts for, when the question has it too, or every option does."""
_TIE_BREAK = 0.15
"""What promising surroundings add to a token's match, when candidates are chosen."""
_NEARBY_WORDS = 8
_GUIDE_WEIGHT = 2.0


class Lattice:
    """The M words of all hypotheses in one row, each with K states. `arranged` splits the row."""

    def __init__(self, question: Question, encoder: Encoder, guide: Pretrained | None) -> None:
        self.question = question
        self._interest = guide_interest(question, guide) if guide else 0.0
        self.focus = question_focus(question.text.document)
        self.places = places = Places(question, encoder)
        texts = question.hypotheses
        self.asking_states, *self.states = encoder.states(
            [Phrase.whole(text) for text in (question.text, *texts)]
        )
        self.asked_words = question.text.content_words or [0]
        self.asked = Matching(places, [question.text], [self.asking_states], [self.asked_words])
        self.by_option = list(map(_aligned_words, texts, question.statements))
        self.matched = Matching(places, texts, self.states, self.by_option)
        counts = list(map(len, self.by_option))
        self.option = np.repeat(np.arange(len(texts)), counts)
        self.word = np.concatenate(self.by_option)
        """[M]: each word's token in its hypothesis."""
        self.rows = pad(np.split(np.arange(len(self.word)), np.cumsum(counts)[:-1]), -1)
        """[O, N]: each hypothesis's words, as positions in the row."""
        self._pairs = list(zip(self.option.tolist(), self.word.tolist(), strict=True))
        self.origins = [question.statements[o].origins[word] for o, word in self._pairs]
        self.of_option = np.array([bool(each and each[0] == "option") for each in self.origins])
        self.place = self._choose()
        """[M, K]: each state's position among the places."""
        self.token, self.slot = places.tokens[self.place], places.slots[self.place]

    def arranged(self, values: np.ndarray) -> np.ndarray:
        """[M, ...] as [O, N, ...]. Padding repeats the last word."""
        return values[self.rows]

    def each_word(self, read: Callable[[Text], Any]) -> np.ndarray:
        """[M], from a function that gives a value for each token of a hypothesis."""
        values = list(map(read, self.question.hypotheses))
        return np.array([values[option][word] for option, word in self._pairs])

    def at_states(self, values: np.ndarray) -> np.ndarray:
        """[M, T] as [M, K]."""
        return values[np.arange(len(values))[:, None], self.place]

    @cached_property
    def tokens(self) -> list[Token]:
        return [self.question.hypotheses[option].tokens[word] for option, word in self._pairs]

    @cached_property
    def option_terms(self) -> list[set[str]]:
        return [{text.terms[w] for w in text.content_words} for text in self.question.options]

    @cached_property
    def repeats_question(self) -> np.ndarray:
        return self.of_option & [term in self.asked.terms for term in self.matched.terms]

    @cached_property
    def holders(self) -> np.ndarray:
        """[M]: how many options have the word; 0 for a word of the question."""
        counts = [sum(term in each for each in self.option_terms) for term in self.matched.terms]
        return self.of_option * np.maximum(counts, 1)

    @cached_property
    def question_weights(self) -> np.ndarray:
        """For each of `asked`, summing to 1."""
        topical = [_ASKING_WEIGHT if each in ABOUT_THE_QUESTION else 1 for each in self.asked.terms]
        return sum_to_one(self.asked.rarity * topical)

    @cached_property
    def option_weights(self) -> np.ndarray:
        """[O, M]: how much each word tells its option from the others. Each row sums to 1."""
        count = len(self.rows)
        untelling = self.repeats_question * 1 + (self.holders == count)
        telling = self.matched.rarity * _UNTELLING**untelling / np.sqrt(self.holders.clip(1))
        return sum_to_one((self.option == np.arange(count)[:, None]) * self.of_option * telling)

    @cached_property
    def question_cosines(self) -> np.ndarray:
        """[S]: each sentence against the whole question."""
        return (self.places.sentence_states @ self.asking_states.whole).numpy()

    @cached_property
    def question_context(self) -> np.ndarray:
        """[S]: how much of the question is in each sentence, or was mentioned close by."""
        return self.question_weights @ self.places.spread(self.asked.in_sentences, 0.6, 0.4)

    def _promise(self) -> np.ndarray:
        """[O, S]. It only picks candidates: no score reads it."""
        found, context = self.matched.in_sentences, self.question_context
        option = self.option_weights @ found
        around = self.option_weights @ self.places.spread(found, 0.5, 0.5)
        question = self.question_weights @ self.asked.in_sentences + self.question_cosines
        matched = question + context + (option + around) / 2 + 2 * context * option
        return matched + _GUIDE_WEIGHT * self._interest

    def _company(self) -> np.ndarray:
        """[O, T], from 0 to 1: how much of the hypothesis is matched near each token."""
        found = self.arranged(self.matched.strength**2 * self.matched.rarity[:, None])
        found = (found * (self.rows >= 0)[..., None]).max(1)
        reach = 3 * _NEARBY_WORDS
        steps = np.abs(np.arange(-reach, reach + 1))
        kernel = np.exp(steps / -_NEARBY_WORDS) * (steps > 0) / 4
        tokens = self.places.tokens
        at = np.arange(len(tokens)) + reach * self.places.passage.source_of[tokens]
        near = [np.convolve(np.bincount(at, row), kernel)[at + reach] for row in found]
        return np.array(near).clip(0, 1)

    def _choose(self) -> np.ndarray:
        places, promise = self.places, self._promise()[self.option]
        merit = self.matched.strength + _TIE_BREAK * self._company()[self.option]
        is_best = merit == places.best_in_sentences(merit)[:, places.slots]
        first_best = -places.best_in_sentences(np.where(is_best, -np.arange(merit.shape[1]), -1e9))
        sentences = np.argsort(-promise, kind="stable")[:, :SENTENCES]
        chosen = np.take_along_axis(first_best.astype(int), sentences, 1)
        merit += _TIE_BREAK * promise[:, places.slots]
        np.put_along_axis(merit, chosen, -np.inf, 1)
        count = min(FURTHER_TOKENS, merit.shape[1] - chosen.shape[1])
        further = np.argpartition(-merit, count)[:, :count]
        return np.sort(np.c_[chosen, further])


@remembered
def lattice(question: Question, encoder: Encoder, guide: Pretrained | None) -> Lattice:
    return Lattice(question, encoder, guide)


def _aligned_words(text: Text, statement: Hypothesis) -> list[int]:
    """The content words; and all the option's words, if it has only such as "he did"."""
    own = [w for w in text.words if (origin := statement.origins[w]) and origin[0] == "option"]
    content = set(text.content_words)
    return sorted(content.union(own) if content.isdisjoint(own) else content) or [0]
