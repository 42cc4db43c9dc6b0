"""The hidden variables of each latent scorer: their tree, and the sentences each may choose."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from functools import partial
from heapq import nlargest
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

from mc_latent.features.candidates import Candidates, Matches, occurrences
from mc_latent.features.inputs import Input
from mc_latent.features.padding import pad
from mc_latent.features.passage import Passage, remembered
from mc_latent.features.question import Question, TextKind
from mc_latent.features.similarity import lex
from mc_latent.features.terms import Text
from mc_latent.text.frames import find_frames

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
    """[options or 1, W, K]: the passage token that the word matches there, if any."""
    size: np.ndarray
    """[options or 1]: how many words asked for support, whether or not they found any."""


@dataclass(frozen=True)
class Structure(Input):
    """A way to lay out hidden variables. Its name is its key in a batch."""

    name: str
    span: TextKind | None
    """The text whose words are aligned; None if the variables belong to no word."""
    extract: Callable[[Question], Variables]
    version: str | Callable[[], str] = ""
    """Anything that the variables depend on and the code does not show, as in a `Table`."""
    arcs: Literal["dependencies", "frames"] = "dependencies"
    """What a picture draws over the words."""

    def definition(self) -> tuple[list[str], list[Callable[..., Any]]]:
        return [str(self.span)], [self.extract]


def word_trees(question: Question, span: TextKind, similarity: float | None = None) -> Variables:
    """The span's dependency tree, with a state for each match of each content word.

    With `similarity`, words whose vectors have at least that cosine count too (footnote 2).
    """
    return _word_trees(question, span, Matches(similarity))


@remembered
def _word_trees(question: Question, span: TextKind, candidates: Candidates) -> Variables:
    """A word with no candidate is left out, and its children go to its nearest kept ancestor."""
    texts = question.texts(span)
    trees = [
        {word: places for word, places in candidates(question, text).items() if places}
        for text in texts
    ]
    nodes = max(1, *map(len, trees))
    states = max((len(places) for tree in trees for places in tree.values()), default=1)
    heads, words = np.full((2, len(texts), nodes), -1)
    sentences, tokens = np.full((2, len(texts), nodes, states), -1)
    for option, (text, tree) in enumerate(zip(texts, trees, strict=True)):
        heads[option, : len(tree)] = contracted_heads(text, list(tree))
        words[option, : len(tree)] = list(tree)
        for node, places in enumerate(tree.values()):
            where = option, node, slice(len(places))
            sentences[where], tokens[where] = zip(*places, strict=True)
    size = [
        max(len(text.content_words), len(tree), 1) for text, tree in zip(texts, trees, strict=True)
    ]
    return Variables(heads, words, sentences, tokens, np.array(size))


def _tree_of(
    span: TextKind, candidates: Candidates, similarity: Any, question: Question
) -> Variables:
    """`similarity` is bound only so that the cache sees whose function it is."""
    return _word_trees(question, span, candidates)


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


def _free_sentences(count: int, question: Question) -> Variables:
    """A chain of variables that belong to no word, each free to be any sentence."""
    sentences = np.tile(np.arange(len(question.shortlist)), (1, count, 1))
    nothing = np.full_like(sentences, -1)
    heads = np.arange(count)[None] - 1
    return Variables(heads, nothing[..., 0], sentences, nothing, np.ones(1, int))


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
        for token in same_frame + occurrences(question, text.terms[word])
        if passage.sentence_of[token] in question.slot_of
    }
    return dict(sorted(found.items()))


def _trigger_tuples(question: Question, text: Text) -> Variables:
    candidates = {
        frame.trigger: found
        for frame in (find_frames(text.document, arguments=False).frames or ())[:MAX_FRAMES]
        if (found := candidate_sentences(question, text, frame.trigger, frame.name))
    }
    sentences, tokens = support_tuples(question, list(candidates.values()))
    words = np.array(list(candidates) or [-1])
    return Variables(np.array([-1]), words, sentences, tokens, np.array(1))


def stack_options(trees: Sequence[Variables]) -> Variables:
    """Each text's variables, padded and given their first axis."""
    return Variables(*(pad(arrays, -1) for arrays in zip(*trees, strict=True)))


