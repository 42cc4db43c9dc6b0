"""The results so far of a long job, kept beside its output so that it can resume."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from mc_latent.data.output.files import taking_turns

Row = TypeVar("Row")


class Journal:
    """A line per result: a digest of the row's `repr` and of what answered it, then the result."""

    def __init__(self, file: BinaryIO, answerer: str) -> None:
        self._file, self._answerer = file, answerer
        self.count = 0
        """How many of this job's rows have a result."""

    def skip_done(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Take up the stored results as far as the rows are the same, and return the rest."""
        for row in rows:
            line = self._file.readline()
            if line != self._line(row, line.partition(b" ")[2]):
                self._file.seek(-len(line), os.SEEK_CUR)
                return chain([row], rows)
            self.count += 1
        return rows

    def add(self, row: object, result: Mapping[str, Any]) -> None:
        """Earlier results that do not apply are dropped only now, when work replaces them."""
        self._file.write(self._line(row, json.dumps(result).encode() + b"\n"))
        self._file.truncate()  # It also flushes.
        self.count += 1

    def results(self) -> Iterator[dict[str, Any]]:
        self._file.seek(0)
        for _ in range(self.count):
            yield json.loads(self._file.readline().partition(b" ")[2])

    def _line(self, row: object, result: bytes) -> bytes:
        """The digest covers the result too, since a kill can cut the last line short."""
        digest = hashlib.sha256(repr((self._answerer, row)).encode() + result)
        return digest.hexdigest().encode() + b" " + result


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
