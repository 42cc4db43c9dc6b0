"""η, the first row of Table 2, under each reading that the paper allows."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from mc_latent.features.question import Question
from mc_latent.features.similarity import WINDOW_SIZES, Cosine, Overlap, cos, dep, lex, overlap
from mc_latent.features.table import Feature, Table
from mc_latent.features.terms import Items, bigrams, trigrams, unigrams

Windows = Literal["all", "best", "best_of_each_size"]
"""Σ_wd: every window as long as q∘a, as printed; the best of them, as in Richardson et al.'s
baseline; or the best window of each size, as in Smith et al.'s."""

_Measure = Callable[[Question], Overlap | Cosine]

_TOGETHER: dict[str, tuple[str, tuple[Items, ...]]] = {
    "lex": ("Words and short phrases", (unigrams, bigrams, trigrams))
}
_APART: dict[str, tuple[str, tuple[Items, ...]]] = {
    "lex1": ("Words", (unigrams,)),
    "lex2": ("Two-word phrases", (bigrams,)),
    "lex3": ("Three-word phrases", (trigrams,)),
}
_SIMILARITY = "How close in meaning the stated answer is to"


def lexical_table(
    windows: Windows = "all",
    ngrams_apart: bool = False,
    absolute_gap: bool = False,
    mean_cosine: bool = False,
    by_length: bool = False,
) -> Table:
    """With `ngrams_apart`, unigrams, bigrams and trigrams are three counts and not one.

    Against best windows, a sum of cosines over sentences would outweigh the rest in a long
    passage. `mean_cosine` divides it by their number. `absolute_gap` drops the sign of the gap
    between the option's best sentence and the question's. `by_length` divides each count by the
    root of q∘a's number of content words, so that a long option gains less by its length.
    """
    counts = [
        (name, f"{items} that the stated answer shares with", partial(_shared, kinds))
        for name, (items, kinds) in (_APART if ngrams_apart else _TOGETHER).items()
    ]
    features = (
        *(_window_feature(windows, "lex", *count) for count in counts),
        _window_feature(windows, "cos", "cos", _SIMILARITY, lambda x: cos(x, "q∘a")),
        *(feature for count in counts for feature in _sentence_features(*count)),
        _MEAN_COSINE if mean_cosine else _SUMMED_COSINE,
        Feature(
            "Σ dep(q∘a, t)",
            "dep",
            partial(_shrunk, lambda x: dep(x, "q∘a").sentences.sum(1)),
            description="Grammatical links that the stated answer shares with each sentence, "
            "added up.",
        ),
    )
    if by_length:
        features = tuple(_by_length(f) if f.group == "lex" else f for f in features)
    readings = [windows.replace("_", " ")] * (windows != "all")
    readings += ["n-grams apart"] * ngrams_apart + ["absolute gap"] * absolute_gap
    readings += ["mean cosine"] * mean_cosine + ["by length"] * by_length
    gap = _ABSOLUTE_GAP if absolute_gap else _SIGNED_GAP
    return Table(", ".join(["η", *readings]), "option", (*features, gap))


def _shared(kinds: tuple[Items, ...], question: Question) -> Overlap:
    return overlap(question, "q∘a", *kinds)


def _by_length(feature: Feature) -> Feature:
    says = f"{feature.description[:-1]}, allowing for its length."
    compute = partial(_over_root_length, feature.compute)
    return Feature(f"{feature.name} / √n", feature.group, compute, description=says)


def _over_root_length(compute: Callable[[Question], np.ndarray], question: Question) -> np.ndarray:
    lengths = [len(dict(unigrams(text))) or 1 for text in question.hypotheses]
    return compute(question) / np.sqrt(lengths)


def _shrunk(compute: Callable[[Question], np.ndarray], question: Question) -> np.ndarray:
    """A value that grows with the passage, shrunk to the length of its shortlist."""
    return compute(question) * (len(question.shortlist) / question.passage.sentence_count)


def _window_feature(
    windows: Windows, group: str, operator: str, says: str, measure: _Measure
) -> Feature:
    readings: dict[Windows, tuple[str, str, Callable[[Question], np.ndarray]]] = {
        "all": (
            f"Σ {operator}(q∘a, window)",
            "every stretch of the passage as long as itself, added up",
            partial(_shrunk, lambda x: measure(x).window_sum()),
        ),
        "best": (
            f"max {operator}(q∘a, window)",
            "the best stretch of the passage as long as itself",
            lambda x: measure(x).best_windows(),
        ),
        "best_of_each_size": (
            f"Σ max {operator}(q∘a, window)",
            "the best stretch of the passage of each length from 2 to 30 words, added up",
            lambda x: measure(x).best_windows(WINDOW_SIZES),
        ),
    }
    name, where, compute = readings[windows]
    return Feature(name, group, compute, description=f"{says} {where}.")


def _sentence_features(
    operator: str, says: str, shared: Callable[[Question], Overlap]
) -> tuple[Feature, Feature]:
    return (
        Feature(
            f"max {operator}(q∘a, t)",
            "lex",
            lambda x: shared(x).sentences.max(1),
            description=f"{says} its best sentence.",
        ),
        Feature(
            f"max {operator}(q∘a, t ∪ t+1)",
            "lex",
            lambda x: shared(x).adjacent().max(1),
            description=f"{says} its best two sentences in a row.",
        ),
    )


def _best_sentence_gap(question: Question) -> np.ndarray:
    option, asked = (lex(question, span).sentences.argmax(1) for span in ("a", "q"))
    return question.passage.steps(option, asked, question.passage.longest_source)


_SUMMED_COSINE = Feature(
    "Σ cos(q∘a, t)",
    "cos",
    partial(_shrunk, lambda x: cos(x, "q∘a").sentences.sum(1)),
    description=f"{_SIMILARITY} each sentence, added up.",
)
_MEAN_COSINE = Feature(
    "mean cos(q∘a, t)",
    "cos",
    lambda x: cos(x, "q∘a").sentences.mean(1),
    description=f"{_SIMILARITY} the passage's sentences, on average.",
)
_SIGNED_GAP = Feature(
    "argmax lex(a, t) - argmax lex(q, t)",
    "lex",
    partial(_shrunk, _best_sentence_gap),
    description="How many sentences the option's best match comes after the question's.",
)
_ABSOLUTE_GAP = Feature(
    "|argmax lex(a, t) - argmax lex(q, t)|",
    "lex",
    partial(_shrunk, lambda x: np.abs(_best_sentence_gap(x))),
    description="How many sentences apart the option's best match and the question's are.",
)

LEXICAL = lexical_table()
"""η as printed."""
