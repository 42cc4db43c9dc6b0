"""A question's options: out of one cell, and without markers such as "(B)"."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase as LETTERS
from typing import Any

from mc_latent.data.cells import plain, unpack
from mc_latent.errors import InputError, brief

# After a full stop, a digit would make "1.5" a marker, and a letter with a stop "A.D. 70".
MARKER = re.compile(
    r"""\s*+(?P<open>[(\[（])?\ ?(?P<mark>[A-Za-z]|[0-9]{1,2})\ ?
    (?:[)\]）] | (?(open)(?!)|(?:[、．] | [.:](?=\s) | (?<![0-9])\.(?![A-Za-z]\.))))
    \s*+(?=\S)""",
    re.VERBOSE,
)


def option_list(value: Any) -> tuple[list[Any], list[str]]:
    """The options in one cell, and the labels that it gives them, if any."""
    match options := unpack(value):
        case {"text": texts, "label": labels}:  # ARC, as Hugging Face rows
            texts, labels = plain(texts), plain(labels)
            if isinstance(texts, list) and isinstance(labels, list) and len(texts) == len(labels):
                return texts, list(map(str, labels))
        case Mapping():
            lettered = {str(key).upper(): option for key, option in options.items()}
            if sorted(lettered) == list(LETTERS[: len(options)]):
                # Parquet gives every row the keys of the longest.
                texts = [lettered[letter] for letter in sorted(lettered)]
                while texts and texts[-1] is None:
                    texts.pop()
                return texts, []
        case [*items] if all(isinstance(i, Mapping) and {"text", "label"} <= set(i) for i in items):
            return [item["text"] for item in items], [str(item["label"]) for item in items]
        case [*items]:
            return items, []
    raise InputError(f'the options must be a list such as ["red", "blue"], not {brief(value)}')


def without_markers(options: Sequence[str], passage: str = "") -> tuple[str, ...]:
    """Drop the markers, if every option starts with its own: A, B, C... or 1, 2, 3...

    Initials look like markers, so options stay whole if `passage` holds one of them that way.

    >>> without_markers(["(A)Ada", "  B. Bo"])
    ('Ada', 'Bo')
    >>> without_markers(["A. Smith", "B. Jones"], "The prize went to B. Jones.")
    ('A. Smith', 'B. Jones')
    """
    matches = []
    for option in options:
        if not (match := MARKER.match(option)):
            return tuple(options)
        matches.append(match)
    marks = [match["mark"].upper() for match in matches]
    in_order = marks in (list(LETTERS[: len(marks)]), [str(n + 1) for n in range(len(marks))])
    if not in_order or any(_is_initial(match, passage) for match in matches):
        return tuple(options)
    return tuple(match.string[match.end() :].rstrip() for match in matches)


def _is_initial(match: re.Match[str], passage: str) -> bool:
    text = match.string.strip().rstrip(".")
    return match[0].rstrip().endswith(".") and match["mark"].isupper() and text in passage
