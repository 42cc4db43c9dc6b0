"""A passage, indexed once for all the questions asked about it."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from mc_latent.features.terms import Items, Text
from mc_latent.text.document import Document
from mc_latent.text.protocols import Vectors

Owner = TypeVar("Owner")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def remembered(
    compute: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Keep each result on the first argument, so that it is freed with that passage or question."""

    @wraps(compute)
    def recall(owner: Owner, /, *arguments: Any) -> Result:
        results, key = vars(owner).setdefault("_remembered", {}), (compute, arguments)
        if key not in results:
            results[key] = compute(owner, *arguments)  # type: ignore[call-arg]
        return results[key]

    return recall  # type: ignore[return-value]


def forget(owner: object) -> None:
    """Drop what is `remembered`. It points back at its owner, so would wait for the collector."""
    vars(owner).pop("_remembered", None)


class Passage(Text):
    """The story T, with the indexes that keep each question's cost linear in its length."""

    def __init__(self, document: Document, vectors: Vectors) -> None:
        super().__init__(document)
        self.vectors = vectors
        self.sentence_count = len(document.sentences)
        self.sentence_of = [
            number
            for number, sentence in enumerate(document.sentences)
            for _ in range(sentence.first, sentence.stop)
        ]

    @remembered
    def places(self, items: Items) -> dict[Hashable, list[int]]:
        """The tokens at which each item occurs."""
        places = defaultdict(list)
        for item, token in items(self):
            places[item].append(token)
        return dict(places)

    @cached_property
    def word_vectors(self) -> np.ndarray:
        """[tokens, dimensions]"""
        return embed(self, self.vectors)

    @cached_property
    def sentence_vectors(self) -> np.ndarray:
        firsts = [sentence.first for sentence in self.document.sentences]
        return np.add.reduceat(self.word_vectors, firsts)


def embed(text: Text, vectors: Vectors) -> np.ndarray:
    """A row per token; function words and punctuation, which would drown the rest, get zeros."""
    words = text.content_words
    found = vectors.lookup([text.spellings[index] for index in words])
    rows = np.zeros((len(text.tokens), found.shape[1]), np.float32)
    rows[words] = found
    return rows
