"""Which of a row's columns hold the passage, the question, the options and the answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, Literal

from mc_latent.data.rows.options import find_lookalikes, find_option_columns
from mc_latent.errors import InputError, abridge, brief

NAMES = {
    "passage": ("passage", "context", "article", "story", "dialogue"),
    "question": ("question",),
    "options": ("options", "choices", "choice", "answer_options"),
    "id": ("id",),
    "evidence": ("evidence",),
    "kind": ("kind",),
    "question_is_multiple": ("question_is_multiple",),
}
FALLBACK_NAMES = {
    "passage": ("flores_passage", "paragraph", "text"),
    "question": ("query", "question_text"),
    "options": ("answers",),
    "id": ("example_id", "id_string", "question_id"),
}
"""Names that often mean something else, so they count only where none of `NAMES` is present."""
ANSWER_NAMES = ("answer", "correct_answer", "answer_key", "right_answer", "correct_option")
LABEL_NAMES = ("label", "gold_label", "correct_answer_id", "correct_answer_num", "answer_index")
FALLBACK_ANSWER_NAMES = ("correct", "correct_choice", "gold")

KeyStyle = Literal["any", "position", "letter", "text"]
"""A number in an "any" column may be an option's text; in a "position" column it never is."""


@dataclass(frozen=True)
class Columns:
    """The user's names for columns. Those left as None are found by their usual names."""

    passage: str | None = None
    question: str | None = None
    options: str | tuple[str, ...] | None = None
    """One column that holds a list, or a column for each option."""
    answer: str | None = None
    label: str | None = None
    id: str | None = None
    evidence: str | None = None
    kind: str | None = None

    @classmethod
    def of(cls, given: "Columns | Mapping[str, Any] | None") -> "Columns":
        if isinstance(given, Columns):
            return given
        if not isinstance(given, Mapping | None):
            raise InputError(f"columns must map fields to names, not {brief(given)}")
        known = [each.name for each in fields(cls)]
        named: dict[str, Any] = {}
        for field, name in (given or {}).items():
            if field not in known:
                raise InputError(f"columns: no field {brief(field)}; use {', '.join(known)}")
            if field == "options" and isinstance(name, Sequence) and not isinstance(name, str):
                named[field] = tuple(map(str, name))
            elif name is not None:
                named[field] = str(name)
        return cls(**named)


@dataclass(frozen=True)
class Layout:
    """Positions in a row."""

    header: tuple[str, ...]
    names: tuple[str, ...]
    """The header, normalised."""
    fields: dict[str, int]
    option_columns: tuple[int, ...]
    """Empty when one column holds all the options, or none does."""
    lookalikes: tuple[int, ...]
    """Columns that seem to be a further option, and so must be empty."""
    keys: dict[int, KeyStyle]
    """The columns that give the answer. They must agree."""
    absent: tuple[str, ...]
    """Optional columns that the user named and this header lacks."""

    def has(self, *names: str) -> bool:
        return all(name in self.names for name in names)

    @property
    def is_mctest(self) -> bool:
        return self.has("story", "answer_options")


