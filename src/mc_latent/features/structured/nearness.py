"""How near the question's words lie to each match, and to each sentence."""

from collections.abc import Callable

import numpy as np

from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.similarity import dep, overlap
from mc_latent.features.structured.matches import Matches, find_matches, sum_to_one
from mc_latent.features.terms import bigrams

Kernel = Callable[[Matches], np.ndarray]
"""[M, M] closeness of matches, from 1 down to 0. No token is close to itself."""

_PHRASE_WORDS, _SENTENCE_WORDS, _PARAGRAPH_WORDS = 3, 10, 30
"""The distances at which closeness has fallen to 1/e."""
_FADE_PER_EDGE = 0.36
"""Each edge of a dependency path after the first keeps exp(-0.36), or 70%, of the closeness."""
_CONTEXT_FORWARDS, _CONTEXT_BACKWARDS = 0.6, 0.4
"""What a mention keeps in the next sentence, which tends to go on about it, and the one before."""
_PHRASE_WEIGHT = 0.12
"""A shared bigram or edge, where all the question's words together count 1."""
_ATTENTION_SHARPNESS = 5


def _fading(matches: Matches, words: float) -> np.ndarray:
    return np.exp(np.abs(matches.word_offsets) / -words) * (matches.word_offsets != 0)


@remembered
def by_phrase(matches: Matches) -> np.ndarray:
    return _fading(matches, _PHRASE_WORDS)


@remembered
def by_words(matches: Matches) -> np.ndarray:
    return _fading(matches, _SENTENCE_WORDS)


def by_paragraph(matches: Matches) -> np.ndarray:
    return _fading(matches, _PARAGRAPH_WORDS)


@remembered
def by_path(matches: Matches) -> np.ndarray:
    return np.exp((matches.path_lengths - 1) * -_FADE_PER_EDGE) * (matches.path_lengths > 0)


def by_edge(matches: Matches) -> np.ndarray:
    return matches.path_lengths == 1


@remembered
def by_words_and_path(matches: Matches) -> np.ndarray:
    return (by_words(matches) + by_path(matches)) / 2


@remembered
def near_terms(question: Question, kernel: Kernel) -> np.ndarray:
    """[M, U]: how close each match is to each term's closest match."""
    return find_matches(question).best(kernel(find_matches(question)))


@remembered
def near_question(question: Question, kernel: Kernel) -> np.ndarray:
    """[M]: how close each match is to the question's words, on average."""
    return near_terms(question, kernel) @ find_matches(question).question_weights


@remembered
def spread_over_sentences(question: Question, forwards: float, backwards: float) -> np.ndarray:
    """[U, S]: a term also counts in later and earlier sentences, times these factors a step."""
    return question.spread(find_matches(question).in_sentences, forwards, backwards)


@remembered
def question_context(question: Question) -> np.ndarray:
    """[S]: how much of the question is in each sentence, or was mentioned close by."""
    spread = spread_over_sentences(question, _CONTEXT_FORWARDS, _CONTEXT_BACKWARDS)
    return find_matches(question).question_weights @ spread


@remembered
def attention(question: Question) -> np.ndarray:
    """[S], summing to 1: the sentences that the question is about."""
    matches = find_matches(question)
    phrases = dep(question, "q").sentences[0] + overlap(question, "q", bigrams).sentences[0]
    fit = matches.question_weights @ matches.in_sentences + question_context(question)
    fit = fit + _PHRASE_WEIGHT * phrases[question.shortlist]
    return sum_to_one(np.exp(_ATTENTION_SHARPNESS * (fit - fit.max())))
