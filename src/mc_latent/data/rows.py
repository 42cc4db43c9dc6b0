"""One row of named cells, from any source, as an Example."""

import ast
import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from reprlib import repr as brief
from string import ascii_uppercase as LETTERS
from typing import Any

from mc_latent.data.answers import by_letter, by_letter_or_text, whole_number
from mc_latent.data.columns import Layout, find_layout
from mc_latent.data.example import MAX_OPTION_CHARACTERS, Example
from mc_latent.data.mctest_formats import unescape
from mc_latent.errors import InputError

_MAX_LIST_CHARACTERS = 2 * len(LETTERS) * MAX_OPTION_CHARACTERS
_LIST_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\})(\s+(?=['"{]))?""")


def example_from_mapping(row: Mapping[Any, Any]) -> Example:
    """The Example in a JSON object or a Hugging Face row."""
    return example_from_cells(find_layout(tuple(map(str, row))), list(row.values()))


def example_from_cells(layout: Layout, cells: Sequence[Any]) -> Example:
    """The Example in a table's row."""
    row = {field: _plain(cells[column]) for field, column in layout.fields.items()}
    given = {field: value for field, value in row.items() if not _is_blank(value)}
    if layout.option_columns:
        options = [_plain(cells[column]) for column in layout.option_columns]
        while options and _is_blank(options[-1]):
            options.pop()
    else:
        options = _option_list(given.get("options", []))
    example = Example(
        passage=_passage(row["passage"], layout),
        question=row["question"],
        options=tuple(_as_text(_plain(option)) for option in options),
        id=_as_text(given.get("id", given.get("example_id"))),
        evidence=_spans(given.get("evidence", [])),
        kind=_kind(given),
    )
    numeric_options = not all(isinstance(option, str) for option in options)
    indices = [
        _index(field, given[field], example.options, layout, numeric_options)
        for field in ("label", "answer")
        if field in given
    ]
    labelled = [replace(example, answer=index) for index in indices]
    if len({each.right_options for each in labelled}) > 1:
        raise InputError(
            f"label {brief(given['label'])} and answer {brief(given['answer'])} "
            "name different options"
        )
    return labelled[0] if labelled else example


def _plain(value: Any) -> Any:
    """NumPy's and torch's values as Python's, and NaN as None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | Decimal) else value


def _passage(value: Any, layout: Layout) -> Any:
    if isinstance(value, list) and all(isinstance(turn, str) for turn in value):
        return "\n".join(value)
    return unescape(value) if layout.is_mctest and isinstance(value, str) else value


def _kind(given: Mapping[str, Any]) -> Any:
    mctest_kinds = {"true": "multiple", "false": "one"}
    if "kind" in given:
        return _as_text(given["kind"])
    return mctest_kinds.get(str(given.get("question_is_multiple")).lower())


def _unpack(value: Any) -> Any:
    """A list or mapping that was written into one cell, as JSON or by pandas."""
    if isinstance(value, str) and len(value) <= _MAX_LIST_CHARACTERS:
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_float=Decimal)
        # NumPy prints no commas, and Python would read ['a' 'b'] as the one string 'ab'.
        with_commas = _LIST_ITEM.sub(lambda match: match[1] + ("," if match[2] else ""), value)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(with_commas.strip())
    return value


def _option_list(value: Any) -> list[Any]:
    options = _unpack(value)
    if isinstance(options, Mapping):
        lettered = {str(key).upper(): option for key, option in options.items()}
        if sorted(lettered) == list(LETTERS[: len(options)]):
            return [lettered[letter] for letter in sorted(lettered)]
    if isinstance(options, list | tuple):
        return list(options)
    raise InputError(f'the options must be a list such as ["red", "blue"], not {brief(value)}')


def _spans(value: Any) -> Any:
    spans = _unpack(value)
    if not isinstance(spans, list | tuple):
        raise InputError(
            f'the evidence must be a list such as [{{"start": 0, "end": 9}}], not {brief(value)}'
        )
    return [
        (whole_number(span.get("start")), whole_number(span.get("end")))
        if isinstance(span, Mapping)
        else span
        for span in spans
    ]


def _index(
    field: str, value: Any, options: Sequence[str], layout: Layout, numeric_options: bool
) -> int:
    number = whole_number(value)
    if number is None or (field == "answer" and isinstance(value, str)):
        if layout.is_race or layout.is_mctest:
            return by_letter(value, options)
        return by_letter_or_text(str(value), options)
    if field == "answer" and numeric_options:
        # Among options that are numbers themselves, a number may be one of them.
        same = [index for index, text in enumerate(options) if whole_number(text) == number]
        if same and not 0 <= number < len(options):
            return same[0]
        if same and number not in same:
            raise InputError(
                f"answer {number} is ambiguous: it could be an index or the option {number}; "
                "give a letter, or a 0-based index under the name 'label'"
            )
    if layout.numbered_from_one:
        raise InputError(
            f"{field} {number} is ambiguous: indices count from 0 but the option columns from 1; "
            "give a letter, or name the columns option0.. or option_a.. and count from 0"
        )
    return number
