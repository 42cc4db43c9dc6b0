"""The files of a folder, and the format of a file."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from mc_latent.data.example import Example
from mc_latent.data.formats import mctest
from mc_latent.data.formats.json import parse_json_document, parse_json_lines, parse_objects
from mc_latent.data.formats.parquet import read_parquet
from mc_latent.data.formats.tables import parse_delimited
from mc_latent.data.formats.text import Lines, decode_lines, filled, open_bytes
from mc_latent.data.formats.workbooks import parse_workbook
from mc_latent.data.rows.columns import Schema
from mc_latent.data.rows.questions import Record
from mc_latent.errors import InputError, display_name, located

# "~$quiz.xlsx" is Excel's lock on an open workbook.
_NOT_DATA = re.compile(
    r"(\.|~\$).*|.*\.ans|(readme|licen[cs]e)(\.\w+)?|thumbs\.db|desktop\.ini", re.I
)
# A title above a table may start with a bracket too, as in "[Draft] Quiz 3".
_JSON_ARRAY = re.compile(r'\[\s*(\{|\]?$|\[\s*([\["]|$))')
_JSON_OBJECT = re.compile(r"""\{\s*(["'}]|$)""")


def parse_file(path: Path, named: Schema, with_labels: bool) -> Iterator[Record | Example]:
    """The rows of a file, in the format that its content shows."""
    with open_bytes(path) as file:
        start = file.peek(4)[:4]
        if start == b"PK\x03\x04":
            yield from parse_workbook(_seekable(file), named)
        elif start == b"PAR1":
            rows = read_parquet(_seekable(file))
            yield from parse_objects(rows, named, "row", start=0, in_table=True)
        elif start == b"\xd0\xcf\x11\xe0":
            raise InputError("is an .xls file or has a password; save it as plain .xlsx or CSV")
        else:
            yield from _parse_text(decode_lines(file), path, named, with_labels)


def _seekable(file: io.BufferedReader) -> BinaryIO:
    """Both binary formats keep their index at the end, which a pipe cannot skip to."""
    return file if file.seekable() else io.BytesIO(file.read())


def _parse_text(
    rest: Lines, path: Path, named: Schema, with_labels: bool
) -> Iterator[Record | Example]:
    if (first := next(filled(rest), None)) is None:
        return
    number, line = first
    lines = chain([first], rest)
    text = line.strip()
    is_json = path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    is_object = _JSON_OBJECT.match(text)
    is_array = _JSON_ARRAY.match(text) or (is_json and text.startswith("["))
    if is_array or (is_object and text.endswith(("{", "[", ","))):
        yield from parse_json_document(lines, number, named)
    elif is_object or is_json:
        yield from parse_json_lines(lines, named)
    elif mctest.TXT_START.match(line):
        yield from mctest.parse_txt(lines)
    elif mctest.TSV_START.match(line):
        found = [file for file in mctest.answer_files(path) if file.is_file()]
        answers = mctest.read_answers(found[0]) if found and with_labels else None
        yield from mctest.parse_tsv(lines, answers)
    else:
        yield from parse_delimited(lines, named)


def files_under(folder: Path) -> Iterator[Path]:
    """A folder's data files at any depth, 2.txt before 10.txt."""
    seen: set[Path] = set()

    def visit(path: Path) -> Iterator[Path]:
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:  # Links can form a loop.
            seen.add(path.resolve())
            for child in sorted(path.iterdir(), key=_natural_order):
                if not _NOT_DATA.fullmatch(child.name):
                    yield from visit(child)

    return visit(folder)


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), path.name), path.name


def data_files(path: Path) -> list[Path]:
    """The file itself, or a folder's data files."""
    if str(path) == "-":
        return [path]
    with located(display_name(path)):
        try:
            files = list(files_under(path.expanduser()))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        if not files:
            raise InputError("the folder holds no data files")
        by_stem: dict[tuple[Path, str], Path] = {}
        for file in files:
            stem = Path(file.name.removesuffix(".gz")).stem
            if (twin := by_stem.setdefault((file.parent, stem), file)) != file:
                raise InputError(
                    f"{twin.name!r} and {file.name!r} look like the same data twice; name one file"
                )
    return files
