"""Prepares raw text for a parser: what it reads, and where sentences must end."""

import re
from collections.abc import Iterator

import regex

from mc_latent.text.lexicon import FUNCTION_WORDS
from mc_latent.text.normalization import Normalized, normalize

CHUNK_CHARACTERS = 10_000
"""A parser's memory grows with the longest block. Few paragraphs are longer than this."""

_EMOJI = regex.compile(r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X")
_LAST_LETTER = re.compile(r"(?<!\S)([^\s.]+) ([A-Z])\.$")
_LINE = re.compile(r"\S(?:.*\S)?")
_TURN_OR_ITEM = re.compile(r"(?:[A-Z][\w.]* ?){1,3}:(?!\d)|[-*•] |\d{1,2}[.)] ")
_SENTENCE_END = re.compile(r"(?<=[a-z]{3})[.!?][\"')]*\s+(?=[\"A-Z])")
_SPACE = re.compile(r"\s")
_JOINING_WORDS = frozenset(
    {"a", "an", "and", "at", "by", "for", "in", "named", "of", "or", "the", "to", "with"}
    | {"mr.", "mrs.", "ms.", "dr."}
)
_TITLE_CHARACTERS = 60  # Text is seldom wrapped narrower.


def parser_text(text: str) -> Normalized:
    """The normalised text, with each emoji as one character, which no tokenizer can split."""
    clean = normalize(text)
    return clean if clean.text.isascii() else clean.rewrite(_EMOJI, lambda emoji: emoji[0][0])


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
    if _letter_ends_sentence(before, after):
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


def _letter_ends_sentence(before: str, after: str) -> bool:
    """Tokenizers take "Charles I." and "vitamin C." for initials, like "John F." before a name."""
    ending = _LAST_LETTER.search(before[-_TITLE_CHARACTERS:])
    opening = after.split(maxsplit=1)[0].lstrip("\"'(")
    if not ending or not opening[:1].isupper() or opening.endswith("."):
        return False
    word, letter = ending.groups()
    is_numeral = letter in "IVX" and word.istitle()
    return is_numeral or opening.lower() in FUNCTION_WORDS


def _chunks(plain: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > CHUNK_CHARACTERS:
        low, high = start + CHUNK_CHARACTERS // 2, start + CHUNK_CHARACTERS
        gap = _SENTENCE_END.search(plain, low, high) or _SPACE.search(plain, low, high)
        cut = gap.end() if gap else high
        yield start, cut
        start = cut
    yield start, end
