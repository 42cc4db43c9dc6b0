"""Where the words of a question and its options occur in the passage, exactly or by similarity."""

from functools import cached_property

import numpy as np

from mc_latent.features.passage import Passage, remembered
from mc_latent.features.question import Question
from mc_latent.features.similarity import unit
from mc_latent.features.terms import Text, term_of, unigrams

MAX_MATCHES = 1024
"""How many matches a question keeps. Past it, the commonest words lose their weakest."""

# The constants of this package are round values, chosen with the features on MC500 train+dev.
_SIMILAR_FROM = 0.45
"""The cosine at which a match by similarity starts; its strength reaches 1 at a cosine of 1."""
_SIMILAR_WORDS = 3
"""How many of its most similar tokens a term keeps."""
_BESIDE_EXACT = 0.5
"""What a similar word counts for, when the passage has the term itself."""
_UNTELLING = 0.1
"""What an option's word counts for, when the question has it too, or every option does."""
_ASKING_WEIGHT = 0.5
"""What a word counts for that belongs to the asking and not to the topic, such as "kind"."""
_LEAST_RARITY = 0.05
"""A word that is in every sentence still counts a little."""
_OPEN_CLASSES = ("NOUN", "VERB", "ADJ", "ADV")
"""Only these match by similarity: two names, numbers or particles are close but never the same."""
_ASKING_WORDS = """story kind type name following happen many much first last second third before
    after not never thing one"""
ABOUT_THE_QUESTION = frozenset(map(term_of, _ASKING_WORDS.split()))


