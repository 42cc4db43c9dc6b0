"""Whether the passage bears out a claim or a yes/no question, as far as its words can tell."""

from typing import NamedTuple

import numpy as np

from mc_latent.features.option_kinds import kind_of
from mc_latent.features.question import Question
from mc_latent.features.structured.cues import NEGATIONS, following_cue
from mc_latent.features.structured.matches import TermMatches, find_matches, sum_to_one
from mc_latent.features.structured.measures import spread_over_sentences
from mc_latent.features.table import Feature, Table
from mc_latent.features.terms import Text, term_of

_DENIALS = NEGATIONS | {"nobody", "neither", "nor", "without", "fail", "refuse", "deny"}
_FRAMING = """true false yes statement correct accord passage text story article author following
    ever really actually still"""
_NOT_CLAIMED = frozenset(map(term_of, [*_FRAMING.split(), *_DENIALS]))
"""As in "True or false, according to the passage: ..."."""
_KEPT_NEXT_DOOR = 0.7
"""What a word counts for in the sentence beside the one that states the claim."""

# Rounded from how often claims are true among BoolQ's and those made from MC500's options.
_COVERS, _TRUE_AT_COVER = (0.0, 0.85, 1.0), (0.25, 0.5, 0.8)
_TRUE_IF_CONTRADICTED = 0.25
_ON_TOPIC = 0.5
"""The cover from which a sentence is about the claim, and so can contradict it."""
_LIKELIER = 0.8
"""Of the chance that a claim is not true, what goes to the likelier of "no" and "unstated"."""


class ClaimFit(NamedTuple):
    """A claim beside the sentence that holds most of it."""

    cover: float
    """The share of the claim that is in or near the sentence."""
    replaced: bool
    """The sentence has another number or name in place of one of the claim's."""
    opposed: bool
    """Either the claim or the sentence is negated, and the other is not."""


def _verdict(question: Question) -> np.ndarray:
    """[O] log-probabilities, which are all below 0; zeros if the question is not a claim."""
    kinds = [kind_of(option.document.text) or "" for option in question.options]
    if not {"yes", "no"} <= set(kinds) <= {"yes", "no", "unstated"}:
        return np.zeros(len(kinds))
    chances = _chances(question)
    if "unstated" not in kinds:
        chances["no"] += chances["unstated"]
    return np.log([chances[kind] / kinds.count(kind) for kind in kinds])


def _chances(question: Question) -> dict[str, float]:
    """The chances of "yes", "no" and "unstated", taking the question as a claim."""
    cover, replaced, opposed = compare_claim(question)
    contradicted = cover >= _ON_TOPIC and (replaced or opposed)
    yes = (
        _TRUE_IF_CONTRADICTED if contradicted else float(np.interp(cover, _COVERS, _TRUE_AT_COVER))
    )
    no = (1 - yes) * (_LIKELIER if contradicted else 1 - _LIKELIER)
    return {"yes": yes, "no": no, "unstated": 1 - yes - no}


def compare_claim(question: Question) -> ClaimFit:
    matches = find_matches(question)
    claimed = matches.in_question * [term not in _NOT_CLAIMED for term in matches.terms]
    if not claimed.any():
        return ClaimFit(0.0, False, False)
    # What a claim is about may be named next door, but what it says must be in the sentence.
    is_topic = matches.has(question.text, "NOUN", "PROPN")[:, None] > 0
    spread = spread_over_sentences(question, _KEPT_NEXT_DOOR, _KEPT_NEXT_DOOR)
    nearby = np.where(is_topic, spread, matches.in_sentences)
    covers = sum_to_one(claimed * matches.rarity) @ nearby
    slot = int(covers.argmax())
    in_sentence = (matches.slot == slot) & (matches.strength * claimed[matches.term] > 0)
    denied = following_cue(question.passage, _DENIALS, True)[matches.token] & in_sentence
    # A word that the sentence also has outside the denial is not denied.
    is_denied = bool((matches.best(denied) > matches.best(in_sentence & ~denied)).any())
    return ClaimFit(
        float(covers[slot]),
        _is_replaced(matches, slot),
        is_denied != _is_negative(question.text),
    )


def _is_replaced(matches: TermMatches, slot: int) -> bool:
    passage, claim = matches.question.passage, matches.question.text
    sentence = passage.document.sentences[matches.question.shortlist[slot]]
    others = {
        passage.tokens[word].pos
        for word in range(sentence.first, sentence.stop)
        if passage.terms[word] not in matches.terms
    }
    absent = matches.in_sentences[:, slot] == 0
    return any((matches.has(claim, kind) * absent).any() for kind in others & {"NUM", "PROPN"})


def _is_negative(claim: Text) -> bool:
    """ "Isn't Bo here?" takes the same yes as "Is Bo here?"."""
    asks = len(claim.tokens) > 1 and claim.tokens[0].pos == "AUX"
    return any(token.lemma in _DENIALS for token in claim.tokens[2 * asks :])


_DESCRIPTION = "Whether one sentence states the claim, denies it, or has another number or name."
CLAIM = Table("claim", "option", (Feature("claim", "claim", _verdict, 1.0, _DESCRIPTION),))
