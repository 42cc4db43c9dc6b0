"""The features of Smith et al. 2015, and of the baseline of Richardson et al. 2013."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from mc_latent.features.negation import is_inverted
from mc_latent.features.question import Question
from mc_latent.features.question_classes import classify
from mc_latent.features.smith.matching import BagMatches, Form, matches
from mc_latent.features.table import Feature, Table

Reading = Literal["paper", "authors"]
"""The system as its paper tells it, or as the authors' score files show it."""


class Component(NamedTuple):
    """One term of the score."""

    setting: str
    """The scorer's argument that weighs it."""
    name: str
    measure: Callable[[BagMatches], np.ndarray]
    description: str
    coreference: bool = False
    by: Form = "stem"
    """How words match, unless stemming is off."""


def _resolved(*components: Component) -> Iterable[Component]:
    for each in components:
        says = f"{each.description[:-1]}, with pronouns read as what they stand for."
        yield each._replace(
            name=f"{each.name} with coreference", description=says, coreference=True
        )


_PAPER = (
    Component(
        "windows",
        "windows",
        lambda m: m.windows(m.rarities),
        "How many rare words of the question and option lie close together in the passage.",
    ),
    Component(
        "whole_story",
        "whole story",
        lambda m: m.whole_story(m.inverse_counts * m.content),
        "How many words of the question and option the passage has anywhere.",
    ),
    Component(
        "two_sentences",
        "two sentences",
        BagMatches.two_sentences,
        "How many rare words of the question and option the two best sentences hold.",
    ),
    Component(
        "distance",
        "-distance",
        BagMatches.closeness,
        "How near the option's words are to the question's in the passage, at their farthest.",
    ),
)
_AUTHORS = (
    _PAPER[0]._replace(
        name="smoothed windows", measure=lambda m: m.windows(m.smoothed_counts), by="lemma"
    ),
    _PAPER[1]._replace(
        name="smoothed whole story",
        measure=lambda m: m.whole_story(m.smoothed_counts * m.keywords),
        by="spelling",
    ),
    Component(
        "two_sentences",
        "best sentences",
        BagMatches.best_sentences,
        "How many words of the question and option the best sentence holds, and half the next's.",
    ),
    Component(
        "distance",
        "-mean distance",
        BagMatches.mean_closeness,
        "How near the option's words are to the question's in the passage, on average.",
        by="spelling",
    ),
)
COMPONENTS: dict[Reading, tuple[Component, ...]] = {
    "paper": (*_PAPER, *_resolved(*_PAPER)),
    "authors": (*_AUTHORS, *_resolved(_AUTHORS[1])),
}
_ASK_FOR_NOUNS = {
    "paper": frozenset({"who", "which", "where", "numerical"}),
    "authors": frozenset({"who", "which", "where", "what", "when"}),
}


def uses_coreference(question: Question, reading: Reading = "paper") -> bool:
    """Section 4.2: questions that ask for a noun are scored again with pronouns replaced."""
    return not classify(question).isdisjoint(_ASK_FOR_NOUNS[reading])


def _matches(
    question: Question, stemming: bool, by: Form = "stem", coreference: bool = False
) -> BagMatches:
    return matches(question, by if stemming else "spelling", coreference)


def _value(
    component: Component, reading: Reading, stemming: bool, negation: bool, question: Question
) -> np.ndarray:
    if component.coreference and not uses_coreference(question, reading):
        return np.zeros(len(question.options))
    values = component.measure(_matches(question, stemming, component.by, component.coreference))
    if not (negation and is_inverted(question)):
        return values
    # The authors invert only the questions that an option absent from the story solves.
    inverts = reading == "paper" or _matches(question, stemming).has_absent_option
    return -values if inverts else values


def smith_table(stemming: bool = True, negation: bool = True, reading: Reading = "paper") -> Table:
    """Each component on the story as written, then on the story with its pronouns replaced."""
    features = tuple(
        Feature(
            each.name,
            "lex",
            partial(_value, each, reading, stemming, negation),
            description=each.description,
        )
        for each in COMPONENTS[reading]
    )
    name = "Smith" + ", the authors' reading" * (reading == "authors")
    name += ", unstemmed" * (not stemming) + ", no negation rule" * (not negation)
    return Table(name, "option", features)


def _sentence_overlap(stemming: bool, question: Question) -> np.ndarray:
    return _matches(question, stemming).sentences[:, question.shortlist]


def sentence_table(stemming: bool = True) -> Table:
    """Each sentence's overlap with the question and an option, which picks the evidence."""
    feature = Feature(
        "sentence overlap",
        "lex",
        partial(_sentence_overlap, stemming),
        description="How many rare words of the question and option the sentence holds.",
    )
    return Table("Smith by sentence" + ", unstemmed" * (not stemming), "sentence", (feature,))


RICHARDSON = Table(
    "Richardson",
    "option",
    (
        Feature(
            "sliding window",
            "lex",
            lambda x: _matches(x, stemming=False).sliding_window(),
            description="How many rare words of the question and option the best stretch holds.",
        ),
        Feature(
            "-distance",
            "lex",
            lambda x: _matches(x, stemming=False).closeness(),
            description=_PAPER[3].description,
        ),
    ),
)
