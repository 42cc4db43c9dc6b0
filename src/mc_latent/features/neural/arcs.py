"""The tree over a hypothesis's words, and how close the tokens at the two ends of an arc are."""

import zlib
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

from mc_latent.features.neural.lattice import Lattice
from mc_latent.features.neural.states import column, same
from mc_latent.features.padding import pad
from mc_latent.features.passage import Passage, remembered
from mc_latent.features.structured.cues import clause_heads
from mc_latent.features.structures import Variables, contracted_heads
from mc_latent.features.terms import Text

Shape = Literal["dependency", "chain", "random", "none"]
"""What ties the words together. All but the first are controls."""

_NAMING = ("name", "call")
_STEP_LENGTHS = (
    dict.fromkeys(("appos", "compound", "flat"), 0.3)
    | dict.fromkeys(("amod", "nummod", "xcomp", "nmod:poss"), 0.6)
    | dict.fromkeys(("advcl", "ccomp", "parataxis", "conj"), 1.5)
)
"""A relation's length in a path, where it is not 1: short inside a phrase, long between clauses."""


class Arcs:
    """Each of M words' arc from its head. Pairs of states are [M, head's K, word's K]."""

    def __init__(self, lattice: Lattice, shape: Shape) -> None:
        self.lattice, self.passage = lattice, lattice.question.passage
        trees = zip(lattice.question.hypotheses, lattice.by_option, strict=True)
        self.heads = pad([np.array(_heads(text, words, shape)) for text, words in trees], -1)
        """[O, N]"""
        self.head = np.take_along_axis(lattice.rows, self.heads.clip(0), 1)[lattice.rows >= 0]
        self.upper, self.lower = lattice.token[self.head][:, :, None], lattice.token[:, None]
        self.apart = self.upper != self.lower

    def variables(self) -> Variables:
        x, real = self.lattice, self.lattice.rows >= 0
        slots, tokens = (np.where(real[..., None], x.arranged(v), -1) for v in (x.slot, x.token))
        words = np.where(real, x.arranged(x.word), -1)
        return Variables(self.heads, words, slots, tokens, np.ones(len(words), int))

    @cached_property
    def sentences(self) -> np.ndarray:
        """How many sentences the word's token lies after the head's."""
        numbers = self.lattice.places.shortlist[self.lattice.slot]
        steps = self.passage.steps(numbers[:, None], numbers[self.head][:, :, None])
        return steps.astype(np.float32)

    @cached_property
    def words(self) -> np.ndarray:
        """How many words it does."""
        positions = self.passage.word_positions
        return positions[self.lower] - positions[self.upper]

    def within(self, words: float) -> np.ndarray:
        return np.exp(np.abs(self.words) / -words) * self.apart

    def in_order(self) -> np.ndarray:
        head_first = self.lattice.word[self.head] < self.lattice.word
        return self.within(10) * ((self.words > 0) == head_first[:, None, None])

    def in_one_clause(self) -> np.ndarray:
        clauses = _clauses(self.passage)
        return (clauses[self.upper] == clauses[self.lower]) & self.apart

    @cached_property
    def paths(self) -> np.ndarray:
        """[2, M, K, K]: the dependency path's steps, and its length. Infinite if there is none."""
        joined = (self.sentences == 0) & self.apart
        ends = (np.broadcast_to(each, joined.shape)[joined] for each in (self.upper, self.lower))
        steps = self.passage.paths(*ends)
        taken = steps >= 0
        paths = np.full((2, *joined.shape), np.inf, np.float32)
        paths[:, joined] = taken.sum(1), (taken * _step_lengths(self.passage)[steps]).sum(1)
        return paths

    @cached_property
    def by_path(self) -> np.ndarray:
        return 0.7 ** (self.paths[0] - 1)


@remembered
def arcs(lattice: Lattice, shape: Shape) -> Arcs:
    return Arcs(lattice, shape)


def _heads(text: Text, words: list[int], shape: Shape) -> list[int]:
    if shape == "dependency":
        return contracted_heads(text, words)
    heads = list(range(-1, len(words) - 1)) if shape == "chain" else [-1] * len(words)
    if shape == "random":
        generator = np.random.default_rng(zlib.crc32(text.document.text.encode()))
        order = generator.permutation(len(words)).tolist()
        for placed, word in enumerate(order[1:], 1):
            heads[word] = order[generator.integers(placed)]
    return heads


@remembered
def _clauses(passage: Passage) -> np.ndarray:
    return np.array(clause_heads(passage))


@remembered
def _step_lengths(passage: Passage) -> np.ndarray:
    """[tokens]: the length of the step to each token's head. "A dog named Rex" is one phrase."""
    tokens, lengths = passage.tokens, []
    for token in tokens:
        names = token.relation != "nsubj" and tokens[token.head].lemma in _NAMING
        relation = "appos" if names or token.lemma in _NAMING else token.relation
        lengths.append(_STEP_LENGTHS.get(relation, 1))
    return np.array(lengths, np.float32)


ARC_MEASURES: dict[str, tuple[Callable[[Arcs], np.ndarray], str]] = {
    "one sentence": (lambda x: x.sentences == 0, "Word and head align in one sentence."),
    "sentences after": (
        lambda x: (x.sentences > 0) * 0.6 ** np.abs(x.sentences),
        "The word aligns a few sentences after its head.",
    ),
    "sentences before": (
        lambda x: (x.sentences < 0) * 0.6 ** np.abs(x.sentences),
        "The word aligns a few sentences before its head.",
    ),
    "one clause": (Arcs.in_one_clause, "They align in one clause."),
    "two tokens": (lambda x: x.apart, "They do not share a token."),
    "within 3 words": (lambda x: x.within(3), "They align within about 3 words."),
    "within 10 words": (lambda x: x.within(10), "They align within about 10 words."),
    "within 40 words": (lambda x: x.within(40), "They align within about 40 words."),
    "in order": (Arcs.in_order, "They align close together, in their own order."),
    "short path": (lambda x: x.by_path, "Few dependencies join their tokens."),
    "one phrase": (
        lambda x: 1.3 * 0.55 ** x.paths[1],
        "The dependencies that join their tokens stay inside a phrase.",
    ),
    "same dependency": (
        lambda x: column(x.passage, "head")[x.lower] == x.upper,
        "The word's token depends on the head's token.",
    ),
    "path, same relation": (
        lambda x: x.by_path * same(x.lattice, "relation")[:, None],
        "A short path joins their tokens, and the word keeps its relation.",
    ),
}
