"""Word vectors from a spaCy pipeline, or from any table in memory."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from mc_latent.errors import InputError
from mc_latent.text.spacy_pipeline import DEFAULT_PIPELINE, pipeline_folder, pipeline_identity


def stack_vectors(
    words: Sequence[str], find: Callable[[str], np.ndarray | None], width: int
) -> np.ndarray:
    """A row for each word as it is written, failing that in lower case, failing that zeros."""
    rows = np.zeros((len(words), width), np.float32)
    for position, word in enumerate(words):
        if (row := find(word)) is not None or (row := find(word.lower())) is not None:
            rows[position] = row
    return rows


@dataclass(frozen=True)
class SpacyVectors:
    """A spaCy pipeline's vectors, memory-mapped: only the rows in use are read."""

    model: str = DEFAULT_PIPELINE

    @property
    def spec(self) -> dict[str, Any]:
        return {"kind": "spacy", "model": self.model}

    @cached_property
    def identity(self) -> str:
        return f"spacy/{pipeline_identity(self.model)}"

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        from spacy.strings import get_string_id

        table, rows = self._table

        def find(word: str) -> np.ndarray | None:
            row = rows.get(get_string_id(word)) if word.isprintable() else None
            return None if row is None else table[row]

        return stack_vectors(words, find, table.shape[1])

    @cached_property
    def _table(self) -> tuple[np.ndarray, dict[int, int]]:
        folder = pipeline_folder(self.model) / "vocab"
        try:
            table = np.lib.format.open_memmap(folder / "vectors", mode="r")
            keys = (folder / "key2row").read_bytes()
            rows = msgspec.msgpack.decode(keys, type=dict[int, int])
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise InputError(f"{folder}: cannot read the vectors: {error}") from error
        if not rows:
            raise InputError(f"{self.model} has no table of word vectors; en_core_web_lg has one")
        return np.asarray(table), rows


class TensorVectors:
    """A `[words, width]` tensor or array, with its words in row order or a word-to-row mapping.

    >>> vectors = TensorVectors(np.eye(2), ["cat", "dog"])
    >>> vectors.lookup(["Dog", "emu"]).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """

    def __init__(self, table: Any, words: Sequence[str] | Mapping[str, int]) -> None:
        if hasattr(table, "detach"):
            table = table.detach().cpu().float()
        # A copy, so that training the caller's embedding cannot outdate the identity.
        self._table = np.asarray(table).astype(np.float32, order="C")
        if self._table.ndim != 2 or not self._table.size:
            raise InputError(f"vectors must have shape [words, width], not {self._table.shape}")
        if not np.isfinite(self._table).all():
            raise InputError("the vectors hold NaN or infinity")
        count = len(self._table)
        if not isinstance(words, Mapping):
            if len(words) != count:
                raise InputError(f"{len(words)} words were given for {count} vectors")
            words = {word: row for row, word in enumerate(words)}
        self._rows = {str(word): int(row) for word, row in words.items()}
        for word, row in self._rows.items():
            if not 0 <= row < count:
                raise InputError(f"{word!r} has row {row}, but there are {count} vectors")

    @property
    def spec(self) -> dict[str, Any]:
        return {"kind": "tensor"}

    @cached_property
    def identity(self) -> str:
        digest = hashlib.sha256(self._table.data)
        digest.update(msgspec.json.encode((self._table.shape, self._rows), order="sorted"))
        return f"tensor/{digest.hexdigest()[:24]}"

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        return stack_vectors(words, self._find, self._table.shape[1])

    def _find(self, word: str) -> np.ndarray | None:
        row = self._rows.get(word)
        return None if row is None else self._table[row]


def from_torchtext(vectors: Any) -> TensorVectors:
    """Wrap a `torchtext.vocab.Vectors`, `GloVe` or `FastText`, or a `Vocab` that has vectors."""
    return TensorVectors(vectors.vectors, vectors.stoi)
