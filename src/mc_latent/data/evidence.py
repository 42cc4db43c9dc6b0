"""Gold evidence, given as character offsets or as quotations from the passage."""

import re
from collections.abc import Mapping
from typing import Any

from mc_latent.data.cells import unpack, whole_number
from mc_latent.errors import InputError, brief

_QUOTATION_MARKS = "\"'‘’“”"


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
