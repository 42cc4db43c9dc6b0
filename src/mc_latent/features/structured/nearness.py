"""How near the question's words lie to each match, and to each sentence."""

from collections.abc import Callable

import numpy as np

from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.similarity import dep, overlap
from mc_latent.features.structured.matches import Matches, matches, shares
from mc_latent.features.terms import bigrams

Kernel = Callable[[Matches], np.ndarray]
"""[M, M] closeness of matches, from 1 down to 0. No token is close to itself."""


def _fading(found: Matches, words: float) -> np.ndarray:
    return np.exp(np.abs(found.word_offsets) / -words) * (found.word_offsets != 0)


@remembered
def by_phrase(found: Matches) -> np.ndarray:
    return _fading(found, 3)


@remembered
def by_words(found: Matches) -> np.ndarray:
    return _fading(found, 10)


def by_paragraph(found: Matches) -> np.ndarray:
    return _fading(found, 30)


@remembered
def by_path(found: Matches) -> np.ndarray:
    return np.exp((found.path_lengths - 1) * -0.36) * (found.path_lengths > 0)


def by_edge(found: Matches) -> np.ndarray:
    return found.path_lengths == 1


@remembered
def by_words_and_path(found: Matches) -> np.ndarray:
    return (by_words(found) + by_path(found)) / 2


@remembered
def near_terms(question: Question, kernel: Kernel) -> np.ndarray:
    """[M, U]: how close each match is to each term's closest match."""
    return matches(question).best(kernel(matches(question)))


@remembered
def near_question(question: Question, kernel: Kernel) -> np.ndarray:
    """[M]"""
    return near_terms(question, kernel) @ matches(question).question_weights


@remembered
def carried(question: Question, forwards: float, backwards: float) -> np.ndarray:
    """[U, S]: a term also counts in later and earlier sentences, times these factors a step."""
    strengths = matches(question).in_sentences
    steps = question.shortlist[:, None] - question.shortlist
    fade = np.where(steps > 0, forwards, backwards) ** np.abs(steps)
    return (strengths[:, None, :] * fade.astype(np.float32)).max(-1)


@remembered
def question_context(question: Question) -> np.ndarray:
    """[S]: how much of the question is in each sentence, or was mentioned close by."""
    return matches(question).question_weights @ carried(question, 0.6, 0.4)


@remembered
def attention(question: Question) -> np.ndarray:
    """[S], summing to 1: the sentences that the question is about."""
    found = matches(question)
    phrases = dep(question, "q").sentences[0] + overlap(question, "q", bigrams).sentences[0]
    fit = found.question_weights @ found.in_sentences + question_context(question)
    fit = fit + 0.12 * phrases[question.shortlist]
    return shares(np.exp(5 * (fit - fit.max())))
