"""What a question's marked evidence says about where its words may align."""

from dataclasses import replace

import numpy as np

from mc_latent.features.batch import Encoded


def marked_sentences(question: Encoded) -> np.ndarray:
    """[S]: the shortlisted sentences that overlap the evidence."""
    marks = np.reshape(question.example.evidence, (-1, 2))
    starts, ends = question.sentences.T[..., None]
    return (np.maximum(starts, marks[:, 0]) < np.minimum(ends, marks[:, 1])).any(-1)


def held_to_evidence(question: Encoded) -> Encoded:
    """Each variable keeps the states that put most of its words in the marked sentences.

    So a word with no candidate there stays free, as do the words of a question with no marks.
    """
    marked, held = marked_sentences(question), {}
    for name, variables in question.variables.items():
        sentences, nodes = variables.sentences, variables.heads.shape[-1]
        inside = marked[sentences] & (sentences >= 0)
        if nodes == 1:
            inside = inside.sum(-2, keepdims=True)
        inside = np.where(sentences[:, :nodes] >= 0, inside, -1)
        kept = inside == inside.max(-1, keepdims=True)
        held[name] = variables._replace(sentences=np.where(kept, sentences, -1))
    return replace(question, variables=held)
