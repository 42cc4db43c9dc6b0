"""The one way in: examples from any supported file, folder or table."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from mc_latent.data import mctest_formats
from mc_latent.data.example import Example
from mc_latent.data.json_formats import examples_from_record, parse_json_document, parse_json_lines
from mc_latent.data.tables import parse_frame, parse_table
from mc_latent.data.text_files import display_name, filled, located, read_lines
from mc_latent.errors import InputError

_NOT_DATA = re.compile(r"\..*|.*\.ans|(readme|licen[cs]e)(\.\w+)?|thumbs\.db|desktop\.ini", re.I)


def read_examples(
    source: str | os.PathLike[str] | Iterable[Any], *, allow_empty: bool = False
) -> Iterator[Example]:
    """The questions in `source`, lazily and in order.

    `source` is a file, a folder of files, "-" for standard input, a DataFrame, a Hugging Face
    dataset or any iterable of mappings. A file's content decides its format. A row that cannot be
    read raises InputError when its turn comes; none is skipped.

    Examples:
        >>> row = {"Story": "Ada ran.", "Question": "Who?", "A": "Bo", "B": "Ada", "Answer": "B"}
        >>> [(example.options, example.answer) for example in read_examples([row])]
        [(('Bo', 'Ada'), 1)]
    """
    if isinstance(source, str | os.PathLike):
        for path in _files(Path(source)):
            yield from _named(display_name(path), _parse_file(path), allow_empty)
    elif hasattr(source, "itertuples"):
        yield from _named("the DataFrame", parse_frame(source), allow_empty)
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        yield from _named("the data", _parse_records(source), allow_empty)
    else:
        raise InputError(
            f"cannot read examples from a {type(source).__name__}: "
            "give a path, a DataFrame, one split of a dataset or a list of rows"
        )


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


def _files(path: Path) -> list[Path]:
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
            if (twin := by_stem.setdefault((file.parent, file.stem), file)) != file:
                raise InputError(
                    f"{twin.name!r} and {file.name!r} look like the same data twice; name one file"
                )
    return files


def _named(name: str, examples: Iterator[Example], allow_empty: bool) -> Iterator[Example]:
    with located(name):
        if (first := next(examples, None)) is None:
            if allow_empty:
                return
            raise InputError("holds no questions")
        yield first
        yield from examples


def _parse_records(records: Iterable[Any]) -> Iterator[Example]:
    for position, record in enumerate(records):
        with located(f"row {position}"):
            yield from examples_from_record(record)


def _parse_file(path: Path) -> Iterator[Example]:
    rest = read_lines(path)
    if (first := next(filled(rest), None)) is None:
        return
    number, line = first
    lines = chain([first], rest)
    text = line.strip()
    if text.startswith("[") or (text.startswith("{") and text.endswith(("{", "[", '",'))):
        yield from parse_json_document(lines, number)
    elif text.startswith("{") or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        yield from parse_json_lines(lines)
    elif mctest_formats.TXT_START.match(line):
        yield from mctest_formats.parse_txt(lines)
    elif mctest_formats.TSV_START.match(line):
        found = [file for file in mctest_formats.answer_files(path) if file.is_file()]
        answers = mctest_formats.read_answers(found[0]) if found else None
        yield from mctest_formats.parse_tsv(lines, answers)
    else:
        yield from parse_table(lines)
