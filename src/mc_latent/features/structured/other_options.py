"""Whether "all of the above", "both A and B", "none of these" or "not stated" holds."""

import numpy as np

from mc_latent.features.option_kinds import kind_of, references
from mc_latent.features.question import Question
from mc_latent.features.structured.cues import NEGATIONS, clause_heads, following_cue
from mc_latent.features.structured.matches import find_matches, sum_to_one
from mc_latent.features.structured.measures import question_context
from mc_latent.features.table import Feature, Table

# Round values, chosen on model-written questions and the mixed suite's choosing halves.
_STATED = 0.55
"""From this strength on, the passage gives an option as an answer."""
_UNSTATED = 0.35
"""Under this, it does not."""
_TRACE, _MISSING, _SHORT_OPTION = 0.05, 0.3, 2
_EXACTNESS = 3
"""A similar word is as likely a rival ("pears" for "apples") as a paraphrase, so it fades."""
_CHANCE_IF_PLAIN, _CHANCE_IF_LIKELY = 0.75, 0.52
"""Words that are missing may only have been paraphrased, so most denials barely win."""
_CHANCE_OTHERWISE = 0.08
"""Shared among the options about others that do not hold."""


def _verdict(question: Question) -> np.ndarray:
    """[O] log-probabilities of the options about others, which are below 0; 0 for the rest."""
    options = [option.document.text for option in question.options]
    found, verdict = references(options), np.zeros(len(options))
    if not found:
        return verdict
    stated, on_topic = _stated(question), question_context(question).max() >= _STATED
    holding = []
    for at, (affirms, others) in found.items():
        verdict[at] = np.log(_CHANCE_OTHERWISE / len(found))
        is_none = not affirms and kind_of(options[at]) != "unstated"
        # Affirming beats denying, and the widest claim wins.
        if affirms and stated[others].min() >= _STATED:
            holding.append((len(others), at))
        elif is_none and on_topic and stated[others].max() < _UNSTATED:
            holding.append((1, at))
        elif not affirms and _is_silent(question, others):
            holding.append((-is_none, at))
    if holding:
        at = max(holding)[1]
        affirms, others = found[at]
        # A name or a noun or two is seldom paraphrased without a trace.
        short = find_matches(question).in_options[others].sum(1).max() <= _SHORT_OPTION
        plain = affirms or (max(holding)[0] == 1 and short and stated[others].max() < _TRACE)
        verdict[at] = np.log(_CHANCE_IF_PLAIN if plain else _CHANCE_IF_LIKELY)
    return verdict


def is_plain(verdict: float) -> bool:
    """Whether the passage's own words show that an option with this value holds."""
    return bool(np.isclose(verdict, np.log(_CHANCE_IF_PLAIN)))


def _is_silent(question: Question, options: list[int]) -> bool:
    """Part of the question is missing, and the rest shares a sentence with none of the options."""
    matches = find_matches(question)
    in_sentences = matches.in_sentences**_EXACTNESS
    covers = _own_words(question)[options] @ in_sentences
    together = covers * (matches.question_weights @ in_sentences)
    paraphrased = _TRACE < covers.max() < 1 - _TRACE
    missing = matches.question_weights @ (matches.count == 0)
    return bool(missing > _MISSING and together.max() < _TRACE and not paraphrased)


def _own_words(question: Question) -> np.ndarray:
    """[O, U]: even weights on the words that an option does not share with the question."""
    matches = find_matches(question)
    return sum_to_one(matches.in_options * (1 - matches.in_question))


def _stated(question: Question) -> np.ndarray:
    """[O]: how much of each option stands, not denied, in the sentences about the question."""
    matches, context = find_matches(question), question_context(question)
    after_denial = following_cue(question.passage, NEGATIONS, True)
    # A subject stands before the denial of its verb.
    denied = (after_denial | after_denial[clause_heads(question.passage)])[matches.token]
    asks_denial = any(token.lemma in NEGATIONS for token in question.text.tokens)
    in_sentences = np.zeros_like(matches.in_sentences)
    strengths = matches.strength**_EXACTNESS * (denied == asks_denial)
    np.maximum.at(in_sentences, (matches.term, matches.slot), strengths)
    fit = context / context.max() if context.any() else np.ones_like(context)
    return (_own_words(question) @ in_sentences * fit).max(1)


_DESCRIPTION = "Whether the passage states all, or none, of the options that this one is about."
OTHER_OPTIONS = Table(
    "other options", "option", (Feature("other options", "wording", _verdict, 1.0, _DESCRIPTION),)
)
