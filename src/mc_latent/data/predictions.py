"""Prediction records as JSON Lines, CSV or TSV."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TextIO

from mc_latent.data.output import open_output

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
# OWASP's list of what starts a formula, with the full-width forms.
_FORMULA = re.compile(r"[\t\r\n]|[\s\0]*[-=+@－＝＋＠]")
# Legal inside a JSON string, but str.splitlines and some editors break the line there.
_LINE_SEPARATOR = re.compile("[\x85\u2028\u2029]")


def write_predictions(records: Iterable[Mapping[str, Any]], output: str | Path | None) -> None:
    """Write each record as it arrives: CSV or TSV by suffix, otherwise JSON Lines.

    >>> write_predictions([{"id": "q1", "index": 0, "answer": "Zoë", "scores": [1.5, 0.0]}], None)
    {"id": "q1", "index": 0, "answer": "Zoë", "scores": [1.5, 0.0]}
    """
    delimiter = _DELIMITERS.get(Path(output or "-").suffix.lower())
    with open_output(output) as file:
        if delimiter:
            _write_table(records, file, delimiter)
            return
        for record in records:
            file.write(_to_json(record) + "\n")
            file.flush()


def _write_table(records: Iterable[Mapping[str, Any]], file: TextIO, delimiter: str) -> None:
    writer = None
    for record in records:
        if writer is None:
            # Quoted text stays one cell in a spreadsheet that also splits at semicolons.
            writer = csv.DictWriter(
                file, list(record), delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC
            )
            writer.writeheader()
        writer.writerow({key: _to_cell(value) for key, value in record.items()})


def _to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return _LINE_SEPARATOR.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _to_cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return _to_json(value)
    return "'" + value if isinstance(value, str) and _FORMULA.match(value) else value
