"""Word vectors in word2vec's, GloVe's or fastText's files, read in place through an index.

torchtext's own loader is not used: it caches by file name alone, through pickle, and turns off
certificate checks for the whole process.
"""

import re
import zlib
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from tqdm import tqdm

from mc_latent.data.locations import VECTOR_INDICES, cache_folder
from mc_latent.data.store import Store
from mc_latent.errors import InputError
from mc_latent.text.fingerprint import fingerprint
from mc_latent.text.vectors import stack_vectors

LONGEST_WORD = 4096
WIDEST_VECTOR = 65_536

_LONGEST_LINE = LONGEST_WORD + 32 * WIDEST_VECTOR
_HEADER = re.compile(rb"(\d{1,12}) (\d{1,12})\s*")
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class FileVectors:
    """word2vec's binary format, or GloVe's and fastText's text. A repeated word's first row counts.

    The first use reads the file once and caches where each word is. Rows are read when asked for.
    """

    path: str | Path
    kind: Literal["word2vec", "glove", "fasttext"]

    def __post_init__(self) -> None:
        # A checkpoint records the path, and is loaded from other folders.
        object.__setattr__(self, "path", Path(self.path).expanduser().absolute())

    @property
    def spec(self) -> dict[str, Any]:
        return {"kind": self.kind, "path": str(self.path)}

    @cached_property
    def identity(self) -> str:
        return f"{self.kind}/{fingerprint(Path(self.path))}"

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        index = self._index
        with Path(self.path).open("rb") as file:
            return stack_vectors(words, lambda word: self._find(file, word), index.width)

    def _find(self, file: BinaryIO, word: str) -> np.ndarray | None:
        key = word.encode(errors="surrogatepass")
        for offset in self._index.candidates(key):
            file.seek(offset)
            if file.read(len(key) + 1) == key + b" ":
                try:
                    return self._read_row(file)
                except ValueError as error:
                    raise InputError(f"{self.path}: the vector of {word!r}: {error}") from error
        return None

    def _read_row(self, file: BinaryIO) -> np.ndarray:
        if self.kind == "word2vec":
            row = np.frombuffer(file.read(4 * self._index.width), "<f4")
        else:
            row = np.array(file.readline().split(), np.float32)
        if not np.isfinite(row).all():
            raise ValueError("it holds NaN or infinity")
        return row

    @cached_property
    def _index(self) -> "_Index":
        store = Store(cache_folder() / VECTOR_INDICES)
        if stored := store.get(self.identity):
            return _Index(**stored)
        try:
            index = _build_index(Path(self.path), binary=self.kind == "word2vec")
        except ValueError as error:
            raise InputError(f"{self.path}: {error}") from error
        with store.writing():
            store.put(self.identity, vars(index))
        return index


@dataclass(frozen=True)
class _Index:
    """Where each word's record starts, sorted by the word's hash: 12 bytes a word."""

    hashes: np.ndarray
    offsets: np.ndarray
    width: int

    def candidates(self, word: bytes) -> list[int]:
        key = np.uint32(zlib.crc32(word))
        first, stop = self.hashes.searchsorted(key), self.hashes.searchsorted(key, "right")
        return self.offsets[first:stop].tolist()


def _build_index(path: Path, *, binary: bool) -> _Index:
    hashes, offsets = array("I"), array("q")
    with path.open("rb") as file:
        count, width = _read_shape(file, binary=binary)
        first_line = 1 if count is None else 2
        records = _binary_records(file, width) if binary else _text_records(file, width, first_line)
        progress = tqdm(records, f"Indexing {path.name}", count, unit="word", delay=2, disable=None)
        for word, offset in progress:
            hashes.append(zlib.crc32(word))
            offsets.append(offset)
    if count not in (None, len(hashes)):
        raise ValueError(f"its header promises {count} words, but it holds {len(hashes)}")
    order = np.argsort(hashes, kind="stable")
    return _Index(np.asarray(hashes)[order], np.asarray(offsets)[order], width)


def _read_shape(file: BinaryIO, *, binary: bool) -> tuple[int | None, int]:
    """The number of words, if stated, and their width. Leaves the file at the first word."""
    line = file.readline(_LONGEST_LINE)
    if line.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        raise ValueError("it is compressed; unpack it first")
    if header := _HEADER.fullmatch(line.removeprefix(BOM_UTF8)):
        count, width = int(header[1]), int(header[2])
    elif binary:
        raise ValueError("line 1: word2vec's format starts with the number of words and the width")
    else:
        count, width = None, line.rstrip().count(b" ")
        file.seek(len(BOM_UTF8) * line.startswith(BOM_UTF8))
    if count == 0 or not 0 < width <= WIDEST_VECTOR:
        raise ValueError(f"line 1: expected word vectors of 1 to {WIDEST_VECTOR} numbers")
    if binary:
        start = file.tell()
        if re.fullmatch(rb"\S+( [-+.\de]+){%d}\s*" % width, file.readline(_LONGEST_LINE)):
            raise ValueError("it is text, not word2vec's binary format; use the kind fasttext")
        file.seek(start)
    return count, width


def _binary_records(file: BinaryIO, width: int) -> Iterator[tuple[bytes, int]]:
    """A word, a space and float32s. The C tool adds a newline to each record; gensim does not."""
    offset, size = file.tell(), file.seek(0, 2)
    while offset < size:
        file.seek(offset)
        word, space, _ = file.read(64).partition(b" ")
        if not space:
            word, space, _ = (word + file.read(LONGEST_WORD)).partition(b" ")
        if not space and not word.strip():
            return
        stop = offset + len(word) + 1 + 4 * width
        if not space or stop > size:
            raise ValueError(f"byte {offset}: the file is cut short or is not word2vec's format")
        bare = word.lstrip(b"\n")
        yield bare, offset + len(word) - len(bare)
        offset = stop


def _text_records(file: BinaryIO, width: int, first_line: int) -> Iterator[tuple[bytes, int]]:
    """A word and its numbers on each line. A few words in GloVe's files contain spaces."""
    offset = file.tell()
    lines = iter(lambda: file.readline(_LONGEST_LINE), b"")
    for number, line in enumerate(lines, first_line):
        if record := line.rstrip():
            extra = record.count(b" ") - width
            *word, first, _ = (record + b" ").split(b" ", max(extra, 0) + 2)
            if extra < 0 or (extra and _NUMBER.fullmatch(word[-1])):
                raise ValueError(f"line {number}: expected {width} numbers, not {width + extra}")
            if not _NUMBER.fullmatch(first):
                raise ValueError(f"line {number}: expected a word, then numbers")
            yield b" ".join(word), offset
        offset += len(line)