def normalise(name: str) -> str:
    """A column's name without letter case, separators or "(optional)"."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?i:\((optional|required)\))", " ", name)
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def is_header(cells: Sequence[str], named: Columns) -> bool:
    """Whether these cells name a question column, which a title above a table does not."""
    usual = NAMES["question"] + FALLBACK_NAMES["question"]
    wanted = [normalise(named.question)] if named.question else usual
    return len(cells) > 1 and any(normalise(cell[:200]) in wanted for cell in cells)


@lru_cache(maxsize=64)
def find_layout(header: tuple[str, ...], named: Columns) -> Layout:
    """Match column names, whatever their letter case and separators.

    >>> layout = find_layout(("Context", "Q", "Option B", "Option A"), Columns(question="q"))
    >>> layout.fields, layout.option_columns
    ({'question': 1, 'passage': 0}, (3, 2))
    """
    names = tuple(map(normalise, header))
    found, options, absent = _named_columns(header, names, named)
    free = {column: name for column, name in enumerate(names) if column not in found.values()}
    keys = _key_columns(found, free, named)
    free = {c: name for c, name in free.items() if c not in keys and c not in options}
    lookalikes: tuple[int, ...] = ()
    if named.options is None:
        try:
            options = find_option_columns(header, free)
        except InputError as error:
            raise InputError(f"{error}; {how_to_name('options')}") from None
    for field, usual in NAMES.items():
        if getattr(named, field, None) is not None:
            continue
        rivals = [column for column, name in free.items() if name in usual]
        if field == "options" and options:
            rivals += options[:1]
        elif not rivals:
            spare = FALLBACK_NAMES.get(field, ())
            rivals = [column for each in spare for column in free if free[column] == each][:1]
        if len(rivals) > 1:
            one, other = (brief(header[column]) for column in rivals[:2])
            raise InputError(f"both {one} and {other} could hold the {field}; {how_to_name(field)}")
        if rivals and rivals[0] not in options:
            found[field] = rivals[0]
    for field in ("passage", "question"):
        if field not in found:
            raise no_column(field, header)
    if options and named.options is None:
        unused = {column: name for column, name in free.items() if column not in found.values()}
        lookalikes = find_lookalikes(unused, options)
    return Layout(header, names, found, options, lookalikes, keys, absent)


def how_to_name(field: str) -> str:
    value, listed = ("X,Y,Z", "[X,Y,Z]") if field == "options" else ("NAME", "NAME")
    return (
        f"name the right column{'s' * (field == 'options')} with --column {field}={value} "
        f"(columns= in Python, data.columns.{field}={listed} in training)"
    )


def no_column(field: str, header: Sequence[str]) -> InputError:
    usual = "options, or option_a.., A.." if field == "options" else ", ".join(NAMES[field])
    return InputError(
        f"no column or key for the {field} ({usual}) among {_listed(header)}; {how_to_name(field)}"
    )


def not_found(name: str, header: Sequence[str]) -> InputError:
    return InputError(f"no column or key is called {brief(name)}; there are {_listed(header)}")


def _listed(header: Sequence[str]) -> str:
    return abridge(", ".join(map(brief, header[:30])), 200) or "no names"


def _named_columns(
    header: tuple[str, ...], names: tuple[str, ...], named: Columns
) -> tuple[dict[str, int], tuple[int, ...], tuple[str, ...]]:
    """The fields that the user named, the option columns, and optional names that are absent."""

    def find(name: str) -> int | None:
        matches = [column for column, each in enumerate(header) if each == name]
        matches = matches or [c for c, each in enumerate(names) if each == normalise(name)]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are called {brief(name)}; rename all but one")
        return matches[0] if matches else None

    found: dict[str, int] = {}
    options: tuple[int, ...] = ()
    absent = []
    for field, given in vars(named).items():
        if given is None:
            continue
        wanted = [given] if isinstance(given, str) else list(given)
        if field == "options" and len(wanted) == 1 and find(wanted[0]) is None:
            wanted = wanted[0].split(",")
        missing = [name for name in wanted if find(name) is None]
        if missing and field in ("passage", "question", "options"):
            raise not_found(missing[0], header)
        absent += missing
        columns = tuple(column for name in wanted if (column := find(name)) is not None)
        if len(columns) == 1:
            found[field] = columns[0]
        elif columns:
            options = columns
    return found, options, tuple(absent)


def _key_columns(
    found: Mapping[str, int], free: Mapping[int, str], named: Columns
) -> dict[int, KeyStyle]:
    if named.answer or named.label:
        styles: dict[str, KeyStyle] = {"label": "position", "answer": "any"}
        return {found[field]: style for field, style in styles.items() if field in found}
    keys: dict[int, KeyStyle] = {c: "position" for c, name in free.items() if name in LABEL_NAMES}
    keys |= {column: "any" for column, name in free.items() if name in ANSWER_NAMES}
    return keys or {c: "any" for c, name in free.items() if name in FALLBACK_ANSWER_NAMES}
