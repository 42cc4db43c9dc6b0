"""Prepares raw text for a parser: where sentences must end, and which characters confuse it."""

import re
from collections.abc import Iterator

CHUNK_CHARACTERS = 10_000

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛′´", "'") | dict.fromkeys("“”„‟″«»", '"') | dict.fromkeys("‐‑", "-")
)
_INVISIBLE = re.compile(r"[^\S\n ]|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u2060\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LINE_BREAK = re.compile(r"\r(?!\n)|[\x0c\x85\u2028\u2029]")
_LINE = re.compile(r"\S(?:.*\S)?")
_TURN_OR_ITEM = re.compile(r"(?:[A-Z][\w.]* ?){1,3}:(?!\d)|[-*•] |\d{1,2}[.)] ")
_SENTENCE_END = re.compile(r"(?<=[a-z]{3})[.!?][\"')]*\s+(?=[\"A-Z])")
_SPACE = re.compile(r"\s")
_JOINING_WORDS = frozenset(
    {"a", "an", "and", "at", "by", "for", "in", "named", "of", "or", "the", "to", "with"}
    | {"mr.", "mrs.", "ms.", "dr."}
)
_TITLE_CHARACTERS = 60


def plain_text(text: str) -> str:
    """The text at the same length, with straight quotes and no whitespace but " " and "\\n"."""
    if text.isascii() and text.isprintable():
        return text
    text = _INVISIBLE.sub(" ", _LINE_BREAK.sub("\n", text))
    return _SURROGATE.sub("\ufffd", text).translate(_PLAIN)


def blocks(plain: str) -> Iterator[tuple[int, int]]:
    """Spans that no sentence crosses: paragraphs, titles, turns, and chunks of very long ones.

    >>> text = "The Fox\\nA fox ran all the way\\nhome.\\nW: Why?"
    >>> [text[start:end] for start, end in blocks(text)]
    ['The Fox', 'A fox ran all the way\\nhome.', 'W: Why?']
    """
    lines = list(_LINE.finditer(plain))
    first = 0
    for number, line in enumerate(lines):
        if number + 1 == len(lines) or _ends_block(line, lines[number + 1], number == first):
            yield from _chunks(plain, lines[first].start(), line.end())
            first = number + 1


def _ends_block(line: re.Match[str], following: re.Match[str], opens_block: bool) -> bool:
    before, after = line[0], following[0]
    if _TURN_OR_ITEM.match(after) and (opens_block or not before[-1].isalnum()):
        return True
    finished = before.rstrip("\"') ").endswith((".", "!", "?"))
    if before.rsplit(maxsplit=1)[-1].lower() in _JOINING_WORDS or before[-1] == ",":
        return False
    if line.string.count("\n", line.end(), following.start()) > 1:
        return finished or not after[0].islower()
    # A wrapped line is full: the next word would not have fitted on it. A title is not.
    has_room = len(before) + 1 + len(after.split(maxsplit=1)[0]) < min(
        len(after), _TITLE_CHARACTERS
    )
    is_capitalised = all(word[0].isupper() for word in before.split() if len(word) > 3)
    is_title = has_room or (is_capitalised and not before.isupper() and " " in before)
    return opens_block and is_title and not finished and after.lstrip("\"'(")[:1].isupper()


def _chunks(plain: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > CHUNK_CHARACTERS:
        low, high = start + CHUNK_CHARACTERS // 2, start + CHUNK_CHARACTERS
        gap = _SENTENCE_END.search(plain, low, high) or _SPACE.search(plain, low, high)
        cut = gap.end() if gap else high
        yield start, cut
        start = cut
    yield start, end
