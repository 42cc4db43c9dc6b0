"""Prediction records as JSON Lines, CSV, TSV, .xlsx or Parquet."""

import codecs
import csv
import gzip
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, cast

from mc_latent.data.formats.parquet import import_parquet, write_parquet
from mc_latent.data.formats.workbooks import write_workbook
from mc_latent.data.output.files import open_binary_output, open_output
from mc_latent.errors import InputError, display_name

Records = Iterable[Mapping[str, Any]]

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_TABLES = (*_DELIMITERS, ".xlsx", ".parquet")
_NOT_WRITTEN = (".xls", ".xlsm", ".ods", ".feather", ".arrow", ".zip", ".bz2", ".xz", ".zst")
"""Names that promise a format, which JSON Lines under them would not keep."""
# OWASP's list of what starts a formula, with the full-width forms.
_FORMULA = re.compile(r"[\t\r\n]|[\s\0]*[-=+@－＝＋＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9,]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?%?")
# Digits, signs and the words of dates and times, but no quotation mark, which would end the text.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CONVERTED = re.compile(
    rf"(?=.{{,40}}\Z)(?:\s*(?:true|false)\s*|(?=.*\d)(?:[-\d .,:/%()+$€£¥etz]|[ap]m|{_MONTH})++)",
    re.IGNORECASE,
)
# Legal inside a JSON string, but str.splitlines and some editors break the line there.
_LINE_SEPARATOR = re.compile("[\x85\u2028\u2029]")


def write_predictions(records: Records, output: str | Path | None) -> None:
    """Write the format that the name ends in; otherwise JSON Lines, each record as it arrives.

    The formats are .csv and .tsv, .xlsx and .parquet; .gz may follow a text format. Only Parquet
    keeps lists nested: other tables hold them as JSON. In CSV and TSV, text that would start a
    formula gets a leading apostrophe. In a workbook, what a cell cannot hold goes on in a further
    column, such as "evidence (2)".

    >>> write_predictions([{"id": "q1", "index": 0, "answer": "Zoë", "scores": [1.5, 0.0]}], None)
    {"id": "q1", "index": 0, "answer": "Zoë", "scores": [1.5, 0.0]}
    """
    suffix, is_compressed = output_format(output)
    if suffix not in _TABLES and not is_compressed:
        with open_output(output) as text:
            for record in records:
                text.write(_to_json(record) + "\n")
                text.flush()
        return
    with ExitStack() as stack:
        file = stack.enter_context(open_binary_output(output))
        if is_compressed:
            file = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)))
        if suffix in (".xlsx", ".parquet"):
            header, records = stack.enter_context(_with_header(records))
            if suffix == ".parquet":
                write_parquet(file, header, records)
            else:
                write_workbook(file, header, (_cells(record, header) for record in records))
        elif suffix in _DELIMITERS:
            file.writelines(codecs.iterencode(table_lines(records, _DELIMITERS[suffix]), "utf-8"))
        else:
            file.writelines(f"{_to_json(record)}\n".encode() for record in records)


def output_format(output: str | Path | None) -> tuple[str, bool]:
    """The suffix that decides the format, and whether .gz follows; or a refusal."""
    name = Path(output or "-").name.lower()
    suffix, is_compressed = Path(name.removesuffix(".gz")).suffix, name.endswith(".gz")
    if suffix in _NOT_WRITTEN or (is_compressed and suffix in (".xlsx", ".parquet")):
        raise InputError(
            f"{display_name(str(output))}: cannot write this format; "
            "use .jsonl, .csv or .tsv, with or without .gz, or .xlsx or .parquet"
        )
    if suffix == ".parquet":
        import_parquet()
    return suffix, is_compressed


def table_lines(records: Records, delimiter: str = ",", as_typed: bool = False) -> Iterator[str]:
    """The header and then each record, as CSV lines in which no text is a formula.

    `as_typed` is for a file that only spreadsheets open. They turn 007 into 7 and 1/2 into a date
    even in quotes, so such text is written as ="007".

    >>> list(table_lines([{"answer": "=1"}, {"answer": "-5", "scores": [0.5]}]))
    ['"answer","scores"\\r\\n', '"\\'=1",""\\r\\n', '"-5","[0.5]"\\r\\n']
    """
    with _with_header(records) as (header, again):
        for cells in chain([header] if header else [], (_cells(each, header) for each in again)):
            line = io.StringIO(newline="")
            # Quoted text stays one cell in a spreadsheet that also splits at semicolons.
            writer = csv.writer(line, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(map(_as_typed if as_typed else _guarded, cells))
            yield line.getvalue()


@contextmanager
def _with_header(records: Records) -> Iterator[tuple[list[str], Records]]:
    """The keys of all records, and the records again. They wait on disk, so memory stays flat."""
    header: dict[str, None] = {}
    with TemporaryFile("w+", encoding="ascii") as waiting:
        for record in records:
            header |= dict.fromkeys(record)
            waiting.write(json.dumps(dict(record), default=str) + "\n")
        waiting.seek(0)
        yield list(header), map(json.loads, waiting)


def _to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return _LINE_SEPARATOR.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _cells(record: Mapping[str, Any], header: Sequence[str]) -> list[Any]:
    values = map(record.get, header)
    return [_to_json(value) if isinstance(value, list | dict) else value for value in values]


def _as_typed(cell: Any) -> Any:
    return f'="{cell}"' if isinstance(cell, str) and _CONVERTED.fullmatch(cell) else _guarded(cell)


def _guarded(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell)
    return "'" + cell if is_formula and not _NEGATIVE_NUMBER.fullmatch(cell) else cell