@remembered
def trigger_tuples(question: Question, span: TextKind) -> Variables:
    """One variable whose states are all the ways to give each trigger a candidate sentence."""
    return stack_options([_trigger_tuples(question, text) for text in question.texts(span)])


def widened(name: str, similarity: float | None) -> str:
    """The name of a structure or table whose candidates depend on `similarity`."""
    return name if similarity is None else f"{name}, cosine from {similarity}"


def word_tree(span: TextKind, candidates: Candidates | None = None) -> Structure:
    """The dependency tree of the question, each option or each hypothesis."""
    name = {"q": "question tree", "a": "answer tree", "q∘a": "hypothesis tree"}[span]
    if (candidates := candidates or Matches()) != Matches():
        name += f", {_label(candidates)}"
    similarity = getattr(candidates, "similarity", None)
    return Structure(name, span, partial(_tree_of, span, candidates, similarity))


def _label(value: Any) -> str:
    """Like `repr`, without the addresses that differ between processes."""
    if is_dataclass(value):
        return f"{type(value).__name__}({', '.join(map(_label, vars(value).values()))})"
    return getattr(value, "__name__", type(value).__name__) if callable(value) else repr(value)


def trigger_tuple(span: TextKind) -> Structure:
    name = "question frames" if span == "q" else "answer frames"
    return Structure(name, span, lambda question: trigger_tuples(question, span), arcs="frames")


ONE_SENTENCE = Structure("one sentence", None, partial(_free_sentences, 1))
SENTENCE_PAIR = Structure("sentence pair", None, partial(_free_sentences, 2))


MAX_TRIGGER_TUPLES = 4096
"""How many joint choices are kept. On MCTest train+dev, no question has more that differ."""


def support_tuples(
    question: Question, candidates: Sequence[Mapping[int, int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Sentences and tokens, each [words, tuples], from each word's {sentence: token found there}.

    Past the limit, one tuple stands for all whose unions hold the same n-grams, which changes no
    best score. Only if too many are still left are those that hold the fewest dropped.
    """
    if not candidates:
        return np.full((1, 1), -1), np.full((1, 1), -1)
    sizes = [len(found) for found in candidates]
    if prod(sizes) > MAX_TRIGGER_TUPLES:
        picks = _distinct_picks(question, candidates)
    else:
        strides = np.cumprod([1, *sizes[:-1]])
        picks = np.arange(prod(sizes)) // strides[:, None] % np.array(sizes)[:, None]
    pairs = np.stack(
        [np.array(list(found.items()))[row] for found, row in zip(candidates, picks, strict=True)]
    )
    return pairs[..., 0], pairs[..., 1]


@remembered
def _item_sets(question: Question) -> list[int]:
    """For each shortlisted sentence, a bit for each thing that φ_t can see in it."""
    rows = [lex(question, "q∘a").present, lex(question, "a").present, lex(question, "q").sentences]
    held = np.concatenate(rows)[:, question.shortlist].T > 0
    return [int.from_bytes(np.packbits(sentence).tobytes()) for sentence in held]


def _distinct_picks(question: Question, candidates: Sequence[Mapping[int, int]]) -> np.ndarray:
    items = _item_sets(question)
    # Each union of items maps to its last pick and, nested, the picks before it.
    unions: dict[int, Any] = {0: None}
    for found in candidates:
        picks = {items[sentence]: pick for pick, sentence in enumerate(found)}
        unions = {
            held | added: (pick, earlier)
            for held, earlier in unions.items()
            for added, pick in picks.items()
        }
        if len(unions) > MAX_TRIGGER_TUPLES:
            fullest = nlargest(MAX_TRIGGER_TUPLES, unions, key=int.bit_count)
            unions = {held: unions[held] for held in fullest}
    rows, rest = [], tuple(unions.values())
    for _ in candidates:
        last, rest = zip(*rest, strict=True)
        rows.append(last)
    return np.array(rows[::-1])
