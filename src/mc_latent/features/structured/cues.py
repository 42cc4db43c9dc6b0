"""Features for particular wordings: negation, wishes, order in time, counts and lists."""

from itertools import pairwise

import numpy as np

from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.structured.matches import find_matches, sum_to_one
from mc_latent.features.structured.measures import by_phrase, near_terms, question_context
from mc_latent.features.terms import Text

NEGATIONS = frozenset({"not", "never", "no", "nothing", "none"})
UNREAL = frozenset(
    {"would", "could", "might", "maybe", "if", "or", "than"}
    | {"want", "think", "wish", "hope", "like"}
)
OUTCOME = frozenset({"but", "instead", "finally", "however", "decide", "choose"})
CAUSE = frozenset({"because", "since", "so"})
_CLAUSES = frozenset({"advcl", "ccomp", "parataxis", "acl:relcl"})
_LEAST_CONTEXT = 0.1  # Far from all the question's words, the stronger match still wins.
_SOON_WORDS = 20  # The distance from an event at which "soon" has fallen to 1/e.
_EVENT_SHARPNESS = 10  # High, so that the event is placed at about its one best match.


@remembered
def lemmas(text: Text) -> frozenset[str]:
    return frozenset(token.lemma for token in text.tokens)


def options_with(question: Question, words: frozenset[str] | set[str]) -> np.ndarray:
    return np.array([bool(lemmas(option) & words) for option in question.options])


@remembered
def clause_heads(text: Text) -> list[int]:
    """The head of each token's clause."""
    tokens, clauses = text.tokens, []
    for head in range(len(tokens)):
        while (token := tokens[head]).head >= 0 and token.relation not in _CLAUSES:
            if token.relation == "conj" and token.pos in ("VERB", "AUX"):
                break
            head = token.head
        clauses.append(head)
    return clauses


@remembered
def following_cue(text: Text, cues: frozenset[str], within_clause: bool) -> np.ndarray:
    """[tokens]: whether one of the cues comes earlier in the same clause, or sentence."""
    sentences = (
        each.first for each in text.document.sentences for _ in range(each.first, each.stop)
    )
    units = clause_heads(text) if within_clause else sentences
    opened, following = set(), []
    for token, part in zip(text.tokens, units, strict=True):
        following.append(part in opened)
        if token.lemma in cues:
            opened.add(part)
    return np.array(following)


@remembered
def _likeliest(question: Question) -> np.ndarray:
    """[M]: marks each term's match in the question's best context."""
    matches = find_matches(question)
    context = question_context(question)[matches.slot] + _LEAST_CONTEXT
    return matches.strength * context == matches.best(context)[matches.term]


def _share_following(question: Question, cues: frozenset[str], within_clause: bool) -> np.ndarray:
    matches = find_matches(question)
    following = following_cue(question.passage, cues, within_clause)[matches.token]
    return matches.option_weights @ matches.best(following & _likeliest(question))


def denied(question: Question) -> np.ndarray:
    """The passage negates the option's words, and neither question nor option does."""
    affirmed = ~options_with(question, NEGATIONS) & (not lemmas(question.text) & NEGATIONS)
    return _share_following(question, NEGATIONS, True) * affirmed


def only_imagined(question: Question) -> np.ndarray:
    return _share_following(question, UNREAL, True) * (not lemmas(question.text) & UNREAL)


def outcome(question: Question) -> np.ndarray:
    return _share_following(question, OUTCOME, False)


def cause(question: Question) -> np.ndarray:
    return _share_following(question, CAUSE, False) * ("why" in lemmas(question.text))


@remembered
def first_mention(question: Question) -> np.ndarray:
    """How far into the passage the option's words first occur; 1 for those that never do."""
    matches = find_matches(question)
    earliness = 1 - question.passage.progress[matches.token]
    return matches.option_weights @ (1 - matches.best(earliness * (matches.strength == 1)))


def ordinal(question: Question) -> np.ndarray:
    """The option's place among the options' first mentions is the one that is asked for."""
    mentions, asked = first_mention(question), lemmas(question.text)
    places = (mentions[:, None] > mentions + 1e-6).sum(1)
    wanted = {"first": 0, "second": 1, "third": 2, "last": len(places) - 1}
    return np.isin(places, [place for word, place in wanted.items() if word in asked])


def on_asked_side(question: Question) -> np.ndarray:
    """The option's words come soon after, or before, the event named after "after" or "before"."""
    matches, text = find_matches(question), question.text
    cue = next((i for i, token in enumerate(text.tokens) if token.lemma in ("after", "before")), -1)
    if cue < 0:
        return np.zeros(len(question.options))
    event = np.zeros(len(matches.terms))
    event[[matches.terms[text.terms[word]] for word in text.content_words if word > cue]] = 1
    event = sum_to_one(event * matches.rarity)
    fit = near_terms(question, by_phrase) @ event + event[matches.term] * matches.strength
    offsets = matches.word_offsets * (1 if text.tokens[cue].lemma == "after" else -1)
    soon = np.exp(np.abs(offsets) / -_SOON_WORDS) * (offsets > 1)
    event_at = sum_to_one(np.exp(_EVENT_SHARPNESS * fit) * matches.strength)
    return matches.option_weights @ matches.best(soon @ event_at)


def in_passage_order(question: Question) -> np.ndarray:
    """From 0.5 if the option's words come in the passage's order, to -0.5 if in reverse."""
    matches = find_matches(question)
    places = matches.best(
        _likeliest(question) * (matches.strength == 1) * (matches.token + 1)
    ).tolist()
    agreement = []
    for option in question.options:
        seen = (places[matches.terms[option.terms[word]]] for word in option.content_words)
        order, sources = [int(place) - 1 for place in seen if place], question.passage.source_of
        rising = [b > a for a, b in pairwise(order) if sources[a] == sources[b]]
        agreement.append(sum(rising) / len(rising) - 0.5 if rising else 0)
    return np.array(agreement)


def count_of_one(question: Question) -> np.ndarray:
    """ "One" is everywhere in a story, and seldom the answer to "how many"."""
    is_one = [bool({"zero", "one"} & set(option.terms)) for option in question.options]
    return np.array(is_one) * ("many" in lemmas(question.text))
