"""One tree over q∘a, so that question and option share their support, and its features."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from mc_latent.features.padding import pad
from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.structured.matches import find_matches, sum_to_one
from mc_latent.features.structured.measures import (
    attention,
    by_path,
    by_words,
    by_words_and_path,
    near_question,
    near_terms,
    question_context,
)
from mc_latent.features.structures import Structure, Variables, contracted_heads
from mc_latent.features.table import Feature, Table

CANDIDATES = 6
"""How many of a word's matches are its states: those nearest the rest of the hypothesis."""
_LONE_PROMISE = 0.2
"""The promise of a match with no other word near it; nearness adds up to 2."""
_KEPT_PER_SENTENCE = 0.5


class JointTree:
    """The hypotheses' matched content words, with a state for each of their best matches."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.matches = matches = find_matches(question)
        is_matched = (matches.best() > 0).tolist()
        words, heads, terms = [], [], []
        for text in question.hypotheses:
            term_of = {word: matches.terms.get(text.terms[word]) for word in text.content_words}
            kept = [word for word, term in term_of.items() if term is not None and is_matched[term]]
            words.append(np.array(kept or [-1]))
            heads.append(np.array(contracted_heads(text, kept) or [-1]))
            terms.append(np.array([term_of[word] for word in kept] or [-1]))
        self.words, self.heads, self.terms = pad(words, -1), pad(heads, -1), pad(terms, -1)
        self._options = np.arange(len(words))[:, None]
        self.near_option = matches.option_weights @ near_terms(question, by_words_and_path).T
        """[O, M]"""
        promise = matches.strength * (
            _LONE_PROMISE + self.near_option + near_question(question, by_words)
        )
        promise = promise[:, None, :] * (matches.term == self.terms[..., None])
        states = min(CANDIDATES, max((promise > 0).sum(-1).max(), 1))
        self.match = np.argsort(-promise, kind="stable")[..., :states]
        """[O, N, K]: each state's match."""
        self.allowed = np.take_along_axis(promise, self.match, -1) > 0

    def variables(self) -> Variables:
        sentences, tokens = self.matches.slot[self.match], self.matches.token[self.match]
        sentences[~self.allowed] = tokens[~self.allowed] = -1
        return Variables(self.heads, self.words, sentences, tokens, np.ones(len(self.heads), int))

    @cached_property
    def strength(self) -> np.ndarray:
        return self.matches.strength[self.match] * self.allowed

    @cached_property
    def of_option(self) -> np.ndarray:
        """[O, N, K]: the word's share of the option, times its match's strength."""
        return self.matches.option_weights[self._options, self.terms, None] * self.strength

    @cached_property
    def of_question(self) -> np.ndarray:
        return self.matches.question_weights[self.terms, None] * self.strength

    def at_sentence(self, measure: Callable[[Question], np.ndarray]) -> np.ndarray:
        return measure(self.question)[self.matches.slot[self.match]]

    def question_nearby(self) -> np.ndarray:
        return near_question(self.question, by_words_and_path)[self.match]

    def option_nearby(self) -> np.ndarray:
        return self.near_option[self._options[..., None], self.match]

    def at_head(self, values: np.ndarray) -> np.ndarray:
        return values[self._options, self.heads]

    def between(self, kernel: np.ndarray) -> np.ndarray:
        """[M, M] values as [O, N, head's K, word's K]."""
        return kernel[self.at_head(self.match)[..., None], self.match[..., None, :]]

    @remembered
    def edge_weights(self, across: bool) -> np.ndarray:
        """[O, N, K, K]: weights of the edges from option to question, or of all others.

        They sum to 1 over a tree, so that its shape does not decide its score.
        """
        option, question = self.of_option.max(-1), self.of_question.max(-1)
        weight, is_option = np.sqrt(np.maximum(option, question)), option > question
        counted = (self.heads >= 0) & ((is_option != self.at_head(is_option)) == across)
        edge_weight = sum_to_one(counted * weight * self.at_head(weight))[..., None]
        return (edge_weight * self.at_head(self.strength))[..., None] * self.strength[..., None, :]

    @cached_property
    def same_relation(self) -> np.ndarray:
        """[O, N, K]: the match has the word's own dependency relation."""
        tokens = self.question.passage.tokens
        theirs = np.array([tokens[token].relation for token in self.matches.token.tolist()])
        ours = [
            [text.tokens[word].relation if word >= 0 else "" for word in words]
            for text, words in zip(self.question.hypotheses, self.words.tolist(), strict=True)
        ]
        return theirs[self.match] == np.array(ours)[..., None]

    @cached_property
    def closeness(self) -> dict[str, np.ndarray]:
        matches = self.matches
        sentences = self.question.shortlist[matches.slot]
        path = self.between(by_path(matches))
        offsets = self.between(matches.word_offsets)
        head_first = (self.at_head(self.words) < self.words)[..., None, None]
        words = self.between(by_words(matches))
        return {
            "sentence distance": self.between(
                _KEPT_PER_SENTENCE
                ** np.abs(self.question.passage.steps(sentences[:, None], sentences))
            ),
            "word distance": words,
            "order": words * ((offsets < 0) == head_first),
            "path": path,
            "same relation": path * self.same_relation[..., None, :],
        }


