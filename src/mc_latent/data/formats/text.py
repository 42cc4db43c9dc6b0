"""Text files, plain or gzipped, as numbered lines."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO

from mc_latent.data.example import MAX_PASSAGE_CHARACTERS
from mc_latent.errors import InputError, abridge, display_name, located

Lines = Iterator[tuple[int, str]]
"""Lines with their 1-based numbers and their own line endings."""

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# Two-byte sequences of only the Latin letters and signs: Windows-1252's "É”" is another by chance.
_DECODED_UTF8 = re.compile("[\x80-\u017f\u0800-\udc7f\udd00-\U0010ffff]")
_RESAVE = "save the file as UTF-8"
_PIECE_CHARACTERS = 2**20


class Limit(NamedTuple):
    """On what is held in memory at once. Each separator becomes an object of about 100 bytes."""

    characters: int
    separators: int

    def enforced(self, pieces: Iterable[str]) -> Iterator[str]:
        """The pieces of one text, refused as soon as they are too much."""
        characters = separators = 0
        for piece in pieces:
            if (characters := characters + len(piece)) > self.characters:
                raise InputError(f"longer than the limit, {self.characters:,} characters")
            if (separators := separators + sum(map(piece.count, ",;\t\r\n:[{"))) > self.separators:
                raise InputError(
                    f"more than the limit, {self.separators:,} commas, brackets and line breaks"
                )
            yield piece


JSON_LIMIT = Limit(100_000_000, 4_000_000)
"""For a line too, because a whole JSON array is often one line."""
ROW_LIMIT = Limit(5 * MAX_PASSAGE_CHARACTERS, 500_000)
_PASSAGE_LIMIT = Limit(MAX_PASSAGE_CHARACTERS, MAX_PASSAGE_CHARACTERS)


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


def read_lines(path: str | Path, limit: Limit = JSON_LIMIT) -> Lines:
    """The lines of a text file, or of standard input for "-"; none is over the `limit`."""
    with open_bytes(path) as file:
        yield from decode_lines(file, limit)


def decode_lines(file: BinaryIO, limit: Limit = JSON_LIMIT) -> Lines:
    """UTF-8 is read as it arrives. From a line that is not UTF-8, the rest is decoded whole."""
    # Bad bytes are escaped, not raised, so that they can be had back and their line named.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape", newline="")
    is_ascii = True
    try:
        for number, line in _numbered(text, limit, 1):
            if not line.isascii() and _UNDECODED_BYTE.search(line):
                with located(f"line {number}"):
                    rest = _decode_legacy(line + text.read(JSON_LIMIT.characters), is_ascii)
                yield from _numbered(rest, limit, number)
                return
            if number == 1 and "\0" in line:
                raise InputError(f"line 1: not text, or UTF-16 with no byte-order mark; {_RESAVE}")
            is_ascii = is_ascii and line.isascii()
            yield number, line
    finally:
        with suppress(ValueError):  # The file may be closed already.
            text.detach()  # Standard input stays open.


def _numbered(text: TextIO, limit: Limit, first: int) -> Lines:
    def pieces(piece: str) -> Iterator[str]:
        yield piece
        while len(piece) == _PIECE_CHARACTERS and piece[-1] not in "\r\n":
            yield (piece := text.readline(_PIECE_CHARACTERS))

    for number, line in enumerate(iter(lambda: text.readline(_PIECE_CHARACTERS), ""), first):
        if len(line) == _PIECE_CHARACTERS:
            with located(f"line {number}"):
                line = "".join(limit.enforced(pieces(line)))
        yield number, line


def _decode_legacy(escaped: str, follows_ascii: bool) -> TextIO:
    """What Excel and Notepad save: Windows-1252, or UTF-16 with a byte-order mark."""
    from charset_normalizer import from_bytes

    if len(escaped) > JSON_LIMIT.characters:
        raise InputError(f"not UTF-8, and too long to convert; {_RESAVE}")
    data = escaped.encode("utf-8", "surrogateescape")
    best = from_bytes(data, cp_isolation=["cp1252", "utf_16", "utf_32"], threshold=0.5).best()
    if best is None:
        raise InputError(f"not UTF-8, UTF-16 or Windows-1252 text; {_RESAVE}")
    if best.encoding == "cp1252" and (not follows_ascii or _DECODED_UTF8.search(escaped)):
        raise InputError(f"not UTF-8, though other parts are; {_RESAVE}")
    return io.TextIOWrapper(io.BytesIO(data), best.encoding, newline="")


def filled(lines: Lines) -> Lines:
    """The lines that are not blank."""
    return ((number, line) for number, line in lines if not line.isspace())


def join_lines(lines: Lines, limit: Limit) -> str:
    return "".join(limit.enforced(line for _, line in lines))


def read_passage(path: str | Path) -> str:
    """A plain text file ("-" for standard input), with its line endings as they are."""
    with located(display_name(path)):
        passage = join_lines(read_lines(path, _PASSAGE_LIMIT), _PASSAGE_LIMIT)
        if not passage.strip():
            raise InputError("the passage is empty")
    return passage
