"""The question classes of Smith et al. 2015, Table 3."""

from functools import partial

import numpy as np

from mc_latent.features.passage import remembered
from mc_latent.features.question import Question
from mc_latent.features.table import Feature, Table
from mc_latent.text.document import Token
from mc_latent.text.focus import question_focus

WH_CLASSES = ("what", "who", "when", "how", "which", "where", "why", "whose", "other")
"""Every question is in exactly one of these."""
CLASSES = (*WH_CLASSES, "negation", "temporal", "numerical", "narrative", "quantifier")

_MARKS = {name: f'asks "{name}"' for name in WH_CLASSES} | {
    "other": "has no question word",
    "negation": "is negated",
    "temporal": "speaks of time or of the order of events",
    "numerical": "or an option holds a number",
    "narrative": "is about the story as a story",
    "quantifier": 'has a word such as "all" or "many"',
}
_TEMPORAL = frozenset({"before", "after", "while", "during", "until", "since"})
_NARRATIVE = frozenset({"story", "character", "passage", "narrator", "author", "paragraph"})
_QUANTIFIERS = frozenset(
    {"all", "any", "both", "each", "every", "few", "many", "most", "much", "several", "some"}
)


@remembered
def classify(question: Question) -> frozenset[str]:
    """The question's wh-word, or "other", and each further class of `CLASSES` that it is in."""
    document = question.text.document
    focus = question_focus(document)
    lemmas = {token.lemma for token in document.tokens}
    words = {token.spelling.lower() for token in document.tokens}
    texts = (question.text, *question.options)
    further = {
        "negation": focus.negated,
        "temporal": bool(words & _TEMPORAL) or any(map(_is_time_modifier, document.tokens)),
        "numerical": any(token.tag == "CD" for text in texts for token in text.tokens),
        "narrative": bool(lemmas & _NARRATIVE),
        "quantifier": bool(words & _QUANTIFIERS),
    }
    wh_word = "who" if focus.word == "whom" else focus.word or "other"
    return frozenset({wh_word, *(name for name, holds in further.items() if holds)})


def _is_time_modifier(token: Token) -> bool:
    return token.relation.endswith(":unmarked") and token.entity in ("DATE", "TIME")


def _is_in(name: str, question: Question) -> np.ndarray:
    return np.array([name in classify(question)])


CLASS_TABLE = Table(
    "question classes",
    "option",
    tuple(
        Feature(name, "class", partial(_is_in, name), None, f"Whether the question {_MARKS[name]}.")
        for name in CLASSES
    ),
)
"""A 0 or 1 for each of `CLASSES`, so that the feature cache can supply them with no parser."""
