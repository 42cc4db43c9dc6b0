"""Text files, plain or gzipped, as numbered lines."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from mc_latent.data.example import MAX_PASSAGE_CHARACTERS
from mc_latent.errors import InputError, abridge, display_name, located

MAX_JSON_CHARACTERS = 250_000_000
"""The longest line too, because a whole JSON array is often one line."""

Lines = Iterator[tuple[int, str]]
"""Lines with their 1-based numbers and their own line endings."""

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# Two-byte sequences of only the Latin letters and signs: Windows-1252's "É”" is another by chance.
_DECODED_UTF8 = re.compile("[\x80-\u017f\u0800-\udc7f\udd00-\U0010ffff]")
_RESAVE = "save the file as UTF-8"


@contextmanager
def unreadable_as(kind: str) -> Iterator[None]:
    """Libraries raise errors of every type on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = abridge(" ".join(str(error).split()), 200)
        raise InputError(f"is damaged, or not {kind} ({cause})") from None


@contextmanager
def open_bytes(path: str | Path) -> Iterator[io.BufferedReader]:
    """A file, or standard input for "-", unpacked as it is read if it is gzip."""
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if str(path) == "-" else None
            file = file or stack.enter_context(Path(path).expanduser().open("rb"))
            if not hasattr(file, "peek"):  # A program has replaced standard input.
                file = io.BufferedReader(io.BytesIO(file.read()))
            if file.peek(2)[:2] == b"\x1f\x8b":
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"is a damaged or incomplete gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def read_lines(path: str | Path, limit: int = MAX_JSON_CHARACTERS) -> Lines:
    """The lines of a text file, or of standard input for "-"; none is longer than `limit`."""
    with open_bytes(path) as file:
        yield from decode_lines(file, limit)


def decode_lines(file: BinaryIO, limit: int = MAX_JSON_CHARACTERS) -> Lines:
    """UTF-8 is read as it arrives. From a line that is not UTF-8, the rest is decoded whole."""
    # Bad bytes are escaped, not raised, so that they can be had back and their line named.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape", newline="")
    is_ascii = True
    try:
        for number, line in enumerate(iter(partial(text.readline, limit + 1), ""), 1):
            if not line.isascii() and _UNDECODED_BYTE.search(line):
                rest = _decode_legacy(line + text.read(MAX_JSON_CHARACTERS), number, is_ascii)
                yield from enumerate(io.StringIO(rest, newline=""), number)
                return
            if len(line) > limit:
                raise InputError(f"line {number}: longer than the limit, {limit:,} characters")
            if number == 1 and "\0" in line:
                raise InputError(f"line 1: not text, or UTF-16 with no byte-order mark; {_RESAVE}")
            is_ascii = is_ascii and line.isascii()
            yield number, line
    finally:
        with suppress(ValueError):  # The file may be closed already.
            text.detach()  # Standard input stays open.


def _decode_legacy(escaped: str, number: int, follows_ascii: bool) -> str:
    """What Excel and Notepad save: Windows-1252, or UTF-16 with a byte-order mark."""
    from charset_normalizer import from_bytes

    if len(escaped) > MAX_JSON_CHARACTERS:
        raise InputError(f"line {number}: not UTF-8, and too long to convert; {_RESAVE}")
    data = escaped.encode("utf-8", "surrogateescape")
    best = from_bytes(data, cp_isolation=["cp1252", "utf_16", "utf_32"], threshold=0.5).best()
    if best is None:
        raise InputError(f"line {number}: not UTF-8, UTF-16 or Windows-1252 text; {_RESAVE}")
    if best.encoding == "cp1252" and (not follows_ascii or _DECODED_UTF8.search(escaped)):
        raise InputError(f"line {number}: not UTF-8, though other parts are; {_RESAVE}")
    return str(best).removeprefix("\ufeff")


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
