"""One row of named cells, from any source, as a question and its answer keys."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mc_latent.data.example import Example
from mc_latent.data.formats.mctest import unescape
from mc_latent.data.rows.cells import (
    Unreadable,
    as_text,
    evidence_spans,
    is_blank,
    plain,
    written_out,
)
from mc_latent.data.rows.columns import RowLayout, how_to_name, no_column
from mc_latent.data.rows.keys import Row, read_key
from mc_latent.data.rows.options import option_list, without_markers
from mc_latent.errors import InputError, brief

_YES_OR_NO = {"true": "Yes", "yes": "Yes", "false": "No", "no": "No"}
_BOOLQ_NAMES = {"passage", "question", "title", "idx", "id", "answer", "label", ""}


class Record(NamedTuple):
    """A row as its file gives it."""

    place: str
    layout: RowLayout
    cells: Sequence[Any]
    in_table: bool = False

    def values(self, *also_used: int) -> list[Any]:
        """The cells as Python's values. Those of the layout's fields must be readable."""
        layout = self.layout
        for column in (*layout.fields.values(), *layout.list_columns, *also_used):
            if isinstance(self.cells[column], Unreadable):
                raise InputError(self.cells[column])
        return [plain(cell) for cell in self.cells]


def row_from_record(record: Record, with_labels: bool) -> Row:
    """Without labels, neither the answer nor the evidence is looked at."""
    layout = record.layout
    cells = record.values(*(layout.keys if with_labels else ()))
    row = {field: cells[column] for field, column in layout.fields.items()}
    given = {field: value for field, value in row.items() if not is_blank(value)}
    labels: list[str] = []
    if layout.list_columns:
        options = _option_cells(layout, cells)
    elif "options" in row:
        options, labels = option_list(given.get("options", []))
    else:
        options = ["Yes", "No"]
        for column, answer in _yes_or_no(layout, cells).items():
            cells[column] = answer
    example = Example(
        passage=_passage(written_out(row["passage"]), layout),
        question=row["question"],
        options=tuple(as_text(plain(option)) for option in options),
        id=as_text(given.get("id")),
        kind=_kind(given),
    )
    marked = example.options
    if (bare := without_markers(marked, example.passage)) != marked:
        example = replace(example, options=bare)
    if not with_labels:
        return Row(record.place, example)
    if "evidence" in given:
        example = replace(example, evidence=evidence_spans(given["evidence"], example.passage))
    has_numbers = bare != marked and marked[0].lstrip(" ([（").startswith("1")
    is_typed = record.in_table and isinstance(row.get("options", ""), str)
    keys = [
        read_key(layout, column, cells[column], bare, labels, has_numbers, is_typed)
        for column in layout.keys
    ]
    return Row(record.place, example, tuple(filter(None, keys)))


def _option_cells(layout: RowLayout, cells: Sequence[Any]) -> list[Any]:
    for column in layout.lookalikes:
        if not is_blank(cells[column]):
            raise InputError(
                f"column {column + 1}, {brief(layout.header[column])}, looks like a further option "
                f"but is not named like {brief(layout.header[layout.list_columns[-1]])}; "
                f"rename it, or {how_to_name('options')}"
            )
    options = [cells[column] for column in layout.list_columns]
    while options and is_blank(options[-1]):
        options.pop()
    return options


def _yes_or_no(layout: RowLayout, cells: Sequence[Any]) -> dict[int, str | None]:
    """The answers of a row without options, which only BoolQ's shape may be."""
    # Beside other columns, "No" may be one of several options whose column went unrecognised.
    is_boolq = set(layout.names) <= _BOOLQ_NAMES
    words: dict[str, str | None] = dict(_YES_OR_NO) | {"-1": None} if is_boolq else {}
    words |= {"true": "Yes", "false": "No"}
    if is_boolq and layout.has("idx", "label"):  # SuperGLUE's copy
        words |= {"1": "Yes", "0": "No"}
    given = {column: str(cells[column]).strip().lower() for column in layout.keys}
    if not given or not all(word in words for word in given.values()):
        raise no_column("options", layout.header)
    return {column: words[word] for column, word in given.items()}


def _passage(value: Any, layout: RowLayout) -> Any:
    if isinstance(value, list) and all(isinstance(turn, str) for turn in value):
        return "\n".join(value)
    return unescape(value) if layout.is_mctest and isinstance(value, str) else value


def _kind(given: Mapping[str, Any]) -> Any:
    mctest_kinds = {"true": "multiple", "false": "one"}
    if "kind" in given:
        return as_text(given["kind"])
    return mctest_kinds.get(str(given.get("question_is_multiple")).lower())
