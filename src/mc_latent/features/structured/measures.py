"""How near the words of an option and of the question lie in the passage, and where."""

from collections.abc import Callable

import numpy as np

from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.similarity import dep, overlap
from mc_latent.features.structured.matches import TermMatches, find_matches, sum_to_one
from mc_latent.features.table import Feature, Table
from mc_latent.features.terms import Items, bigrams

Kernel = Callable[[TermMatches], np.ndarray]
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


def _fading(matches: TermMatches, words: float) -> np.ndarray:
    return np.exp(np.abs(matches.word_offsets) / -words) * (matches.word_offsets != 0)


@remembered
def by_phrase(matches: TermMatches) -> np.ndarray:
    return _fading(matches, _PHRASE_WORDS)


@remembered
def by_words(matches: TermMatches) -> np.ndarray:
    return _fading(matches, _SENTENCE_WORDS)


def by_paragraph(matches: TermMatches) -> np.ndarray:
    return _fading(matches, _PARAGRAPH_WORDS)


@remembered
def by_path(matches: TermMatches) -> np.ndarray:
    return np.exp((matches.path_lengths - 1) * -_FADE_PER_EDGE) * (matches.path_lengths > 0)


def by_edge(matches: TermMatches) -> np.ndarray:
    return matches.path_lengths == 1


@remembered
def by_words_and_path(matches: TermMatches) -> np.ndarray:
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


_TELLING_WORD = 0.2
"""A word that the question or every option has too weighs less than this."""
_OWN_WORD = 0.4
"""A word that only a few of the options have weighs more than this."""
_AROUND, _TO_ONE_SIDE = 0.5, 0.7
"""What an option's word keeps for each sentence that it lies from the question's."""
_LEAST_NEARNESS = 0.05  # So that one absent word does not zero a geometric mean.
_REPEAT_GAIN = 4  # Lifts squared nearness, which is small, to where the logarithm bends.
_RIVALRY = 3  # The power by which a closer option takes more of a question word.
_UNCLAIMED = 0.01  # A question word that is far from every option goes to none.


def word_average(question: Question, per_term: np.ndarray) -> np.ndarray:
    return sum_to_one(find_matches(question).distinctive) @ per_term


def any_word_found(question: Question) -> np.ndarray:
    matches = find_matches(question)
    return matches.distinctive @ (matches.count > 0) > _TELLING_WORD


def words_missing(question: Question) -> np.ndarray:
    matches = find_matches(question)
    return np.log1p(matches.distinctive @ (1 - matches.best()))


def repeats_question(question: Question) -> np.ndarray:
    matches = find_matches(question)
    return sum_to_one(matches.in_options) @ matches.in_question


def in_one_sentence(kind: Items, question: Question) -> np.ndarray:
    return np.log1p(overlap(question, "a", kind).sentences.max(1))


def in_two_sentences(kind: Items, question: Question) -> np.ndarray:
    return np.log1p(overlap(question, "q∘a", kind).adjacent().max(1))


@remembered
def option_cover(question: Question) -> np.ndarray:
    """[O, S]: how much of each option each sentence holds."""
    matches = find_matches(question)
    return matches.option_weights @ matches.in_sentences


def around_context(question: Question) -> np.ndarray:
    return (question_context(question) * _option_context(question, _AROUND, _AROUND)).max(1)


def at_or_before(question: Question) -> np.ndarray:
    return _option_context(question, _TO_ONE_SIDE, 0.0) @ attention(question)


def at_or_after(question: Question) -> np.ndarray:
    return _option_context(question, 0.0, _TO_ONE_SIDE) @ attention(question)


def _option_context(question: Question, forwards: float, backwards: float) -> np.ndarray:
    spread = spread_over_sentences(question, forwards, backwards)
    return find_matches(question).option_weights @ spread


def near(kernel: Kernel, question: Question) -> np.ndarray:
    return _at_best_match(question, near_question(question, kernel))


def near_part_of_speech(part_of_speech: str, question: Question) -> np.ndarray:
    matches = find_matches(question)
    weights = sum_to_one(matches.has(question.text, part_of_speech) * matches.rarity)
    return _at_best_match(question, near_terms(question, by_path) @ weights)


def near_all(question: Question) -> np.ndarray:
    logs = np.log(near_terms(question, by_words_and_path) + _LEAST_NEARNESS)
    return _at_best_match(question, np.exp(logs @ find_matches(question).question_weights))


def _at_best_match(question: Question, per_match: np.ndarray) -> np.ndarray:
    matches = find_matches(question)
    return matches.option_weights @ matches.best(per_match)


def near_repeatedly(question: Question) -> np.ndarray:
    matches = find_matches(question)
    each = matches.strength * near_question(question, by_words_and_path) ** 2
    return matches.option_weights @ np.log1p(_REPEAT_GAIN * np.add.reduceat(each, matches.starts))


def farthest_word(question: Question) -> np.ndarray:
    matches = find_matches(question)
    own = matches.distinctive > _OWN_WORD
    nearness = matches.best(near_question(question, by_words_and_path))
    return np.where(own, nearness, 1).min(1) * own.any(1)


def closeness_to_question(question: Question) -> np.ndarray:
    return np.matmul(*_closeness_and_stake(question))


@remembered
def share_of_question(question: Question) -> np.ndarray:
    """Options compete for each occurrence of a question word; the closest takes most of it."""
    closeness, stake = _closeness_and_stake(question)
    claims = closeness**_RIVALRY
    return claims / (claims.sum(0) + _UNCLAIMED) @ stake


@remembered
def _closeness_and_stake(question: Question) -> tuple[np.ndarray, np.ndarray]:
    """[O, M] closeness of each option to each match, and [M] how much the question rests on it."""
    matches = find_matches(question)
    heaviest = np.maximum(matches.option_weights.max(1, keepdims=True), 1e-9)
    weights = matches.option_weights / heaviest
    closeness = [(near_terms(question, by_words_and_path) * option).max(1) for option in weights]
    stake = matches.question_weights[matches.term] * matches.strength
    return np.stack(closeness), sum_to_one(stake * question_context(question)[matches.slot] ** 2)


def leads(measure: Callable[[Question], np.ndarray], question: Question) -> np.ndarray:
    values = measure(question)
    return values >= values.max() - 1e-6  # Ties, but for rounding.


def _relevance(question: Question) -> np.ndarray:
    """[O, S] log-odds, or zeros if no word matches.

    Wrong options count too: authors write them from the same sentences.
    The weights are rounded from a softmax regression on half of OneStopQA's articles.
    """
    matches, cover = find_matches(question), option_cover(question)
    sentences = question.passage.document.sentences
    lengths = [sentences[number].stop - sentences[number].first for number in question.shortlist]
    option_words = (matches.in_options.max(0) * matches.rarity) @ matches.in_sentences
    return matches.strength.any() * (
        8 * question_context(question)
        + 3 * attention(question)
        + 12 * cover.mean(0)
        + 2 * np.log1p(option_words)
        - 2 * np.log(lengths)
        + cover
    )


_DESCRIPTION = "How much of the question and of all the options a sentence holds, for its length."
RELEVANCE = Table(
    "relevance",
    "sentence",
    (Feature("relevance", "evidence", _relevance, description=_DESCRIPTION),),
)
