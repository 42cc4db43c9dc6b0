"""Which words of a claim have no support: a logistic regression on how each one aligned."""

from itertools import groupby

import numpy as np
from scipy.special import expit

from mc_latent.features.terms import Text
from mc_latent.model.decision import Decision
from mc_latent.model.model import Model

WEIGHTS = (
    1.58,
    *(-0.38, 0.64, -1.24, -0.43),
    *(0.71, -0.38, 0.0, -0.21),
    *(-0.25, -1.59, -0.26, -0.17),
    *(0.52, 1.45),
)
"""Of `word_signs`, from `python -m benchmarks.claims fit --sample 100`."""
MARKED_FROM = 0.4

_NEARBY = 0.6
"""What a word's signs count for, a word further off."""


def word_signs(model: Model, decision: Decision, row: int) -> np.ndarray:
    """[content words of the row's claim, signs].

    A constant; the word's stem and its best match, anywhere and in what the judge read; the same
    four for the words around it, and for those that depend on it or head it; whether it is a name
    or number that the judge did not read, and one that aligned to another.
    """
    documents = decision.batch.documents[row]
    claim, passage = Text(documents["q∘a"][0]), Text(documents["passage"][0])
    seen = decision.seen[row].numpy(force=True)  # type: ignore[index]
    starts = decision.batch.sentences[row, :, 0].numpy(force=True)[seen]
    sentences = [passage.document.sentence_at(start) for start in starts]
    read = {term for each in sentences for term in passage.terms[each.first : each.stop]}
    anywhere = set(passage.terms)
    signs = np.array([[term in anywhere, term in read] * 2 for term in claim.terms], float)
    misplaced = np.zeros(len(signs))
    for name, alignment in decision.alignments.items():
        if match_strength := getattr(model.scorers[name], "match_strength", None):
            words = alignment.words[row, 0].numpy(force=True)
            slots = alignment.trees.sentences[row, 0].numpy(force=True)[words >= 0]
            strength = match_strength(decision.batch)[row, 0].numpy(force=True)[words >= 0]
            matches = [
                (strength * kept).max(1) for kept in (slots >= 0, seen[slots] * (slots >= 0))
            ]
            signs[words[words >= 0], 2:] = np.transpose(matches)
            for word, token in zip(words, alignment.occurrences[row, 0].tolist(), strict=True):
                misplaced[word] += word >= 0 and claim.terms[word] != passage.terms[token]
    content = np.array(claim.content_words, int)
    signs, tokens = signs[content], [claim.tokens[word] for word in content]
    near = _NEARBY ** np.abs(content[:, None] - content) ** 0.75
    heads = np.array([token.head for token in tokens], int)
    tied = (
        (heads[:, None] == content) | (content[:, None] == heads) | np.eye(len(content), dtype=bool)
    )
    around = [each @ signs / each.sum(1, keepdims=True) for each in (near, tied)]
    named = np.array([token.pos in ("PROPN", "NUM") for token in tokens])
    names = named * (1 - signs[:, 1]), named * misplaced[content]
    return np.c_[np.ones(len(content)), signs, *around, *names]


def lacking_support(signs: np.ndarray) -> np.ndarray:
    """[content words]: the probability that each has none."""
    return expit(signs @ WEIGHTS)


def unsupported_runs(claim: Text, signs: np.ndarray, is_denied: bool) -> list[range]:
    """The tokens of each stretch of unsupported words, with the function words that open it.

    In a claim that `is_denied`, a name or number that aligned to another is always among them.
    """
    lacking = np.maximum(lacking_support(signs), is_denied * signs[:, -1])
    marks, runs = dict(zip(claim.content_words, lacking >= MARKED_FROM, strict=True)), []
    for marked, words in groupby(marks, marks.__getitem__):
        first, *_, last = [*words] * 2
        while first - 1 not in marks and first and claim.tokens[first - 1].pos in ("ADP", "DET"):
            first -= 1
        runs += [range(first, last + 1)] if marked else []
    return runs