class TermMatches:
    """M matches, each of one of U terms with a passage token, sorted by term.

    Every term has one match of strength 0, so that none is without.
    """

    def __init__(self, question: Question) -> None:
        self.question = question
        self.terms: dict[str, int] = {}
        tokens, slots = question.shortlisted_tokens
        similarity, exact, is_open = self._compare(tokens)
        self.closest = np.maximum(similarity, exact).max(1)
        """[U]: the highest cosine with any word of the passage."""
        self.count = exact.sum(1)
        """[U]: how often the term itself occurs."""
        soft = (similarity - _SIMILAR_FROM) / (1 - _SIMILAR_FROM)
        soft *= is_open[:, None] & _is_open(question.passage)[tokens]
        soft[exact] = 0
        if soft.shape[1] > _SIMILAR_WORDS:
            weakest = np.partition(soft, -_SIMILAR_WORDS)[:, [-_SIMILAR_WORDS]]
            soft *= soft >= weakest - 1e-5  # Repeats of a word tie, but for rounding.
        strengths = np.maximum(exact, soft * np.where(self.count, _BESIDE_EXACT, 1)[:, None])
        kept = np.c_[np.ones(len(strengths), bool), _strongest(strengths)]
        self.term, columns = np.nonzero(kept)
        self.token, self.slot = (each[np.maximum(columns - 1, 0)] for each in (tokens, slots))
        self.strength = np.where(columns, strengths[self.term, columns - 1], 0).astype(np.float32)
        self.starts = np.flatnonzero(columns == 0)

    def _compare(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        question, passage = self.question, self.question.passage
        spellings: dict[str, str] = {}
        closed = set()
        for text in (question.text, *question.options):
            for word in text.content_words:
                spellings.setdefault(text.terms[word], text.spellings[word])
                if text.tokens[word].pos not in _OPEN_CLASSES:
                    closed.add(text.terms[word])
        spellings = spellings or {"": ""}
        self.terms = {term: index for index, term in enumerate(spellings)}
        directions = unit(passage.vectors.lookup(list(spellings.values())))
        similarity = directions @ _word_directions(passage)[tokens].T
        exact = np.zeros((len(spellings), len(passage.tokens)), bool)
        for row, term in zip(exact, spellings, strict=True):
            row[passage.places(unigrams).get(term, [])] = True
        return similarity, exact[:, tokens], np.array([term not in closed for term in spellings])

    def best(self, values: np.ndarray | float = 1.0) -> np.ndarray:
        """[..., M] values, weighed by strength, as each term's highest: [..., U]."""
        return np.maximum.reduceat(self.strength * values, self.starts, axis=-1)

    def has(self, text: Text, *parts_of_speech: str) -> np.ndarray:
        """[U]: which terms the text holds, as one of these parts of speech if any are given."""
        held = np.zeros(len(self.terms), np.float32)
        for word in text.content_words:
            if not parts_of_speech or text.tokens[word].pos in parts_of_speech:
                held[self.terms[text.terms[word]]] = 1
        return held

    @cached_property
    def in_sentences(self) -> np.ndarray:
        """[U, S]: each term's strongest match in each shortlisted sentence."""
        strengths = np.zeros((len(self.terms), len(self.question.shortlist)), np.float32)
        np.maximum.at(strengths, (self.term, self.slot), self.strength)
        return strengths

    @cached_property
    def rarity(self) -> np.ndarray:
        """[U]: inverse sentence frequency, from about 1 down to 0."""
        holders = np.maximum((self.in_sentences == 1).sum(1), 1)
        sentences = len(self.question.shortlist) + 1
        frequency = np.log(sentences / (holders + 0.5))  # Smoothed as in BM25.
        return (frequency / np.log(sentences) + _LEAST_RARITY).astype(np.float32)

    @cached_property
    def in_question(self) -> np.ndarray:
        return self.has(self.question.text)

    @cached_property
    def in_options(self) -> np.ndarray:
        return np.stack([self.has(option) for option in self.question.options])

    @cached_property
    def question_weights(self) -> np.ndarray:
        """[U], summing to 1."""
        topical = np.where([term in ABOUT_THE_QUESTION for term in self.terms], _ASKING_WEIGHT, 1)
        return sum_to_one(self.in_question * self.rarity * topical)

    @cached_property
    def distinctive(self) -> np.ndarray:
        """[O, U]: an option's terms, discounted where the question or other options have them."""
        holders = self.in_options.sum(0)
        in_all = holders == len(self.in_options)
        discount = np.where(self.in_question, _UNTELLING, 1) * np.where(in_all, _UNTELLING, 1)
        return (self.in_options * discount / np.sqrt(np.maximum(holders, 1))).astype(np.float32)

    @cached_property
    def option_weights(self) -> np.ndarray:
        """[O, U], each row summing to 1."""
        return sum_to_one(self.distinctive * self.rarity)

    @cached_property
    def word_offsets(self) -> np.ndarray:
        """[M, M]: how many words the first match lies after the second."""
        positions = self.question.passage.word_positions[self.token]
        return positions[:, None] - positions

    @cached_property
    def path_lengths(self) -> np.ndarray:
        """[M, M]: the dependency edges between two matches; infinite across sentences."""
        first, second = np.nonzero(self.slot[:, None] == self.slot)
        paths = self.question.passage.paths(self.token[first], self.token[second])
        lengths = np.full((len(self.slot), len(self.slot)), np.inf, np.float32)
        lengths[first, second] = (paths >= 0).sum(1)
        return lengths


@remembered
def find_matches(question: Question) -> TermMatches:
    return TermMatches(question)


def sum_to_one(weights: np.ndarray) -> np.ndarray:
    """Scaled to sum to 1 along the last axis; zeros stay zeros."""
    return (weights / np.maximum(weights.sum(-1, keepdims=True), 1e-9)).astype(np.float32)


def _strongest(strengths: np.ndarray) -> np.ndarray:
    kept = strengths > 0
    if kept.sum() > MAX_MATCHES:
        ranks = np.argsort(np.argsort(-strengths, axis=1, kind="stable"), axis=1)
        kept &= ranks < max(np.sort(ranks[kept])[MAX_MATCHES], 1)
    return kept


@remembered
def _is_open(passage: Passage) -> np.ndarray:
    return np.array([token.pos in _OPEN_CLASSES for token in passage.tokens])


@remembered
def _word_directions(passage: Passage) -> np.ndarray:
    return unit(passage.word_vectors)
