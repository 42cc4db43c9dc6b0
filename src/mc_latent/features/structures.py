"""The hidden variables of each latent scorer: their tree, and the sentences each may choose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mc_latent.features.padding import pad
from mc_latent.features.passage import Passage, embed, remembered
from mc_latent.features.question import Question, Span
from mc_latent.features.similarity import unit
from mc_latent.features.support_tuples import support_tuples
from mc_latent.features.table import is_built_in
from mc_latent.features.terms import Text, unigrams
from mc_latent.text.frames import find_frames

MAX_OCCURRENCES = 96
"""How many occurrences of a word are its states. No word has more in an MCTest story."""
MAX_FRAMES = 24
"""How many frames of a question or an option are aligned: about twice the most in MCTest."""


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


def _word_states(question: Question, text: Text, similarity: float | None) -> dict[int, list[int]]:
    """The passage tokens that each content word can match, for the words that have any."""
    states = {word: _occurrences(question, text.terms[word]) for word in text.content_words}
    if similarity is not None:
        passage = question.passage
        tokens = [t for t in passage.content_words if passage.sentence_of[t] in question.slot_of]
        cosines = unit(embed(text, passage.vectors)) @ unit(passage.word_vectors[tokens]).T
        for word, same in states.items():
            near = np.flatnonzero(cosines[word] >= similarity)
            nearest_first = [tokens[index] for index in near[np.argsort(-cosines[word, near])]]
            states[word] = sorted(list(dict.fromkeys(same + nearest_first))[:MAX_OCCURRENCES])
    return {word: tokens for word, tokens in states.items() if tokens}


def word_trees(question: Question, span: Span, similarity: float | None = None) -> Variables:
    """The span's dependency tree, with a state for each occurrence of each content word.

    With `similarity`, words whose vectors have at least that cosine count too (footnote 2).
    A word that the passage lacks is left out, and its children go to its nearest kept ancestor.
    """
    return _word_trees(question, span, similarity)


@remembered
def _word_trees(question: Question, span: Span, similarity: float | None) -> Variables:
    texts = question.texts(span)
    found = [_word_states(question, text, similarity) for text in texts]
    nodes = max(1, *map(len, found))
    states = max((len(tokens) for tree in found for tokens in tree.values()), default=1)
    heads, words = np.full((2, len(texts), nodes), -1)
    sentences, occurrences = np.full((2, len(texts), nodes, states), -1)
    sentence_of, slot_of = question.passage.sentence_of, question.slot_of
    for option, (text, tree) in enumerate(zip(texts, found, strict=True)):
        heads[option, : len(tree)] = contracted_heads(text, list(tree))
        words[option, : len(tree)] = list(tree)
        for node, tokens in enumerate(tree.values()):
            occurrences[option, node, : len(tokens)] = tokens
            sentences[option, node, : len(tokens)] = [slot_of[sentence_of[t]] for t in tokens]
    size = np.array([max(len(text.content_words), 1) for text in texts])
    return Variables(heads, words, sentences, occurrences, size)


def contracted_heads(text: Text, words: Sequence[int]) -> list[int]:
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


def candidate_sentences(
    question: Question, text: Text, word: int, frame: str | None = None
) -> dict[int, int]:
    """The sentences with this word, or with the frame it triggers, and the token found there."""
    passage = question.passage
    same_frame = _frame_triggers(passage).get(frame, []) if frame else []
    found = {
        question.slot_of[passage.sentence_of[token]]: token
        for token in same_frame + _occurrences(question, text.terms[word])
        if passage.sentence_of[token] in question.slot_of
    }
    return dict(sorted(found.items()))


def _trigger_tuples(question: Question, text: Text) -> Variables:
    candidates = {
        frame.trigger: found
        for frame in (find_frames(text.document, arguments=False).frames or ())[:MAX_FRAMES]
        if (found := candidate_sentences(question, text, frame.trigger, frame.name))
    }
    sentences, occurrences = support_tuples(question, list(candidates.values()))
    words = np.array(list(candidates) or [-1])
    return Variables(np.array([-1]), words, sentences, occurrences, np.array(1))


def stack_options(trees: Sequence[Variables]) -> Variables:
    """Each text's variables, padded and given their first axis."""
    return Variables(*(pad(arrays, -1) for arrays in zip(*trees, strict=True)))


@remembered
def trigger_tuples(question: Question, span: Span) -> Variables:
    """One variable whose states are all the ways to give each trigger a candidate sentence."""
    return stack_options([_trigger_tuples(question, text) for text in question.texts(span)])


def widened(name: str, similarity: float | None) -> str:
    """The name of a structure or table whose candidates depend on `similarity`."""
    return name if similarity is None else f"{name}, cosine from {similarity}"


def word_tree(span: Span, similarity: float | None = None) -> Structure:
    name = widened("question tree" if span == "q" else "answer tree", similarity)
    return Structure(name, span, lambda question: word_trees(question, span, similarity))


def trigger_tuple(span: Span) -> Structure:
    name = "question frames" if span == "q" else "answer frames"
    return Structure(name, span, lambda question: trigger_tuples(question, span))


SENTENCE_PAIR = Structure("sentence pair", None, _sentence_pair)
