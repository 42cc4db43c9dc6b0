"""The features of Smith et al. 2015, and of the baseline of Richardson et al. 2013."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mc_latent.features.question import Question
from mc_latent.features.question_classes import classify
from mc_latent.features.smith.matching import Matches, matches
from mc_latent.features.table import Feature, Table

COMPONENTS: dict[str, Callable[[Matches], np.ndarray]] = {
    "windows": Matches.windows,
    "whole story": Matches.whole_story,
    "two sentences": Matches.two_sentences,
    "-distance": Matches.closeness,
}
WITH_COREFERENCE = " with coreference"

_COREFERENCE_CLASSES = frozenset({"who", "which", "where", "numerical"})
# "Why didn't she go?" asks for something that the story does say.
_NEVER_INVERTED = frozenset({"why", "how"})


def uses_coreference(question: Question) -> bool:
    """Section 4.2: questions that ask for a noun are scored again with pronouns replaced."""
    return not classify(question).isdisjoint(_COREFERENCE_CLASSES)


def is_inverted(question: Question) -> bool:
    """Section 4.2: a question that asks what is not so prefers the option that matches least."""
    classes = classify(question)
    return "negation" in classes and classes.isdisjoint(_NEVER_INVERTED)


def _component(
    measure: Callable[[Matches], np.ndarray],
    stemming: bool,
    coreference: bool,
    negation: bool,
    question: Question,
) -> np.ndarray:
    if coreference and not uses_coreference(question):
        return np.zeros(len(question.options))
    values = measure(matches(question, stemming, coreference))
    return -values if negation and is_inverted(question) else values


def smith_table(stemming: bool = True, negation: bool = True) -> Table:
    """Each component on the story as written, then on the story with its pronouns replaced."""
    return Table(
        "Smith" + ", unstemmed" * (not stemming) + ", no negation rule" * (not negation),
        "option",
        tuple(
            Feature(
                name + WITH_COREFERENCE * coreference,
                "lex",
                partial(_component, measure, stemming, coreference, negation),
            )
            for coreference in (False, True)
            for name, measure in COMPONENTS.items()
        ),
    )


def _sentence_overlap(stemming: bool, question: Question) -> np.ndarray:
    return matches(question, stemming, False).sentences[:, question.shortlist]


def sentence_table(stemming: bool = True) -> Table:
    """Each sentence's overlap with the question and an option: "two sentences" adds the best."""
    feature = Feature("sentence overlap", "lex", partial(_sentence_overlap, stemming))
    return Table("Smith by sentence" + ", unstemmed" * (not stemming), "sentence", (feature,))


RICHARDSON = Table(
    "Richardson",
    "option",
    (
        Feature("sliding window", "lex", lambda x: matches(x, False, False).sliding_window()),
        Feature("-distance", "lex", lambda x: matches(x, False, False).closeness()),
    ),
)
