"""Which of a row's columns hold which field: the passage, the question, the claim..."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

from mc_latent.data.rows.options import find_lookalikes, find_option_columns
from mc_latent.errors import InputError, abridge, brief

MAX_COLUMNS = 16_384  # Excel's limit.

NAMES = {
    "passage": ("passage", "context", "article", "story", "dialogue"),
    "question": ("question",),
    "options": ("options", "choices", "choice", "answer_options"),
    "sources": (
        *("sources", "source", "documents", "document", "doc", "passages", "passage"),
        *("contexts", "context", "retrieved_contexts", "premise", "article"),
    ),
    "claim": ("claim", "hypothesis", "statement"),
    "label": ("label", "gold_label"),
}
"""A field that is not here goes by its own name."""
FALLBACK_NAMES = {
    "passage": ("flores_passage", "passage_text", "story_text", "paragraph", "text", "document"),
    "question": ("query", "question_text", "questions", "prompt", "stem", "text"),
    "options": ("answers",),
    "id": ("example_id", "id_string", "question_id"),
    "sources": ("knowledge", "text"),
    "claim": ("claims", "response", "summary", "answer", "text"),
}
"""Names that often mean something else, so they count only where none of `NAMES` is present."""
ANSWER_NAMES = (
    *("answer", "correct_answer", "gold_answer", "right_answer"),
    *("answer_key", "correct_option"),
)
LABEL_NAMES = (
    *("label", "gold_label", "correct_answer_id", "correct_answer_num", "correct_answer_index"),
    *("answer_index", "answer_idx", "correct_index", "correct_idx", "gold_index"),
)
FALLBACK_ANSWER_NAMES = ("correct", "correct_choice", "gold", "ans")

KeyStyle = Literal["any", "position"]
"""A number in an "any" column may be an option's text; in a "position" column it never is."""


@dataclass(frozen=True)
class Schema:
    """The fields of one kind of row, with the user's names. None means the usual names."""

    text: ClassVar[str]
    """The field that several rows may share."""
    subject: ClassVar[str]
    """The field that makes a row a row."""
    listed: ClassVar[str]
    """The field that is a list in one column, or has a column for each item."""
    others: ClassVar[tuple[str, ...]]

    @classmethod
    def of(cls, given: "Self | Mapping[str, Any] | None") -> Self:
        if isinstance(given, cls):
            return given
        if not isinstance(given, Mapping | None):
            raise InputError(f"columns must map fields to names, not {brief(given)}")
        known = [each.name for each in fields(cls)]
        named: dict[str, Any] = {}
        for field, name in (given or {}).items():
            if field not in known:
                raise InputError(f"columns: no field {brief(field)}; use {', '.join(known)}")
            if field == cls.listed and isinstance(name, Sequence) and not isinstance(name, str):
                named[field] = tuple(map(str, name))
            elif name is not None:
                named[field] = str(name)
        return cls(**named)

    def may_hold(self, field: str, name: str) -> bool:
        """Whether a column or key of this name could be the field's."""
        if isinstance(given := getattr(self, field), str):
            return normalise(name) == normalise(given)
        return normalise(name[:200]) in NAMES.get(field, (field,)) + FALLBACK_NAMES.get(field, ())

    def is_subject(self, name: str) -> bool:
        """Whether this name shows a row or a header, as "text", which may be anything, does not."""
        is_vague = name.lower() == "text" and getattr(self, self.subject) is None
        return not is_vague and self.may_hold(self.subject, name)

    def list_columns(self, header: Sequence[str], free: Mapping[int, str]) -> tuple[int, ...]:
        """Among the `free` names, the columns that each hold one item of the listed field."""
        raise NotImplementedError

    def key_columns(self, found: Mapping[str, int], free: Mapping[int, str]) -> dict[int, KeyStyle]:
        return {}


@dataclass(frozen=True)
class Columns(Schema):
    """The user's names for the columns of questions."""

    text, subject, listed = "passage", "question", "options"
    others = ("options", "id", "evidence", "kind", "question_is_multiple")

    passage: str | None = None
    question: str | None = None
    options: str | tuple[str, ...] | None = None
    answer: str | None = None
    label: str | None = None
    id: str | None = None
    evidence: str | None = None
    kind: str | None = None

    def list_columns(self, header: Sequence[str], free: Mapping[int, str]) -> tuple[int, ...]:
        return find_option_columns(header, free)

    def key_columns(self, found: Mapping[str, int], free: Mapping[int, str]) -> dict[int, KeyStyle]:
        if self.answer or self.label:
            styles: dict[str, KeyStyle] = {"label": "position", "answer": "any"}
            return {found[field]: style for field, style in styles.items() if field in found}
        keys: dict[int, KeyStyle] = {c: "position" for c in free if free[c] in LABEL_NAMES}
        keys |= {column: "any" for column, name in free.items() if name in ANSWER_NAMES}
        # Beside the parallel list `questions`, `answers` is the answer to each.
        spare = FALLBACK_ANSWER_NAMES + ("answers",) * ("questions" in free.values())
        return keys or {column: "any" for column, name in free.items() if name in spare}


