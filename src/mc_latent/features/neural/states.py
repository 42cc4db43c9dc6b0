"""How a word fits one passage token. Nothing here looks at the option's other words' matches."""

from functools import partial

import numpy as np

from mc_latent.features.neural.encoder import DEPTHS
from mc_latent.features.neural.lattice import Lattice
from mc_latent.features.neural.words import (
    MODIFIERS,
    Measures,
    asked_end,
    labels,
    negated,
    time_cue,
)
from mc_latent.features.passage import Passage, remembered
from mc_latent.features.structured.cues import CAUSE, NEGATIONS, OUTCOME, UNREAL, following_cue
from mc_latent.features.structured.matches import sum_to_one
from mc_latent.features.terms import Text, unigrams

_OBJECTS = ("obj", "obl")
_EVENT_WORDS, _SOON_WORDS = 4, 20
"""The distances at which being part of an event, and soon after it, have fallen to 1/e."""
_EVENT_SHARPNESS = 12
_EVENT_MATCHES = 6
_ORDER_SHARPNESS = 8


@remembered
def column(passage: Passage, field: str) -> np.ndarray:
    """[tokens]: a field of each of the passage's tokens."""
    return np.array(
        [getattr(token, field) for token in passage.tokens], int if field == "head" else object
    )


@remembered
def same(lattice: Lattice, field: str) -> np.ndarray:
    """[M, K]: the token has the word's own value in this field."""
    return _theirs(lattice, field) == labels(lattice, field)[:, None]


@remembered
def _theirs(lattice: Lattice, field: str) -> np.ndarray:
    return column(lattice.question.passage, field)[lattice.token]


@remembered
def _exact(lattice: Lattice) -> np.ndarray:
    return lattice.at_states(lattice.matched.exact)


@remembered
def _strength(lattice: Lattice) -> np.ndarray:
    return lattice.at_states(lattice.matched.strength)


@remembered
def _markers(text: Text) -> np.ndarray:
    """[tokens]: each token's preposition or conjunction."""
    markers = np.full(len(text.tokens), "", object)
    for token in text.tokens:
        if token.relation in ("case", "mark") and token.head >= 0:
            markers[token.head] = token.lemma
    return markers


@remembered
def _facts(passage: Passage) -> dict[str, np.ndarray]:
    indices, places = np.arange(len(passage.tokens)), passage.places(unigrams)
    relations = column(passage, "relation")
    quotes = np.cumsum([False, *(token.spelling == '"' for token in passage.tokens)])
    return {
        "pronoun": np.isin(indices, list(passage.referents)),
        "content": np.isin(indices, passage.content_words),
        "quoted": (quotes[1:] - quotes[passage.bounds[passage.source_of]]) % 2,
        "frequency": np.log1p([len(places.get(term, ())) for term in passage.terms]) / 2,
        "subject": relations == "nsubj",
        "object": np.array([each in _OBJECTS for each in relations]),
        "modifier": np.array([each in MODIFIERS for each in relations]),
    }


def _fact(name: str, lattice: Lattice) -> np.ndarray:
    return _facts(lattice.question.passage)[name][lattice.token]


def _after(cues: frozenset[str], within_clause: bool, lattice: Lattice) -> np.ndarray:
    return following_cue(lattice.question.passage, cues, within_clause)[lattice.token]


def _same_marker(lattice: Lattice) -> np.ndarray:
    own = lattice.each_word(_markers)[:, None]
    return (_markers(lattice.question.passage)[lattice.token] == own) & (own != "")


def _swapped_role(lattice: Lattice) -> np.ndarray:
    own = labels(lattice, "relation")[:, None]
    as_subject = _fact("subject", lattice) & np.isin(own, _OBJECTS)
    return as_subject | (_fact("object", lattice) & (own == "nsubj"))


def _rivals_word(lattice: Lattice) -> np.ndarray:
    asked, places = set(lattice.asked.terms), lattice.places
    held = np.array([places.holding(list(own - asked)).any(0) for own in lattice.option_terms])
    return lattice.at_states((held.sum(0) > held)[lattice.option]) & ~_exact(lattice)


