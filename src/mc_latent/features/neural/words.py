"""What is known of a word of q∘a before it is aligned: its kind, its role, and what is asked."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from mc_latent.features.neural.lattice import Lattice
from mc_latent.features.passage import remembered
from mc_latent.features.structured.cues import NEGATIONS, UNREAL, following_cue, lemmas
from mc_latent.features.structured.matches import ABOUT_THE_QUESTION

Measures = dict[str, tuple[Callable[[Lattice], Any], str]]
"""By name: how to compute a feature for all M words, and its description."""

MODIFIERS = ("amod", "compound", "nummod", "nmod:poss")
_QUANTIFIERS = ("all", "both", "none", "nothing", "neither", "nobody")
_LAST = ("last", "end", "finally")
_PARTS_OF_SPEECH = {
    "noun": "NOUN",
    "name": "PROPN",
    "verb": "VERB",
    "adjective": "ADJ",
    "adverb": "ADV",
    "number": "NUM",
}


@remembered
def labels(lattice: Lattice, field: str) -> np.ndarray:
    """[M]: a field of each word's token."""
    return np.array([getattr(token, field) for token in lattice.tokens])


@remembered
def negated(lattice: Lattice) -> np.ndarray:
    """[M]: a negation comes earlier in the word's clause."""
    return lattice.each_word(lambda text: following_cue(text, NEGATIONS, True))


@remembered
def time_cue(lattice: Lattice) -> int | None:
    """The question's "before" or "after"."""
    tokens = enumerate(lattice.question.text.tokens)
    return next((index for index, token in tokens if token.lemma in ("before", "after")), None)


def asks(lattice: Lattice, words: Collection[str]) -> bool:
    return not lemmas(lattice.question.text).isdisjoint(words)


def asked_end(lattice: Lattice) -> int:
    """1 if the question is about the last of something, -1 if about the first."""
    return asks(lattice, _LAST) - asks(lattice, ["first"])


def _among(field: str, values: Collection[str], lattice: Lattice) -> np.ndarray:
    return np.array([getattr(token, field) in values for token in lattice.tokens])


def _term_among(terms: Collection[str], lattice: Lattice) -> np.ndarray:
    return np.array([term in terms for term in lattice.matched.terms])


def _in_time_clause(lattice: Lattice) -> np.ndarray:
    cue = time_cue(lattice)
    places = [each[1] if each and each[0] == "question" else -1 for each in lattice.origins]
    return np.array(places) > (np.inf if cue is None else cue)


def _of_question(test: Callable[[Lattice], object], lattice: Lattice) -> np.ndarray:
    return np.full(len(lattice.word), test(lattice), bool)


def _asked_by(word: str | None, lattice: Lattice) -> bool:
    return lattice.focus.word == word and not asks(lattice, ["many"])


_QUESTIONS: dict[str, Callable[[Lattice], object]] = {
    "what is not so": lambda x: x.focus.negated,
    **{word: partial(_asked_by, word) for word in ("why", "who", "where", "when", "how")},
    "how many": lambda x: asks(x, ["many"]),
    "with no wh-word": partial(_asked_by, None),
    "before or after": lambda x: time_cue(x) is not None,
    "for the first": lambda x: asks(x, ["first"]),
    "for the last": lambda x: asks(x, _LAST),
    "about a wish or a condition": lambda x: asks(x, UNREAL),
    "for a name": lambda x: asks(x, ["name"]),
}

WORD_MEASURES: Measures = {
    "option's word": (lambda x: x.of_option, "The word comes from the option."),
    "rarity": (lambda x: x.matched.rarity, "Few sentences have the word."),
    "repeats the question": (lambda x: x.repeats_question, "The question has the word too."),
    "in rival options": (
        lambda x: (x.holders - 1).clip(0) / (len(x.rows) - 1),
        "The share of the other options that have the word.",
    ),
    "in every option": (lambda x: x.holders == len(x.rows), "All options have the word."),
    "asking word": (
        partial(_term_among, ABOUT_THE_QUESTION),
        'The word belongs to the asking, as "kind" does.',
    ),
    "asked-for noun": (
        lambda x: np.array([each == ("question", x.focus.noun) for each in x.origins]),
        "The word is the noun of the wh-phrase.",
    ),
    "negation": (partial(_among, "lemma", NEGATIONS), "The word is a negation."),
    "negated word": (negated, "The word's clause negates it."),
    "in a time clause": (_in_time_clause, 'The word follows "before" or "after" in the question.'),
    "one or zero": (partial(_term_among, ("one", "zero")), 'The word is "one" or "zero".'),
    "quantifier": (partial(_among, "lemma", _QUANTIFIERS), 'The word is like "all" or "none".'),
    "conjunct": (partial(_among, "relation", ["conj"]), "The word continues a list."),
    "subject": (partial(_among, "relation", ["nsubj"]), "The word is a subject."),
    "object": (partial(_among, "relation", ["obj"]), "The word is an object."),
    "modifier": (partial(_among, "relation", MODIFIERS), "The word modifies a noun."),
    "root": (lambda x: labels(x, "head") < 0, "The word heads the statement."),
    **{
        name: (partial(_among, "pos", [tag]), f"The word is tagged {tag}.")
        for name, tag in _PARTS_OF_SPEECH.items()
    },
    "in the passage": (lambda x: x.matched.exact.any(1), "The passage has the word's own stem."),
    "frequency": (lambda x: np.log1p(x.matched.exact.sum(1)) / 2, "How often the passage has it."),
    "best match": (lambda x: x.matched.strength.max(1), "Its best match anywhere."),
    "best spelling": (
        lambda x: x.matched.cosines[0].max(1),
        "Its highest cosine anywhere, before the encoder reads any context.",
    ),
    **{
        f"asks {name}": (partial(_of_question, test), f"The question asks {name}.")
        for name, test in _QUESTIONS.items()
    },
}
