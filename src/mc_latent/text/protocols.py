"""What the features need from a parser, a coreference resolver and word vectors."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from mc_latent.text.document import Document, Reference


class Annotator(Protocol):
    """A tokenizer, tagger, lemmatizer and dependency parser. Loads its model on first use."""

    @property
    def identity(self) -> str:
        """Names the model and its version, such as "spacy/en_core_web_lg/3.8.0", unloaded."""

    def parse(self, texts: Sequence[str], *, one_sentence: bool = False) -> list[Document]:
        """Annotate each text. With `one_sentence`, as for questions and options, as one tree."""


class Resolver(Protocol):
    """A coreference resolver. Loads its model on first use."""

    @property
    def identity(self) -> str:
        """Changes whenever its results would: caches and checkpoints go by it."""

    def resolve(self, passage: Document) -> Sequence[Reference]:
        """The words that are to read as other words of the passage, by token index."""


class Vectors(Protocol):
    """Word vectors. Loads its table on first use."""

    @property
    def identity(self) -> str:
        """Changes whenever the vectors do; known without loading them."""

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """A float32 row for each word; zeros for an unknown one."""
