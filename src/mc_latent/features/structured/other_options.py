"""Whether "all of the above", "both A and B", "none of these" or "not stated" holds."""

import numpy as np

from mc_latent.features.option_kinds import kind_of, references
from mc_latent.features.question import Question
from mc_latent.features.structured.cues import NEGATIONS, following_cue
from mc_latent.features.structured.matches import find_matches, sum_to_one
from mc_latent.features.structured.nearness import question_context
from mc_latent.features.table import Feature, Table

# Round values, chosen on model-written questions and the mixed suite's choosing halves.
_STATED = 0.55
"""From this strength on, the passage gives an option as an answer."""
_UNSTATED = 0.35
"""Under this, it does not."""
_CHANCE_IF_AFFIRMED, _CHANCE_IF_DENIED = 0.75, 0.52
"""Words that are missing may only have been paraphrased, so a denial barely wins."""
_CHANCE_OTHERWISE = 0.08
"""Shared among the options about others that do not hold."""


def _verdict(question: Question) -> np.ndarray:
    """[O] log-probabilities of the options about others, which are below 0; 0 for the rest."""
    options = [option.document.text for option in question.options]
    found, verdict = references(options), np.zeros(len(options))
    if not found:
        return verdict
    stated, context = _stated(question), question_context(question).max()
    holding = []
    for at, (affirms, others) in found.items():
        unstated = kind_of(options[at]) == "unstated"
        if affirms:
            holds = stated[others].min() >= _STATED
        else:
            holds = stated[others].max() * (context if unstated else 1) < _UNSTATED
        verdict[at] = np.log(_CHANCE_OTHERWISE / len(found))
        if holds:
            # Affirming beats denying, and the widest claim wins. Of "none" and "not stated", the
            # first needs a passage that does speak of the question.
            holding.append((affirms, len(others), unstated != (context >= _STATED), at))
    if holding:
        affirms, *_, at = max(holding)
        verdict[at] = np.log(_CHANCE_IF_AFFIRMED if affirms else _CHANCE_IF_DENIED)
    return verdict


def _stated(question: Question) -> np.ndarray:
    """[O]: how much of each option stands, not denied, in the sentences about the question."""
    matches, context = find_matches(question), question_context(question)
    denied = following_cue(question.passage, NEGATIONS, True)[matches.token]
    asks_denial = any(token.lemma in NEGATIONS for token in question.text.tokens)
    in_sentences = np.zeros_like(matches.in_sentences)
    # A similar word is as likely a rival ("pears" for "apples") as a paraphrase.
    strengths = matches.strength**3 * (denied == asks_denial)
    np.maximum.at(in_sentences, (matches.term, matches.slot), strengths)
    own = sum_to_one(matches.in_options * (1 - matches.in_question))
    fit = context / context.max() if context.any() else np.ones_like(context)
    return (own @ in_sentences * fit).max(1)


_DESCRIPTION = "Whether the passage states all, or none, of the options that this one is about."
OTHER_OPTIONS = Table(
    "other options", "option", (Feature("other options", "wording", _verdict, 1.0, _DESCRIPTION),)
)
