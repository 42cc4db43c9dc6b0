"""One tree over q∘a, so that question and option share their support, and its features."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from mc_latent.features.padding import pad
from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.structured.matches import matches, shares
from mc_latent.features.structured.nearness import (
    attention,
    by_path,
    by_words,
    by_words_and_path,
    near_question,
    near_terms,
    question_context,
)
from mc_latent.features.structures import Structure, Variables, contracted_heads
from mc_latent.features.table import Feature, Scope, Table

CANDIDATES = 6
"""How many of a word's matches are its states: those nearest the rest of the hypothesis."""


class JointTree:
    """The hypotheses' matched content words, with a state for each of their best matches."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.found = found = matches(question)
        is_found = (found.best() > 0).tolist()
        words, heads, terms = [], [], []
        for text in question.hypotheses:
            term_of = {word: found.terms.get(text.terms[word]) for word in text.content_words}
            kept = [word for word, term in term_of.items() if term is not None and is_found[term]]
            words.append(np.array(kept or [-1]))
            heads.append(np.array(contracted_heads(text, kept) or [-1]))
            terms.append(np.array([term_of[word] for word in kept] or [-1]))
        self.words, self.heads, self.terms = pad(words, -1), pad(heads, -1), pad(terms, -1)
        self._options = np.arange(len(words))[:, None]
        self.near_option = found.option_weights @ near_terms(question, by_words_and_path).T
        """[O, M]"""
        promise = found.strength * (0.2 + self.near_option + near_question(question, by_words))
        promise = promise[:, None, :] * (found.term == self.terms[..., None])
        states = min(CANDIDATES, max((promise > 0).sum(-1).max(), 1))
        self.match = np.argsort(-promise, kind="stable")[..., :states]
        """[O, N, K]: each state's match."""
        self.allowed = np.take_along_axis(promise, self.match, -1) > 0

    def variables(self) -> Variables:
        sentences, tokens = self.found.slot[self.match], self.found.token[self.match]
        sentences[~self.allowed] = tokens[~self.allowed] = -1
        return Variables(self.heads, self.words, sentences, tokens, np.ones(len(self.heads), int))

    @cached_property
    def strength(self) -> np.ndarray:
        return self.found.strength[self.match] * self.allowed

    @cached_property
    def of_option(self) -> np.ndarray:
        """[O, N, K]: the word's share of the option, times its match's strength."""
        return self.found.option_weights[self._options, self.terms, None] * self.strength

    @cached_property
    def of_question(self) -> np.ndarray:
        return self.found.question_weights[self.terms, None] * self.strength

    def at_sentence(self, measure: Callable[[Question], np.ndarray]) -> np.ndarray:
        return measure(self.question)[self.found.slot[self.match]]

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
        share = shares(counted * weight * self.at_head(weight))[..., None]
        return (share * self.at_head(self.strength))[..., None] * self.strength[..., None, :]

    @cached_property
    def same_relation(self) -> np.ndarray:
        """[O, N, K]: the match has the word's own dependency relation."""
        tokens = self.question.passage.tokens
        theirs = np.array([tokens[token].relation for token in self.found.token.tolist()])
        ours = [
            [text.tokens[word].relation if word >= 0 else "" for word in words]
            for text, words in zip(self.question.hypotheses, self.words.tolist(), strict=True)
        ]
        return theirs[self.match] == np.array(ours)[..., None]

    @cached_property
    def closeness(self) -> dict[str, np.ndarray]:
        found = self.found
        sentences = self.question.shortlist[found.slot]
        path = self.between(by_path(found))
        offsets = self.between(found.word_offsets)
        head_first = (self.at_head(self.words) < self.words)[..., None, None]
        words = self.between(by_words(found))
        return {
            "sentence distance": self.between(0.5 ** np.abs(sentences[:, None] - sentences)),
            "word distance": words,
            "order": words * ((offsets < 0) == head_first),
            "path": path,
            "same relation": path * self.same_relation[..., None, :],
        }


@remembered
def joint_tree(question: Question) -> JointTree:
    return JointTree(question)


def _table(
    name: str, scope: Scope, features: dict[str, Callable[[JointTree], np.ndarray]]
) -> Table:
    def measure(compute: Callable[[JointTree], np.ndarray], question: Question) -> np.ndarray:
        return compute(joint_tree(question))

    return Table(
        name,
        scope,
        tuple(Feature(key, "joint tree", partial(measure, each)) for key, each in features.items()),
    )


def _edge_feature(across: bool, closeness: str, tree: JointTree) -> np.ndarray:
    return tree.edge_weights(across) * tree.closeness[closeness]


JOINT_TREE = Structure("joint tree", "q∘a", lambda question: joint_tree(question).variables())

JOINT_NODE = _table(
    "joint tree nodes",
    "state",
    {
        "option word": lambda t: t.of_option,
        "option word, same relation": lambda t: t.of_option * t.same_relation,
        "option word near the question": lambda t: t.of_option * t.question_nearby(),
        "option word in context": lambda t: t.of_option * t.at_sentence(question_context),
        "question word": lambda t: t.of_question,
        "question word near the option": lambda t: t.of_question * t.option_nearby(),
        "question word in its sentence": lambda t: t.of_question * t.at_sentence(attention),
    },
)

JOINT_EDGE = _table(
    "joint tree edges",
    "state pair",
    {
        f"{closeness}, {kind}": partial(_edge_feature, across, closeness)
        for kind, across in (("option to question", True), ("within either", False))
        for closeness in ("sentence distance", "word distance", "order", "path", "same relation")
    },
)