def _beside(step: int, lattice: Lattice) -> np.ndarray:
    """The cosine of the two heads, or with a `step` of the two neighbours on that side."""
    places, lengths = lattice.places, [each.words.shape[1] for each in lattice.states]
    own = lattice.word + step if step else labels(lattice, "head")
    shift = step or _theirs(lattice, "head") - lattice.token
    theirs = lattice.place + shift
    exists = ((own >= 0) & (own < np.array(lengths)[lattice.option]))[:, None]
    exists = exists & (theirs >= 0) & (theirs < len(places.tokens)) & (lattice.token + shift >= 0)
    sources = places.passage.source_of[places.tokens]
    exists &= sources[theirs * exists] == sources[lattice.place]
    own = own + (np.cumsum(lengths) - lengths)[lattice.option]
    return _spelling_cosines(lattice)[own[:, None] * exists, theirs * exists] * exists


@remembered
def _spelling_cosines(lattice: Lattice) -> np.ndarray:
    """[all the hypotheses' tokens, T]"""
    spellings = np.concatenate([each.words[0].numpy() for each in lattice.states])
    return spellings @ lattice.places.word_states[0].numpy().T


def _like_asking(word: int | None, depth: int, lattice: Lattice) -> np.ndarray:
    if word is None:
        return np.zeros(lattice.place.shape)
    cosines = lattice.places.word_states[depth] @ lattice.asking_states.words[depth, word]
    return cosines.numpy()[lattice.place]


def _on_asked_side(lattice: Lattice) -> np.ndarray:
    """From 1 just on the asked side of the event after "before" or "after", to -1 on the other."""
    if (cue := time_cue(lattice)) is None:
        return np.zeros(lattice.place.shape)
    positions = lattice.question.passage.word_positions[lattice.places.tokens]
    strength = lattice.asked.strength**2
    merit = strength * (lattice.question_context[lattice.places.slots] + 0.1)
    best = np.argsort(-merit, kind="stable")[:, :_EVENT_MATCHES]
    near = np.exp(np.abs(positions[:, None, None] - positions[best]) / -_EVENT_WORDS)
    weights = sum_to_one(lattice.question_weights * (np.array(lattice.asked_words) > cue))
    fit = (near * np.take_along_axis(strength, best, 1)).max(-1) @ weights
    used, inverse = np.unique(lattice.place, return_inverse=True)
    offsets = positions[used, None] - positions
    sides = np.exp(np.abs(offsets) / -_SOON_WORDS) * np.sign(offsets)
    direction = 1 if lattice.question.text.tokens[cue].lemma == "after" else -1
    return direction * (sides @ sum_to_one(np.exp(_EVENT_SHARPNESS * fit)))[inverse]


@remembered
def _progress(lattice: Lattice) -> np.ndarray:
    """[T]: how far each place is into those of its own source."""
    sources = lattice.places.passage.source_of[lattice.places.tokens]
    before = np.arange(len(sources)) - np.searchsorted(sources, sources)
    return before / np.bincount(sources)[sources]


def _earliest(lattice: Lattice) -> np.ndarray:
    """[M]: the progress at each word's first occurrence; 1 if it has none."""
    return np.where(lattice.matched.exact, _progress(lattice), 1).min(1)


def _position(lattice: Lattice) -> np.ndarray:
    return _progress(lattice)[lattice.place]


def _at_asked_end(lattice: Lattice) -> np.ndarray:
    """From 1 if the token lies beyond all rival options, towards the asked end, to -1."""
    firsts, count = lattice.option_weights @ _earliest(lattice), len(lattice.rows)
    beyond = np.tanh(_ORDER_SHARPNESS * (_position(lattice)[..., None] - firsts))
    rivals = lattice.option[:, None, None] != np.arange(count)
    return asked_end(lattice) * (beyond * rivals).sum(-1) / (count - 1)


def _cosine(depth: int, lattice: Lattice) -> np.ndarray:
    return lattice.at_states(lattice.matched.cosines[depth])