@dataclass(frozen=True)
class RowLayout:
    """Positions in a row."""

    header: tuple[str, ...]
    names: tuple[str, ...]
    """The header, normalised."""
    fields: dict[str, int]
    list_columns: tuple[int, ...]
    """Of the options or sources. Empty when one column holds them all, or none does."""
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


@lru_cache(maxsize=1024)
def normalise(name: str) -> str:
    """A column's name without letter case, separators or "(optional)"."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?i:\((optional|required)\))", " ", name)
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def is_header(cells: Sequence[str], named: Schema) -> bool:
    """Whether these cells name a question or claim column, as a title above a table does not."""
    return len(cells) > 1 and any(map(named.is_subject, cells[:MAX_COLUMNS]))


@lru_cache(maxsize=64)
def find_layout(header: tuple[str, ...], named: Schema) -> RowLayout:
    """Match column names, whatever their letter case and separators.

    >>> layout = find_layout(("Context", "Q", "Option B", "Option A"), Columns(question="q"))
    >>> layout.fields, layout.list_columns
    ({'question': 1, 'passage': 0}, (3, 2))
    """
    if len(header) > MAX_COLUMNS:
        raise InputError(f"has {len(header):,} columns; the limit is {MAX_COLUMNS:,}")
    names = tuple(map(normalise, header))
    found, items, absent = _named_columns(header, names, named)
    free = {column: name for column, name in enumerate(names) if column not in found.values()}
    keys = named.key_columns(found, free)
    free = {c: name for c, name in free.items() if c not in keys and c not in items}
    if finds_items := getattr(named, named.listed) is None:
        try:
            items = named.list_columns(header, free)
        except InputError as error:
            raise InputError(f"{error}; {how_to_name(named.listed)}") from None
    for field in (named.text, named.subject, *named.others):
        if getattr(named, field, None) is not None:
            continue
        rivals = [column for column, name in free.items() if name in NAMES.get(field, (field,))]
        if field == named.listed and items:
            rivals += items[:1]
        elif not rivals:
            spare = FALLBACK_NAMES.get(field, ())
            rivals = [column for each in spare for column in free if free[column] == each][:1]
        if len(rivals) > 1:
            one, other = (brief(header[column]) for column in rivals[:2])
            raise InputError(f"both {one} and {other} could hold the {field}; {how_to_name(field)}")
        if not rivals and field not in named.others:
            raise no_column(field, header)
        if rivals and rivals[0] not in items:
            found[field] = rivals[0]
            del free[rivals[0]]
    has_lookalikes = items and finds_items and named.listed == "options"
    lookalikes = find_lookalikes(free, items) if has_lookalikes else ()
    return RowLayout(header, names, found, items, lookalikes, keys, absent)


def how_to_name(field: str) -> str:
    value, listed = ("X,Y,Z", "[X,Y,Z]") if field == "options" else ("NAME", "NAME")
    in_training = f", data.columns.{field}={listed} in training" * hasattr(Columns, field)
    return (
        f"name the right column{'s' * (field == 'options')} with --column {field}={value} "
        f"(columns= in Python{in_training})"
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
    header: tuple[str, ...], names: tuple[str, ...], named: Schema
) -> tuple[dict[str, int], tuple[int, ...], tuple[str, ...]]:
    """The fields that the user named, the list's columns, and optional names that are absent."""

    def find(name: str) -> int | None:
        matches = [column for column, each in enumerate(header) if each == name]
        matches = matches or [c for c, each in enumerate(names) if each == normalise(name)]
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are called {brief(name)}; rename all but one")
        return matches[0] if matches else None

    found: dict[str, int] = {}
    items: tuple[int, ...] = ()
    absent = []
    for field, given in vars(named).items():
        if given is None:
            continue
        wanted = [given] if isinstance(given, str) else list(given)
        if field == named.listed and len(wanted) == 1 and find(wanted[0]) is None:
            wanted = wanted[0].split(",")
        missing = [name for name in wanted if find(name) is None]
        if missing and field in (named.text, named.subject, named.listed):
            raise not_found(missing[0], header)
        absent += missing
        columns = tuple(column for name in wanted if (column := find(name)) is not None)
        if len(columns) == 1:
            found[field] = columns[0]
        elif columns:
            items = columns
    return found, items, tuple(absent)
