"""Turn an answer given as a letter or as text into an option's index. Nothing is guessed."""

import re
import unicodedata
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from mc_latent.data.cells import whole_number
from mc_latent.data.options import MARKER
from mc_latent.errors import InputError, brief

_LETTER = re.compile(r"(?:(?:option|choice|answer)[\s_:]*)?[(\[]?([a-z])[.)\]]?", re.I | re.A)
_TRUTH = {True: (["yes"], ["true"]), False: (["no"], ["false"])}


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
    return only(indices, answer, options)


def by_letter_or_text(answer: object, options: Sequence[str]) -> int:
    """The index, provided that every reading of `answer` leads to the same option.

    >>> [by_letter_or_text(each, ["tea", "milk"]) for each in ("Tea", "Option B", "B) milk")]
    [0, 1, 1]
    """
    text = str(answer)
    indices = _letter_matches(text, options) + _text_matches(text, options)
    if isinstance(answer, bool):
        indices = [at for at, option in enumerate(options) if _fold(option) in _TRUTH[answer]]
    if indices := indices or _marked_matches(text, options):
        return only(indices, answer, options)
    raise InputError(
        f"answer {brief(answer)} is neither a letter from A to {LETTERS[len(options) - 1]} "
        "nor the text of an option"
    )


def options_that_say(number: object, options: Sequence[str]) -> list[int]:
    """The options that are this whole number: spelt alike if any is, or else of equal value."""
    value = whole_number(number)
    equal = (index for index, text in enumerate(options) if whole_number(text) == value)
    return _text_matches(str(number), options) or list(equal)


def only(indices: Sequence[int], answer: object, options: Sequence[str]) -> int:
    """The first of `indices`, provided that the others are duplicates of it."""
    first = indices[0]
    for other in indices:
        if options[other].split() != options[first].split():
            raise InputError(
                f"answer {brief(answer)} is ambiguous: it could mean option {LETTERS[first]} "
                f"({brief(options[first])}) or option {LETTERS[other]} ({brief(options[other])}); "
                "give a 0-based index under the name 'label' instead"
            )
    return first


def _letter_matches(answer: str, options: Sequence[str]) -> list[int]:
    match = _LETTER.fullmatch(answer.strip())
    index = LETTERS.index(match[1].upper()) if match else len(options)
    return [index] if index < len(options) else []


def _text_matches(answer: str, options: Sequence[str]) -> list[int]:
    exact = [index for index, option in enumerate(options) if option.split() == answer.split()]
    return exact or [index for index, text in enumerate(options) if _fold(text) == _fold(answer)]


def _marked_matches(answer: str, options: Sequence[str]) -> list[int]:
    """For "B) Bo", both the marker's option and the text's."""
    match = MARKER.match(answer)
    if not match or not (texts := _text_matches(answer[match.end() :], options)):
        return []
    mark = match["mark"].upper()
    index = int(mark) - 1 if mark.isdigit() else LETTERS.index(mark)
    return [index, *texts] if 0 <= index < len(options) else []


def _fold(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).casefold().split()