COSINE_MEASURES: Measures = {
    **{
        f"cosine at depth {depth}": (
            partial(_cosine, depth),
            f"The cosine of word and token after {depth}/{DEPTHS - 1} of the encoder's layers.",
        )
        for depth in range(DEPTHS)
    },
    "cosine with the sentence": (
        lambda x: np.take_along_axis(x.matched.sentence_cosines, x.slot, 1),
        "The cosine of the word and the token's whole sentence.",
    ),
}
"""What fine-tuning computes again, in this order."""

STATE_MEASURES: Measures = {
    "match": (_strength, "How well the token matches, by stem and by cosine."),
    "same stem": (_exact, "The token has the word's stem."),
    "short of the best": (
        lambda x: _strength(x) - x.matched.strength.max(1, keepdims=True),
        "How much worse it matches than the word's best token.",
    ),
    "unwanted match": (
        lambda x: _strength(x) * x.of_option[:, None] * x.focus.negated,
        "An option's word matches, and the question asks for what is not so.",
    ),
    "same form": (lambda x: same(x, "text"), "The token is spelt the same."),
    "same part of speech": (lambda x: same(x, "pos"), "Both have one part of speech."),
    "same relation": (lambda x: same(x, "relation"), "Both have one dependency relation."),
    "same preposition": (_same_marker, "Both have one preposition or conjunction."),
    "swapped role": (_swapped_role, "One is a subject and the other an object."),
    "like heads": (partial(_beside, 0), "The cosine of their heads."),
    "like words before": (partial(_beside, -1), "The cosine of the words before them."),
    "like words after": (partial(_beside, 1), "The cosine of the words after them."),
    "question's token": (
        lambda x: x.asked.exact.max(0)[x.place] & ~_exact(x),
        "The token is another word, which the question has.",
    ),
    "rival's token": (_rivals_word, "The token is another word, which another option has."),
    "denied": (partial(_after, NEGATIONS, True), "The token's clause negates it."),
    "other polarity": (
        lambda x: _after(NEGATIONS, True, x) != negated(x)[:, None],
        "Just one of word and token is negated.",
    ),
    "only imagined": (partial(_after, UNREAL, True), "The token is in a wish or a condition."),
    "an outcome": (partial(_after, OUTCOME, False), 'The token follows a word such as "but".'),
    "a cause": (partial(_after, CAUSE, False), 'The token follows a word such as "because".'),
    "pronoun token": (partial(_fact, "pronoun"), "The token is a resolved pronoun."),
    "content token": (partial(_fact, "content"), "The token is no function word."),
    "quoted token": (partial(_fact, "quoted"), "The token is inside quotation marks."),
    "frequent token": (partial(_fact, "frequency"), "How often the passage has the token."),
    "subject token": (partial(_fact, "subject"), "The token is a subject."),
    "object token": (partial(_fact, "object"), "The token is an object."),
    "modifier token": (partial(_fact, "modifier"), "The token modifies a noun."),
    "position": (_position, "How far into the passage the token is."),
    "first mention": (
        lambda x: _exact(x) & (_position(x) == _earliest(x)[:, None]),
        "The token is the word's first occurrence.",
    ),
    "sentence length": (lambda x: np.log(x.places.lengths)[x.slot] / 3, "The sentence's length."),
    "sentence like the question": (
        lambda x: x.question_cosines[x.slot],
        "The cosine of the token's sentence and the question, without any option.",
    ),
    "short of the likest sentence": (
        lambda x: x.question_cosines[x.slot] - x.question_cosines.max(),
        "How much lower that cosine is than the highest.",
    ),
    "like the wh-word": (
        lambda x: _like_asking(next(iter(x.focus.phrase), None), DEPTHS - 1, x),
        "The cosine of the token and the question's wh-word.",
    ),
    "like the asked-for noun": (
        lambda x: _like_asking(x.focus.noun, 1, x),
        "The cosine of the token and the noun of the wh-phrase.",
    ),
    "before or after, as asked": (_on_asked_side, "The token is on the asked side of an event."),
    "first or last, as asked": (_at_asked_end, "The token lies beyond the other options."),
}