@remembered
def joint_tree(question: Question) -> JointTree:
    return JointTree(question)


def _feature(name: str, measure: Callable[[JointTree], np.ndarray], description: str) -> Feature:
    return Feature(name, "joint tree", partial(_on_tree, measure), description=description)


def _on_tree(measure: Callable[[JointTree], np.ndarray], question: Question) -> np.ndarray:
    return measure(joint_tree(question))


def _edge_feature(across: bool, closeness: str, tree: JointTree) -> np.ndarray:
    return tree.edge_weights(across) * tree.closeness[closeness]


JOINT_TREE = Structure("joint tree", "q∘a", lambda question: joint_tree(question).variables())

JOINT_NODE = Table(
    "joint tree nodes",
    "state",
    (
        _feature(
            "option word",
            lambda tree: tree.of_option,
            "A word of the option has a match in the passage.",
        ),
        _feature(
            "option word, same relation",
            lambda tree: tree.of_option * tree.same_relation,
            "An option word's match plays the same grammatical role as the word.",
        ),
        _feature(
            "option word near the question",
            lambda tree: tree.of_option * tree.question_nearby(),
            "An option word's match lies near words of the question.",
        ),
        _feature(
            "option word in context",
            lambda tree: tree.of_option * tree.at_sentence(question_context),
            "An option word's match is in or beside sentences that hold the question's words.",
        ),
        _feature(
            "question word",
            lambda tree: tree.of_question,
            "A word of the question has a match in the passage.",
        ),
        _feature(
            "question word near the option",
            lambda tree: tree.of_question * tree.option_nearby(),
            "A question word's match lies near words of the option.",
        ),
        _feature(
            "question word in its sentence",
            lambda tree: tree.of_question * tree.at_sentence(attention),
            "A question word's match is in the sentence that the question is about.",
        ),
    ),
)

_LINKS = (
    ("option to question", True, "An option word and the question word linked to it"),
    ("within either", False, "Two linked words of the option, or of the question,"),
)
_CLOSENESS = {
    "sentence distance": "match in the same or nearby sentences",
    "word distance": "match few words apart",
    "order": "match close together and in the same order",
    "path": "match few edges apart in one sentence's parse",
    "same relation": "match few edges apart, with the dependent in the same grammatical role",
}

JOINT_EDGE = Table(
    "joint tree edges",
    "state pair",
    tuple(
        _feature(f"{closeness}, {link}", partial(_edge_feature, across, closeness), f"{who} {how}.")
        for link, across, who in _LINKS
        for closeness, how in _CLOSENESS.items()
    ),
)
