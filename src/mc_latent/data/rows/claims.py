"""A row of sources and a claim about them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mc_latent.data.example import (
    MAX_PASSAGE_CHARACTERS,
    MAX_QUESTION_CHARACTERS,
    Example,
    check_text,
)
from mc_latent.data.rows.cells import as_text, is_blank, plain, unpack, written_out
from mc_latent.data.rows.columns import Schema
from mc_latent.data.rows.questions import Record
from mc_latent.errors import InputError, brief

MAX_CLAIM_CHARACTERS = 20_000

_SOURCE_COLUMN = re.compile(r"(?:source|document|doc|passage|context)(?:_?[0-9]+|_[a-z])")
_PACKED_TEXTS = re.compile(r"""\s*+(\[\s*+\{?|\{)\s*+["']|\s*+\[\s*+\]\s*$""")
_TEXT_KEYS = ("text", "content", "page_content")


@dataclass(frozen=True)
class Claim:
    """What `reader.check` takes, with any id and label as the file spells them."""

    sources: str | list[str] | dict[str, str]
    text: str
    id: str | None = None
    label: str | None = None

    def __post_init__(self) -> None:
        check_text(self.text, "the claim", MAX_CLAIM_CHARACTERS)
        if not isinstance(self.sources, list | dict):
            check_text(self.sources, "the source", MAX_PASSAGE_CHARACTERS)
        self.as_example()

    def as_example(self) -> Example:
        """For the checks that all texts pass."""
        opening = self.text[:MAX_QUESTION_CHARACTERS]
        return Example.from_sources(self.sources, opening, ("True", "False"), id=self.id)


@dataclass(frozen=True)
class ClaimColumns(Schema):
    """The user's names for the columns of claims."""

    text, subject, listed = "sources", "claim", "sources"
    others = ("id", "label")

    sources: str | tuple[str, ...] | None = None
    claim: str | None = None
    label: str | None = None
    id: str | None = None

    def list_columns(self, header: Sequence[str], free: Mapping[int, str]) -> tuple[int, ...]:
        return tuple(column for column, name in free.items() if _SOURCE_COLUMN.fullmatch(name))


def claim_from_record(record: Record) -> Claim:
    """Sources with a column each are named by their columns, and may be left empty."""
    layout, cells = record.layout, record.values()
    row = {field: cells[column] for field, column in layout.fields.items()}
    if layout.list_columns:
        filled = [column for column in layout.list_columns if not is_blank(cells[column])]
        if len({layout.header[column] for column in filled}) < len(filled):
            raise InputError("two columns of sources have one name; rename one")
        sources: Any = {layout.header[column]: cells[column] for column in filled}
    else:
        sources = _unpacked(row["sources"]) if record.in_table else row["sources"]
    if isinstance(sources, Mapping):
        # Parquet gives every row the keys of all rows.
        given = (name for name in sources if sources[name] is not None or not record.in_table)
        sources = {str(name): _text(sources[name]) for name in given}
    elif isinstance(sources, list | tuple):
        sources = list(map(_text, sources))
    else:
        sources = written_out(sources)
    name, label = (None if is_blank(v := row.get(key)) else as_text(v) for key in ("id", "label"))
    return Claim(sources, as_text(row["claim"]), name, None if label is None else str(label))


def _unpacked(cell: Any) -> Any:
    """A table's cell is one source, unless it starts as a list or mapping of texts does."""
    if not isinstance(cell, str) or not _PACKED_TEXTS.match(cell):
        return cell
    if isinstance(sources := unpack(cell), str):
        raise InputError(f"the sources {brief(cell)} look like a list, but are not valid JSON")
    return sources


def _text(source: Any) -> Any:
    """A retriever's hit is an object with its text among other things."""
    if isinstance(source := plain(source), Mapping):
        source = next((source[key] for key in _TEXT_KEYS if key in source), source)
    return written_out(source)
