"""Turn an answer, as a file gives it, into an option's index. Nothing is guessed."""

import re
import unicodedata
from collections.abc import Sequence
from reprlib import repr as brief
from string import ascii_uppercase as LETTERS

from mc_latent.errors import InputError

_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")


def whole_number(value: object) -> int | None:
    """The integer that 2, 2.0, "2" or "2.0" stands for; None for anything else."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def by_letter(answer: object, options: Sequence[str]) -> int:
    """The index for a format whose answers are always letters."""
    if not (indices := _letter_matches(str(answer), options)):
        last = LETTERS[len(options) - 1]
        raise InputError(f"answer {brief(answer)} is not a letter from A to {last}")
    return indices[0]


def by_text(answer: object, options: Sequence[str]) -> int:
    """The index for a format whose answers are always an option's text."""
    if not (indices := _text_matches(str(answer), options)):
        raise InputError(f"answer {brief(answer)} is not the text of any option")
    return _only(indices, answer, options)


def by_letter_or_text(answer: str, options: Sequence[str]) -> int:
    """The index, provided that every reading of `answer` leads to the same option.

    >>> by_letter_or_text("B", ["tea", "milk"]), by_letter_or_text("Tea", ["tea", "milk"])
    (1, 0)
    """
    if indices := _letter_matches(answer, options) + _text_matches(answer, options):
        return _only(indices, answer, options)
    if whole_number(answer) is not None:
        raise InputError(
            f"answer {brief(answer)} is no option's text, and as a position it could count from "
            "0 or from 1; give a letter, or a 0-based index under the name 'label'"
        )
    raise InputError(
        f"answer {brief(answer)} is neither a letter from A to {LETTERS[len(options) - 1]} "
        "nor the text of an option"
    )


def _letter_matches(answer: str, options: Sequence[str]) -> list[int]:
    match = _LETTER.fullmatch(answer.strip())
    index = LETTERS.index(match[1].upper()) if match else len(options)
    return [index] if index < len(options) else []


def _text_matches(answer: str, options: Sequence[str]) -> list[int]:
    exact = [index for index, option in enumerate(options) if option.split() == answer.split()]
    return exact or [index for index, text in enumerate(options) if _fold(text) == _fold(answer)]


def _fold(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).casefold().split()


def _only(indices: list[int], answer: object, options: Sequence[str]) -> int:
    first = indices[0]
    for other in indices:
        if options[other].split() != options[first].split():
            raise InputError(
                f"answer {brief(answer)} is ambiguous: it could mean option {LETTERS[first]} "
                f"({brief(options[first])}) or option {LETTERS[other]} ({brief(options[other])}); "
                "give a 0-based index under the name 'label' instead"
            )
    return first
