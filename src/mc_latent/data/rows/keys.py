"""A row's answer key: a letter, an option's text or a number. Nothing is guessed."""

import re
import unicodedata
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple

from mc_latent.data.example import Example
from mc_latent.data.rows.cells import is_blank, whole_number
from mc_latent.data.rows.columns import RowLayout, normalise
from mc_latent.data.rows.options import MARKER
from mc_latent.errors import InputError, brief

_NUMBERED_OPTION = re.compile(r"(?:option|choice|answer)_?([0-9]+)")
_LETTER = re.compile(r"(?:(?:option|choice|answer)[\s_:]*)?[(\[]?([a-z])[.)\]]?", re.I | re.A)
_TRUTH = {True: (["yes"], ["true"]), False: (["no"], ["false"])}


class Series(NamedTuple):
    """The keys of a source that are all read in one way."""

    column: str
    first_option: str
    """Tells apart the shapes in a folder of several data sets."""
    may_be_text: bool
    is_text: bool
    """Text that may be a position, as in a CSV file, and not a number that may be text."""


class Key(NamedTuple):
    series: Series
    value: Any
    number: int | None
    """Set when the key is a number, whose meaning depends on the rest of its series."""
    usual_base: int | None
    """What the row's shape says that positions count from; None if it says nothing, or both."""
    labelled: int | None
    """The option that the row itself calls by this key."""

    def worded_index(self, options: Sequence[str]) -> int:
        """The index, for a key that is no number."""
        return by_letter_or_text(self.value, options) if self.labelled is None else self.labelled


class Row(NamedTuple):
    """A question whose keys are still to be read."""

    place: str
    example: Example
    keys: tuple[Key, ...] = ()


def read_key(
    layout: RowLayout,
    column: int,
    value: Any,
    options: Sequence[str],
    labels: Sequence[str],
    has_numbered_markers: bool,
    is_typed: bool,
) -> Key | None:
    """The key in a cell, if there is one.

    `labels` are the row's own names for its options. `is_typed` says that the options are cells of
    a table, which a person may have numbered, and not a program's list or object.
    """
    style, number = layout.keys[column], whole_number(value)
    if layout.names[column] == "correct_option" and layout.has("query"):  # LogiQA
        style = "position"
    # Hugging Face writes -1 where a split's labels are withheld.
    is_withheld = number == -1 and (style == "position" or not options_that_say(value, options))
    if is_blank(value) or is_withheld:
        return None
    first_option = layout.names[(*layout.list_columns, layout.fields.get("options", column))[0]]
    is_text = style == "any" and isinstance(value, str)
    series = Series(layout.header[column], first_option, style == "any", is_text)
    labelled = _labelled(value, layout, labels, options) if style == "any" else None
    if labelled is not None or number is None:
        return Key(series, value, None, None, labelled)
    base = _usual_base(layout, layout.names[column], series, is_typed)
    if has_numbered_markers and base != 1:
        base = 1 if is_text else None
    return Key(series, value, number, base, None)


def _usual_base(layout: RowLayout, name: str, series: Series, is_typed: bool) -> int | None:
    headings = [layout.header[column] for column in layout.list_columns]
    is_social_iqa = name == "label" and headings == ["answerA", "answerB", "answerC"]
    is_quality = name == "gold_label" and layout.has("article", "options")
    if is_social_iqa or is_quality or name == "correct_answer_num":
        return 1
    if headings and series.first_option.endswith("1"):
        return 1 if series.may_be_text else None
    if headings and series.first_option.endswith("0"):
        return 0
    is_logiqa = name == "correct_option" and not series.may_be_text
    is_reclor = name == "label" and layout.has("context", "answers")
    if is_logiqa or is_reclor or name == "correct_answer_id":  # The last is QuAIL's.
        return 0
    # Data sets use these two names for either base.
    is_open = name in ("gold_label", "correct_option")
    return None if is_open or is_typed or series.is_text else 0


def _labelled(
    value: Any, layout: RowLayout, labels: Sequence[str], options: Sequence[str]
) -> int | None:
    """The option that a data set's own convention names, or the column of an "Option 2"."""
    given = str(value).strip().upper()
    is_race = layout.has("article", "questions") or layout.has("example_id", "article", "options")
    if layout.has("dialogue", "choice") and value in options:  # DREAM
        return options.index(value)
    if is_race or layout.is_mctest:
        labels = labels or LETTERS
    if match := _NUMBERED_OPTION.fullmatch(normalise(given[:20])):
        if any(given == option.strip().upper() for option in options):
            return None
        numbers = ["".join(re.findall("[0-9]", layout.names[c])) for c in layout.list_columns]
        given = match[1]
        labels = numbers if any(numbers) else [str(n + 1) for n in range(len(options))]
    places = [at for at, label in enumerate(labels[: len(options)]) if label.upper() == given]
    return places[0] if len(places) == 1 else None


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
