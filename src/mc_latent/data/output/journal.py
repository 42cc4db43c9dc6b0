"""The answers so far of a long job, kept beside its output so that it can resume."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from mc_latent.data.example import Example
from mc_latent.data.output.files import taking_turns

FORMAT = 1


class Journal:
    """A line per answer: a digest of the question and of what answered it, then the record."""

    def __init__(self, file: BinaryIO, answerer: str) -> None:
        self._file, self._answerer = file, answerer
        self.count = 0
        """How many of this job's questions have an answer."""

    def skip_answered(self, examples: Iterable[Example]) -> Iterator[Example]:
        """Take up the stored answers as far as the questions are the same, and return the rest."""
        rest = iter(examples)
        self._file.seek(0)
        for example in rest:
            line = self._file.readline()
            if not self._answers(line, example):
                self._file.seek(-len(line), os.SEEK_CUR)
                return chain([example], rest)
            self.count += 1
        return rest

    def add(self, example: Example, record: Mapping[str, Any]) -> None:
        """Earlier answers that do not apply are dropped only now, when work replaces them."""
        self._file.write(json.dumps([self._digest(example), record]).encode() + b"\n")
        self._file.truncate()  # It also flushes.
        self.count += 1

    def records(self) -> Iterator[dict[str, Any]]:
        self._file.seek(0)
        for _ in range(self.count):
            yield json.loads(self._file.readline())[1]

    def _answers(self, line: bytes, example: Example) -> bool:
        try:
            return line.endswith(b"\n") and json.loads(line)[0] == self._digest(example)
        except (ValueError, LookupError, TypeError):  # A kill can cut the last line short.
            return False

    def _digest(self, example: Example) -> str:
        texts = [example.id, example.passage, example.question, example.options]
        return hashlib.sha256(json.dumps([FORMAT, self._answerer, texts]).encode()).hexdigest()[:32]


@contextmanager
def open_journal(output: Path, answerer: str) -> Iterator[Journal]:
    """The journal of `output`. It is deleted when the block succeeds, and otherwise kept.

    `answerer` must change with anything that changes the answers.
    """
    path = output.with_name(f".{output.name}.resume")
    with taking_turns(output.with_name(f"{output.name}.resume")):
        try:
            # Evidence quotes the passages, so the file is its owner's alone.
            flags = (
                os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
            )
            with os.fdopen(os.open(path, flags, 0o600), "r+b") as file:
                yield Journal(file, answerer)
            path.unlink()
        finally:
            if path.exists() and not path.stat().st_size:
                path.unlink()
