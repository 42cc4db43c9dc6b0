"""The hidden variables of each latent scorer: their tree, and the sentences each may choose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from mc_latent.features.padding import pad
from mc_latent.features.passage import Passage, remembered
from mc_latent.features.question import Question, Span
from mc_latent.features.similarity import overlap
from mc_latent.features.table import is_built_in
from mc_latent.features.terms import Text, unigrams
from mc_latent.text.frames import find_frames

MAX_OCCURRENCES = 96
"""How many occurrences of a word are its states. No word has more in an MCTest story."""
MAX_TRIGGER_TUPLES = 4096
"""How many joint choices of trigger sentences are enumerated."""


class Variables(NamedTuple):
    """One tree of hidden variables for each option, or one for all. -1 is padding everywhere.

    A variable's state puts a word in a sentence. Usually N = W and each word has its own
    variable; where N = 1, one state places all W words at once.
    """

    heads: np.ndarray
    """[options or 1, N]"""
    words: np.ndarray
    """[options or 1, W]: the token of the question, option or hypothesis that is aligned."""
    sentences: np.ndarray
    """[options or 1, W, K]: where each state puts the word, as a position in the shortlist."""
    occurrences: np.ndarray
    """[options or 1, W, K]: the passage token that the word matches there."""
    size: np.ndarray
    """[options or 1]: how many words asked for support, whether or not they found any."""


@dataclass(frozen=True)
class Structure:
    """A way to lay out hidden variables. Its name is its key in a batch."""

    name: str
    span: Span | None
    """The text whose words are aligned; None if the variables belong to no word."""
    extract: Callable[[Question], Variables]

    @property
    def cache_key(self) -> str | None:
        return self.name if is_built_in(self.extract) else None


def _occurrences(question: Question, term: str) -> list[int]:
    sentence_of, slot_of = question.passage.sentence_of, question.slot_of
    tokens = question.passage.places(unigrams).get(term, ())
    return sorted({token for token in tokens if sentence_of[token] in slot_of})[:MAX_OCCURRENCES]


@remembered
def word_trees(question: Question, span: Span) -> Variables:
    """The span's dependency tree, with a state for each occurrence of each content word.

    A word that the passage lacks is left out, and its children go to its nearest kept ancestor.
    """
    texts = question.texts(span)
    found = [
        {
            word: tokens
            for word in text.content_words
            if (tokens := _occurrences(question, text.terms[word]))
        }
        for text in texts
    ]
    nodes = max(1, *map(len, found))
    states = max((len(tokens) for tree in found for tokens in tree.values()), default=1)
    heads, words = np.full((2, len(texts), nodes), -1)
    sentences, occurrences = np.full((2, len(texts), nodes, states), -1)
    sentence_of, slot_of = question.passage.sentence_of, question.slot_of
    for option, (text, tree) in enumerate(zip(texts, found, strict=True)):
        heads[option, : len(tree)] = _contracted_heads(text, list(tree))
        words[option, : len(tree)] = list(tree)
        for node, tokens in enumerate(tree.values()):
            occurrences[option, node, : len(tokens)] = tokens
            sentences[option, node, : len(tokens)] = [slot_of[sentence_of[t]] for t in tokens]
    size = np.array([max(len(text.content_words), 1) for text in texts])
    return Variables(heads, words, sentences, occurrences, size)


def _contracted_heads(text: Text, words: Sequence[int]) -> list[int]:
    """Each word's nearest ancestor among `words`. The first without one is the root of the rest."""
    node_of = {word: node for node, word in enumerate(words)}
    heads, root = [], -1
    for node, word in enumerate(words):
        ancestor = text.tokens[word].head
        while ancestor >= 0 and ancestor not in node_of:
            ancestor = text.tokens[ancestor].head
        heads.append(node_of.get(ancestor, root))
        if heads[-1] < 0:
            root = node
    return heads


def _sentence_pair(question: Question) -> Variables:
    sentences = np.tile(np.arange(len(question.shortlist)), (1, 2, 1))
    nothing = np.full_like(sentences, -1)
    return Variables(np.array([[-1, 0]]), nothing[..., 0], sentences, nothing, np.ones(1, int))


@remembered
def _frame_triggers(passage: Passage) -> dict[str, list[int]]:
    triggers: dict[str, list[int]] = {}
    for frame in find_frames(passage.document, arguments=False).frames or ():
        triggers.setdefault(frame.name, []).append(frame.trigger)
    return triggers


def _trigger_candidates(question: Question, text: Text) -> dict[int, dict[int, int]]:
    """For each trigger, the sentences with its word or its frame, and the token found there."""
    passage, candidates = question.passage, {}
    for frame in find_frames(text.document, arguments=False).frames or ():
        same_frame = _frame_triggers(passage).get(frame.name, [])
        found = {
            question.slot_of[passage.sentence_of[token]]: token
            for token in same_frame + _occurrences(question, text.terms[frame.trigger])
            if passage.sentence_of[token] in question.slot_of
        }
        if found:
            candidates[frame.trigger] = dict(sorted(found.items()))
    return candidates


def _trigger_tuples(question: Question, text: Text) -> Variables:
    candidates = _trigger_candidates(question, text)
    choices = [list(found) for found in candidates.values()]
    if prod(map(len, choices)) > MAX_TRIGGER_TUPLES:
        matches = overlap(question, "q∘a", unigrams).sentences.max(0)[question.shortlist]
        choices = [sorted(slots, key=lambda slot: -matches[slot]) for slots in choices]
        while prod(map(len, choices)) > MAX_TRIGGER_TUPLES:
            max(choices, key=len).pop()
    count = prod(map(len, choices))
    sentences, occurrences = np.full((2, max(len(choices), 1), count), -1)
    stride = 1
    for row, (slots, found) in enumerate(zip(choices, candidates.values(), strict=True)):
        picks = np.arange(count) // stride % len(slots)
        sentences[row] = np.array(slots)[picks]
        occurrences[row] = np.array([found[slot] for slot in slots])[picks]
        stride *= len(slots)
    words = np.array(list(candidates) or [-1])
    return Variables(np.array([-1]), words, sentences, occurrences, np.array(1))


@remembered
def trigger_tuples(question: Question, span: Span) -> Variables:
    """One variable whose states are all the ways to give each trigger a candidate sentence."""
    trees = [_trigger_tuples(question, text) for text in question.texts(span)]
    return Variables(*(pad(arrays, -1) for arrays in zip(*trees, strict=True)))


QUESTION_TREE = Structure("question tree", "q", lambda question: word_trees(question, "q"))
ANSWER_TREE = Structure("answer tree", "a", lambda question: word_trees(question, "a"))
QUESTION_FRAMES = Structure("question frames", "q", lambda question: trigger_tuples(question, "q"))
SENTENCE_PAIR = Structure("sentence pair", None, _sentence_pair)
