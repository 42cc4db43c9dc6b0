"""Text files as numbered lines, and errors that say where they happened."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from mc_latent.data.example import MAX_PASSAGE_CHARACTERS
from mc_latent.errors import InputError

MAX_JSON_CHARACTERS = 250_000_000
"""The longest line too, because a whole JSON array is often one line."""

Lines = Iterator[tuple[int, str]]
"""Lines with their 1-based numbers and their own line endings."""

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def display_name(path: str | Path) -> str:
    """What a one-line message calls this file."""
    name = str(path)
    if name == "-":
        return "standard input"
    return name if name.isprintable() else repr(name)


def read_lines(path: str | Path, limit: int = MAX_JSON_CHARACTERS) -> Lines:
    """The lines of a UTF-8 file, or of standard input for "-"; none is longer than `limit`."""
    try:
        with _open_text(path) as file:
            for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), 1):
                if len(line) > limit:
                    raise InputError(f"line {number}: longer than the limit, {limit:,} characters")
                if not line.isascii() and _UNDECODED_BYTE.search(line):
                    raise InputError(f"line {number}: not UTF-8; save it as plain text in UTF-8")
                yield number, line
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def filled(lines: Lines) -> Lines:
    """The lines that are not blank."""
    return ((number, line) for number, line in lines if not line.isspace())


def join_lines(lines: Lines, limit: int) -> str:
    """The lines as one text, refused as soon as it passes `limit`."""
    text = io.StringIO(newline="")
    for _, line in lines:
        if text.tell() + len(line) > limit:
            raise InputError(f"longer than the limit, {limit:,} characters")
        text.write(line)
    return text.getvalue()


def read_passage(path: str | Path) -> str:
    """A plain text file ("-" for standard input), with its line endings as they are."""
    with located(display_name(path)):
        passage = join_lines(read_lines(path, MAX_PASSAGE_CHARACTERS), MAX_PASSAGE_CHARACTERS)
        if not passage.strip():
            raise InputError("the passage is empty")
    return passage


@contextmanager
def _open_text(path: str | Path) -> Iterator[TextIO]:
    # Bad bytes are escaped, not raised, so that the error can name their line.
    decode = partial(io.TextIOWrapper, encoding="utf-8-sig", errors="surrogateescape", newline="")
    if str(path) != "-":
        with Path(path).expanduser().open("rb") as file:
            yield decode(file)
        return
    text = decode(sys.stdin.buffer)
    try:
        yield text
    finally:
        text.detach()  # Standard input stays open.
