"""Single values, as JSON, spreadsheets, NumPy and pandas hand them over."""

import ast
import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from mc_latent.data.example import MAX_OPTION_CHARACTERS

_MAX_LIST_CHARACTERS = 2 * 26 * MAX_OPTION_CHARACTERS  # Every option, with room for escapes.
_LIST_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\})(\s+(?=['"{]))?""")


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
    if not isinstance(value, str) or len(value) > _MAX_LIST_CHARACTERS:
        return value
    if value.lstrip().startswith(("[", "(", "{")):
        with suppress(ValueError, ArithmeticError, RecursionError):
            return json.loads(value, parse_float=Decimal)
        # NumPy prints no commas, and Python would read ['a' 'b'] as the one string 'ab'.
        with_commas = _LIST_ITEM.sub(lambda match: match[1] + ("," if match[2] else ""), value)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(with_commas.strip())
    return value
