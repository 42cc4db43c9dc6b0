"""Single values, as JSON, spreadsheets, NumPy and pandas hand them over."""

import ast
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from mc_latent.data.example import MAX_OPTION_CHARACTERS
from mc_latent.errors import InputError, brief

_MAX_LIST_CHARACTERS = 2 * 26 * MAX_OPTION_CHARACTERS  # Every option, with room for escapes.
_LIST_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\})(\s+(?=['"{]))?""")
_QUOTATION_MARKS = "\"'‘’“”"
_DITTO = re.compile(
    r"[\"'“”‘’〃^↑]+|,,|\W*(?:ditto|do|ibid|idem|(?:same as |as |see )?(?:the )?"
    r"(?:same|above|previous|before)(?: passage| text| story| row)?(?: as above| above)?)\W*",
    re.I,
)
_REFERENCE = re.compile(r"\W*+(?:same as|see|as in) [a-z]*+\W*+[0-9]++\W*+", re.I)


class Unreadable(str):
    """Stands for a cell whose content cannot be had, and says why. Only its use is an error."""


def is_ditto(value: object) -> bool:
    """Whether a cell says only that it is the same as the one above.

    >>> [is_ditto(text) for text in ("SAME", '"', "(same as above)", "Same day, they left.")]
    [True, True, True, False]
    """
    return isinstance(value, str) and len(value) < 50 and bool(_DITTO.fullmatch(value.strip()))


def written_out(value: Any) -> Any:
    """A passage or source, provided that it is no reference to another, such as "See Q3"."""
    if is_ditto(value) or (isinstance(value, str) and _REFERENCE.fullmatch(value)):
        raise InputError(f"{brief(value)} refers to another text; write that text out")
    return value


def plain(value: Any) -> Any:
    """NumPy's and torch's values as Python's, and NaN as None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return None if isinstance(value, float) and math.isnan(value) else value


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_text(value: Any) -> Any:
    """A number as text; anything else as it is, for `Example` to judge."""
    return str(value) if isinstance(value, int | float | Decimal) else value


def whole_number(value: object) -> int | None:
    """The integer that 2, 2.0, "2" or "2.0" stands for; None for anything else."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def unpack(value: Any) -> Any:
    """A list or mapping that was written into one cell, as JSON or by pandas."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "(", "{")):
        return value
    with suppress(ValueError, ArithmeticError, RecursionError):
        return json.loads(value, parse_float=Decimal)
    if len(value) <= _MAX_LIST_CHARACTERS:  # Python's parser takes far more memory than JSON's.
        # NumPy prints no commas, and Python would read ['a' 'b'] as the one string 'ab'.
        with_commas = _LIST_ITEM.sub(lambda match: match[1] + ("," if match[2] else ""), value)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(with_commas.strip())
    return value


def evidence_spans(value: Any, passage: str) -> tuple[Any, ...]:
    """Offsets for `Example` to check. A quotation stands for every place where it occurs.

    >>> evidence_spans('"Bo hid."', "Ada ran. Bo\\nhid.")
    ((9, 16),)
    """
    items = unpack(value)
    spans: list[Any] = []
    for item in items if isinstance(items, list | tuple) else [value]:
        if isinstance(item, str):
            spans += _quoted(item, passage)
        elif isinstance(item, Mapping):
            spans.append((whole_number(item.get("start")), whole_number(item.get("end"))))
        else:
            spans.append(item)
    return tuple(spans)


def _quoted(text: str, passage: str) -> list[tuple[int, int]]:
    if spans := _find(text, passage) or _find(text.strip().strip(_QUOTATION_MARKS), passage):
        return spans
    if len(lines := [line for line in text.splitlines() if line.strip()]) > 1:
        return [span for line in lines for span in _quoted(line, passage)]
    raise InputError(
        f"the evidence {brief(text)} is not in the passage; quote it word for word, "
        'or give offsets such as [{"start": 0, "end": 9}]'
    )


def _find(text: str, passage: str) -> list[tuple[int, int]]:
    """Whole words, whatever the spacing, the letter case and the shape of quotation marks."""
    if not (words := text.split()):
        return []
    marks = f"[{_QUOTATION_MARKS}]"
    pattern = re.sub(marks, marks, r"\s+".join(map(re.escape, words)))
    before, after = (r"\b" * edge.isalnum() for edge in (words[0][0], words[-1][-1]))
    return [match.span() for match in re.finditer(before + pattern + after, passage, re.I)]
