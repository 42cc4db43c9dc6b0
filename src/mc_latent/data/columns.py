"""Which of a row's columns hold the passage, the question, the options and the answer."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from textwrap import shorten

from mc_latent.errors import InputError

NAMES = {
    "passage": ("passage", "context", "article", "story", "dialogue"),
    "question": ("question",),
    "options": ("options", "choices", "choice", "answer_options"),
    "answer": ("answer", "correct_answer", "answer_key"),
    "label": ("label",),
    "id": ("id",),
    "example_id": ("example_id",),
    "evidence": ("evidence",),
    "kind": ("kind",),
    "question_is_multiple": ("question_is_multiple",),
}
_FIELD_OF = {name: field for field, names in NAMES.items() for name in names}
_OPTION_COLUMN = re.compile(r"(?:(option|answer|choice)_?|(?=[a-z]))([a-z]|[0-9]{1,3})")


@dataclass(frozen=True)
class Layout:
    """Positions in a row."""

    fields: dict[str, int]
    option_columns: tuple[int, ...]
    """Empty when one column holds all the options."""
    numbered_from_one: bool
    """The option columns are option1, option2..., so a number may count from 0 or from 1."""
    is_mctest: bool
    is_race: bool


@lru_cache(maxsize=64)
def find_layout(header: tuple[str, ...]) -> Layout:
    """Match column names, whatever their letter case and separators.

    >>> layout = find_layout(("Context", "Question", "Option B", "Option A", "notes"))
    >>> layout.fields, layout.option_columns
    ({'passage': 0, 'question': 1}, (3, 2))
    """
    names = [_normalise(name) for name in header]
    fields: dict[str, int] = {}
    for column, name in enumerate(names):
        if field := _FIELD_OF.get(name):
            if field in fields:
                raise _rivals(header[fields[field]], header[column], f"the {field}")
            fields[field] = column
    for field in ("passage", "question"):
        if field not in fields:
            raise _absent(field, ", ".join(NAMES[field]), header)
    options = _option_columns(header, names)
    if options and "options" in fields:
        raise _rivals(header[fields["options"]], header[options[0]], "options")
    if not options and "options" not in fields:
        raise _absent("options", "options, or option_a.., answer0.., A..", header)
    return Layout(
        fields,
        options,
        numbered_from_one=bool(options) and names[options[0]].endswith("1"),
        is_mctest={"story", "answer_options"} <= set(names),
        is_race={"example_id", "article", "options"} <= set(names),
    )


def _normalise(name: str) -> str:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def _option_columns(header: tuple[str, ...], names: list[str]) -> tuple[int, ...]:
    families: dict[tuple[str, bool], list[tuple[int, int]]] = defaultdict(list)
    for column, name in enumerate(names):
        if name not in _FIELD_OF and (match := _OPTION_COLUMN.fullmatch(name)):
            prefix, mark = match.groups("")
            rank = int(mark) if mark.isdigit() else ord(mark) - ord("a")
            families[prefix, mark.isdigit()].append((rank, column))
    # A lone letter far beyond A, B, C... is some other column, such as R's row number X.
    letters = families["", False]
    letters[:] = [(rank, column) for rank, column in letters if rank <= len(letters) + 1]

    found = [(sorted(members), key[1]) for key, members in families.items() if len(members) > 1]
    if not found:
        return ()
    if len(found) > 1:
        raise _rivals(header[found[0][0][0][1]], header[found[1][0][0][1]], "the first option")
    members, numbered = found[0]
    first = min(members[0][0], 1) if numbered else 0
    for expected, (rank, column) in enumerate(members, first):
        if rank != expected:
            raise InputError(f"the option columns skip or repeat a place at {header[column]!r}")
    return tuple(column for _, column in members)


def _rivals(first: str, second: str, what: str) -> InputError:
    return InputError(f"both {first!r} and {second!r} could hold {what}; rename one")


def _absent(field: str, names: str, header: tuple[str, ...]) -> InputError:
    found = shorten(", ".join(repr(name[:30]) for name in header[:30]), 150) or "none"
    return InputError(f"no column or key for the {field} ({names}); the names here are {found}")
