"""The `structured` model's features of a whole option."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.similarity import cos, overlap
from mc_latent.features.structured import cues
from mc_latent.features.structured.matches import matches, shares
from mc_latent.features.structured.nearness import (
    Kernel,
    attention,
    by_edge,
    by_paragraph,
    by_path,
    by_words,
    by_words_and_path,
    carried,
    near_question,
    near_terms,
    question_context,
)
from mc_latent.features.table import Feature, Table
from mc_latent.features.terms import Items, bigrams, edges, trigrams, unigrams

_Features = dict[str, Callable[[Question], np.ndarray]]


def _average(question: Question, per_term: np.ndarray) -> np.ndarray:
    return shares(matches(question).distinctive) @ per_term


def _at_best_match(question: Question, per_match: np.ndarray) -> np.ndarray:
    return matches(question).option_weights @ matches(question).best(per_match)


def _in_one_sentence(kind: Items, question: Question) -> np.ndarray:
    return np.log1p(overlap(question, "a", kind).sentences.max(1))


def _in_two_sentences(kind: Items, question: Question) -> np.ndarray:
    return np.log1p(overlap(question, "q∘a", kind).adjacent().max(1))


@remembered
def option_cover(question: Question) -> np.ndarray:
    """[O, S]: how much of each option each sentence holds."""
    return matches(question).option_weights @ matches(question).in_sentences


def _option_context(question: Question, forwards: float, backwards: float) -> np.ndarray:
    return matches(question).option_weights @ carried(question, forwards, backwards)


def _near(kernel: Kernel, question: Question) -> np.ndarray:
    return _at_best_match(question, near_question(question, kernel))


def _near_part_of_speech(part_of_speech: str, question: Question) -> np.ndarray:
    found = matches(question)
    weights = shares(found.has(question.text, part_of_speech) * found.rarity)
    return _at_best_match(question, near_terms(question, by_path) @ weights)


def _near_all(question: Question) -> np.ndarray:
    logs = np.log(near_terms(question, by_words_and_path) + 0.05)
    return _at_best_match(question, np.exp(logs @ matches(question).question_weights))


def _near_repeatedly(question: Question) -> np.ndarray:
    found = matches(question)
    each = found.strength * near_question(question, by_words_and_path) ** 2
    return found.option_weights @ np.log1p(4 * np.add.reduceat(each, found.starts))


def _farthest_word(question: Question) -> np.ndarray:
    found = matches(question)
    own = found.distinctive > 0.4
    nearness = found.best(near_question(question, by_words_and_path))
    return np.where(own, nearness, 1).min(1) * own.any(1)


@remembered
def _closeness_to_question(question: Question) -> tuple[np.ndarray, np.ndarray]:
    """[O, M] closeness of each option to each match, and [M] how much the question rests on it."""
    found = matches(question)
    weights = found.option_weights / np.maximum(found.option_weights.max(1, keepdims=True), 1e-9)
    closeness = [(near_terms(question, by_words_and_path) * option).max(1) for option in weights]
    stake = found.question_weights[found.term] * found.strength
    return np.stack(closeness), shares(stake * question_context(question)[found.slot] ** 2)


@remembered
def _share_of_question(question: Question) -> np.ndarray:
    """Options compete for each occurrence of a question word; the closest takes most of it."""
    closeness, stake = _closeness_to_question(question)
    return closeness**3 / ((closeness**3).sum(0) + 0.01) @ stake


def _repeats_question(question: Question) -> np.ndarray:
    found = matches(question)
    return shares(found.in_options) @ found.in_question


def _lead(compute: Callable[[Question], np.ndarray], question: Question) -> np.ndarray:
    values = compute(question)
    return values >= values.max() - 1e-6


_COVERAGE: _Features = {
    "option's words found": lambda x: _average(x, matches(x).count > 0),
    "option's words found softly": lambda x: _average(x, matches(x).best()),
    "cosine with the closest words": lambda x: _average(x, matches(x).closest),
    "any word found": lambda x: matches(x).distinctive @ (matches(x).count > 0) > 0.2,
    "words missing": lambda x: np.log1p(matches(x).distinctive @ (1 - matches(x).best())),
    "frequency of its words": lambda x: _average(x, np.log1p(matches(x).count)),
    "share in one sentence": lambda x: option_cover(x).max(1),
    "words in one sentence": partial(_in_one_sentence, unigrams),
    "trigrams in one sentence": partial(_in_one_sentence, trigrams),
    "edges in one sentence": partial(_in_one_sentence, edges),
    "repeats the question": _repeats_question,
}
_SENTENCES: _Features = {
    "in the question's context": lambda x: (question_context(x) * option_cover(x)).max(1),
    "whole in the question's context": lambda x: (question_context(x) * option_cover(x) ** 2).max(
        1
    ),
    "around the question's context": lambda x: (
        question_context(x) * _option_context(x, 0.5, 0.5)
    ).max(1),
    "at or before the question's sentence": lambda x: _option_context(x, 0.7, 0.0) @ attention(x),
    "at or after the question's sentence": lambda x: _option_context(x, 0.0, 0.7) @ attention(x),
    "cos(a, question's sentence)": lambda x: cos(x, "a").sentences[:, x.shortlist] @ attention(x),
    "max cos(q∘a, t)": lambda x: cos(x, "q∘a").sentences.max(1),
    "q∘a's words in two sentences": partial(_in_two_sentences, unigrams),
    "q∘a's bigrams in two sentences": partial(_in_two_sentences, bigrams),
    "q∘a's edges in two sentences": partial(_in_two_sentences, edges),
}
_DISTANCE: _Features = {
    "question within 10 words": partial(_near, by_words),
    "question within 30 words": partial(_near, by_paragraph),
    "near all the question's words": _near_all,
    "near the question repeatedly": _near_repeatedly,
    "farthest word's nearness": _farthest_word,
}
_PATHS: _Features = {
    "path to the question": partial(_near, by_path),
    "edge to the question": partial(_near, by_edge),
    "path to its names": partial(_near_part_of_speech, "PROPN"),
    "path to its nouns": partial(_near_part_of_speech, "NOUN"),
}
_RIVALS: _Features = {
    "share of the question's words": _share_of_question,
    "closeness to the question's words": lambda x: np.matmul(*_closeness_to_question(x)),
    "leads in share": partial(_lead, _share_of_question),
    "leads in path": partial(_lead, partial(_near, by_path)),
    "leads in words": partial(_lead, partial(_in_two_sentences, unigrams)),
}
_POLARITY: _Features = {
    "denied in the passage": cues.denied,
    "only imagined": cues.only_imagined,
    "the outcome": cues.outcome,
    "a cause": cues.cause,
}
_ORDER: _Features = {
    "first mention": cues.first_mention,
    "asked-for place": cues.ordinal,
    "before or after, as asked": cues.on_asked_side,
    "in the passage's order": cues.in_passage_order,
}
_FORM: _Features = {
    "a count of one": cues.count_of_one,
    "a list": lambda x: cues.options_with(x, {"and"}),
    "all of them": lambda x: cues.options_with(x, {"all", "both"}),
    "none of them": lambda x: cues.options_with(x, {"none", "nothing", "neither", "nobody"}),
}
_GROUPS: dict[str, _Features] = {
    "coverage": _COVERAGE,
    "sentences": _SENTENCES,
    "distance": _DISTANCE,
    "paths": _PATHS,
    "rivals": _RIVALS,
    "polarity": _POLARITY,
    "order": _ORDER,
    "form": _FORM,
}

OPTION_MATCH = Table(
    "option match",
    "option",
    tuple(
        Feature(name, group, compute)
        for group, features in _GROUPS.items()
        for name, compute in features.items()
    ),
)
