"""The places in the passage that a word of a question or an option may align to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mc_latent.errors import InputError
from mc_latent.features.passage import embed
from mc_latent.features.question import Question
from mc_latent.features.similarity import unit
from mc_latent.features.terms import Text, unigrams

MAX_OCCURRENCES = 96
"""How many occurrences of a word are its states. No word has more in an MCTest story."""


class Place(NamedTuple):
    """A position in the shortlist, and a passage token there; -1 stands for the whole sentence."""

    sentence: int
    token: int


Candidates = Callable[[Question, Text], dict[int, list[Place]]]
"""The places for each word of a text, by its token index. A word with none is not aligned."""

Similarity = Callable[[Question, Text], np.ndarray]
"""[tokens of the text, tokens of the passage]; higher is nearer."""


def occurrences(question: Question, term: str) -> list[int]:
    """The shortlisted sentences' tokens that match a term."""
    sentence_of, slot_of = question.passage.sentence_of, question.slot_of
    tokens = question.passage.places(unigrams).get(term, ())
    return sorted({token for token in tokens if sentence_of[token] in slot_of})[:MAX_OCCURRENCES]


def vector_cosines(question: Question, text: Text) -> np.ndarray:
    """The cosines of word vectors."""
    passage = question.passage
    return unit(embed(text, passage.vectors)) @ unit(passage.word_vectors).T


@dataclass(frozen=True)
class Matches:
    """A word's own occurrences, and words whose vectors have a cosine of `similarity` or more."""

    similarity: float | None = None

    def __post_init__(self) -> None:
        if self.similarity is not None and not 0 < self.similarity <= 1:
            raise InputError(
                f"similarity: expected a cosine above 0, up to 1, not {self.similarity}"
            )

    def __call__(self, question: Question, text: Text) -> dict[int, list[Place]]:
        tokens = {word: occurrences(question, text.terms[word]) for word in text.content_words}
        if self.similarity is not None:
            for word, (ranked, cosines) in _ranked(question, text, vector_cosines).items():
                near = ranked[cosines >= self.similarity].tolist()
                tokens[word] = list(dict.fromkeys(tokens[word] + near))[:MAX_OCCURRENCES]
        return {word: _places(question, each) for word, each in tokens.items()}


@dataclass(frozen=True)
class Nearest:
    """The `count` content words of the passage that are most like a word, by any `similarity`."""

    count: int = 8
    similarity: Similarity = vector_cosines

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MAX_OCCURRENCES:
            raise InputError(f"count: expected 1 to {MAX_OCCURRENCES}, not {self.count}")

    def __call__(self, question: Question, text: Text) -> dict[int, list[Place]]:
        return {
            word: _places(question, ranked[: self.count].tolist())
            for word, (ranked, _) in _ranked(question, text, self.similarity).items()
        }


def every_sentence(question: Question, text: Text) -> dict[int, list[Place]]:
    """Each shortlisted sentence, with the word's first occurrence there if it has one."""
    places = {}
    for word in text.content_words or text.words:
        token_in = dict(reversed(_places(question, occurrences(question, text.terms[word]))))
        places[word] = [Place(n, token_in.get(n, -1)) for n in range(len(question.shortlist))]
    return places


def _ranked(
    question: Question, text: Text, similarity: Similarity
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each content word, the shortlist's content words from the nearest on, and how near."""
    passage = question.passage
    tokens = np.intersect1d(question.shortlisted_tokens[0], np.array(passage.content_words, int))
    nearness = np.asarray(similarity(question, text))
    if nearness.shape != (expected := (len(text.tokens), len(passage.tokens))):
        raise InputError(f"similarity: expected the shape {expected}, got {nearness.shape}")
    order = {
        word: np.argsort(-nearness[word, tokens], kind="stable") for word in text.content_words
    }
    return {word: (tokens[each], nearness[word, tokens[each]]) for word, each in order.items()}


def _places(question: Question, tokens: list[int]) -> list[Place]:
    sentence_of, slot_of = question.passage.sentence_of, question.slot_of
    return [Place(slot_of[sentence_of[token]], token) for token in sorted(tokens)]
