"""The one way in: examples from any supported file, folder or table."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, combinations
from pathlib import Path
from typing import Any, Literal, get_args

from mc_latent.data.example import Example
from mc_latent.data.formats.files import data_files, parse_file
from mc_latent.data.formats.json import parse_objects
from mc_latent.data.formats.tables import parse_frame
from mc_latent.data.rows.claims import Claim, ClaimColumns, claim_from_record
from mc_latent.data.rows.columns import Columns, Schema, not_found
from mc_latent.data.rows.keys import Row
from mc_latent.data.rows.numbering import Numbering
from mc_latent.data.rows.questions import Record, row_from_record
from mc_latent.errors import InputError, brief, display_name, located

DataSource = str | os.PathLike[str] | Iterable[Any]
Answers = Literal["read", "try", "ignore"]


def read_examples(
    source: DataSource,
    *,
    columns: Columns | Mapping[str, Any] | None = None,
    label_base: int | None = None,
    answers: Answers = "read",
    allow_empty: bool = False,
) -> Iterator[Example]:
    """The questions in `source`, lazily and in order.

    A row that cannot be read raises InputError when its turn comes; none is skipped. Files count
    lines from 1; DataFrames, Parquet and lists count rows from 0.

    A folder is read at any depth, 2.txt before 10.txt, without hidden files, READMEs and licences.
    A workbook gives every visible sheet that has a question column. A table may have up to ten
    title lines above its header. MCTest's TSV takes its answers from the .ans file beside it, or
    in ../MCTestAnswers. A passage that is a list of turns is joined by line breaks, and BoolQ's
    questions get the options Yes and No.

    Other columns are ignored, but one that looks like a further option is refused, as are two that
    could hold the same field. Two answer columns must agree.

    Args:
        source: A file, a folder of files, "-" for standard input, a DataFrame, a Hugging Face
            dataset, or any iterable of mappings or Examples. A file's content decides its format.
        columns: Your names for any of passage, question, options, answer, label, id, evidence
            and kind. For options, one name or a list of names. The rest are found as usual.
        label_base: The number of the first option, 0 or 1, where the data cannot show it. Every
            number is then a position, and never an option's text.
        answers: "try" leaves an answer that cannot be read unknown, with a warning. "ignore"
            does not look at answers or evidence.
        allow_empty: Accept a source with no questions.

    Examples:
        >>> row = {"Story": "Ada ran.", "Ask": "Who?", "A": "Bo", "B": "Ada", "Answer": "B"}
        >>> [example] = read_examples([row], columns={"question": "Ask"})
        >>> example.options, example.answer
        (('Bo', 'Ada'), 1)
    """
    if answers not in get_args(Answers):
        raise InputError(f"answers must be read, try or ignore, not {brief(answers)}")
    with_labels = answers != "ignore"
    records = _records(source, Columns.of(columns), with_labels, allow_empty)
    rows = _rows(records, with_labels, check_names=with_labels)
    return Numbering(label_base).answered(rows, strict=answers == "read")


def read_splits(
    sources: Mapping[str, DataSource],
    *,
    columns: Columns | Mapping[str, Any] | None = None,
    label_base: int | None = None,
) -> dict[str, list[Example]]:
    """A training set and then its held-out sets, by name, read together.

    Answers that count from 1 in the first do so in the rest, which may be too small to show it.
    A question with an answer may be in only one of the sets, whatever its id, letter case, spacing
    and order of options.
    """
    named, numbering = Columns.of(columns), Numbering(label_base)
    splits: dict[str, list[Example]] = {}
    for name, source in sources.items():
        records = _records(source, named, with_labels=True, allow_empty=False)
        rows = _rows(records, with_labels=True, check_names=not splits)
        splits[name] = list(numbering.answered(rows))
    for earlier, later in combinations(splits, 2):
        if any(example.answer is not None for example in splits[later]):
            check_held_out(splits[earlier], splits[later], (earlier, later))
    return splits


def read_claims(source: DataSource, *, columns: Mapping[str, Any] | None = None) -> Iterator[Claim]:
    """Rows of sources and a claim, lazily and in order, from all that `read_examples` reads.

    The sources are a text, a list or a mapping, or have a column each: source1, source2... A source
    may be an object with a `text`. `columns` has your names for sources, claim, label and id.

    >>> [claim] = read_claims([{"doc1": "Ada ran.", "doc2": "Bo sat.", "claim": "Bo ran."}])
    >>> claim.sources, claim.text
    ({'doc1': 'Ada ran.', 'doc2': 'Bo sat.'}, 'Bo ran.')
    """
    records = _records(source, ClaimColumns.of(columns), with_labels=False, allow_empty=False)
    for number, record in enumerate(records):
        if isinstance(record, Example):
            raise InputError("expected claims and their sources, not multiple-choice questions")
        with located(record.place):
            if record.layout.absent and not number:
                raise not_found(record.layout.absent[0], record.layout.header)
            claim = claim_from_record(record)
        yield claim


def _rows(
    records: Iterable[Record | Example], with_labels: bool, check_names: bool
) -> Iterator[Row]:
    for record in records:
        if isinstance(record, Example):
            yield Row("", record)
            continue
        with located(record.place):
            # Once one row has shown that the names are spelt right, others may go without.
            if check_names and record.layout.absent:
                raise not_found(record.layout.absent[0], record.layout.header)
            check_names = False
            row = row_from_record(record, with_labels)
        yield row


def _records(
    source: DataSource, named: Schema, with_labels: bool, allow_empty: bool
) -> Iterator[Record | Example]:
    parts: Iterable[tuple[str, Iterator[Record | Example]]]
    if isinstance(source, str | os.PathLike):
        files = ((display_name(path), path) for path in data_files(Path(source)))
        parts = ((n, _within(n, parse_file(path, named, with_labels))) for n, path in files)
    elif hasattr(source, "itertuples"):
        parts = [("the DataFrame", _within("the DataFrame", parse_frame(source, named)))]
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        parts = [("the data", parse_objects(source, named, "the data: row", start=0))]
    else:
        raise InputError(
            f"cannot read examples from a {type(source).__name__}: "
            "give a path, a DataFrame, one split of a dataset or a list of rows"
        )
    for name, records in parts:
        if (first := next(records, None)) is not None:
            yield from chain([first], records)
        elif not allow_empty:
            raise InputError(f"{name}: holds no {named.subject}s")


def _within(name: str, records: Iterator[Record | Example]) -> Iterator[Record | Example]:
    with located(name):
        for each in records:
            yield each._replace(place=f"{name}: {each.place}") if isinstance(each, Record) else each


def check_held_out(
    train: Iterable[Example], held_out: Sequence[Example], names: tuple[str, str] = ("train", "dev")
) -> None:
    """Refuse questions that are in both sets, whatever their ids, case, spacing and option order.

    >>> seen = Example("Ada ran.", "Who ran?", ["Ada", "Bo"])
    >>> check_held_out([seen], [Example("Ada ran.", "Did Bo run?", ["Yes", "No"])])
    """
    numbers = {_content(example): number for number, example in enumerate(train, 1)}
    shared = [(n, each) for n, each in enumerate(held_out, 1) if _content(each) in numbers]
    if shared:
        number, example = shared[0]
        raise InputError(
            f"{names[1]} shares {len(shared):,} of its {len(held_out):,} questions with "
            f"{names[0]}, so its accuracy would mislead: its question {number} "
            f"({brief(example.question)}) is question {numbers[_content(example)]} there; "
            "keep each question in one of the two"
        )


def _content(example: Example) -> tuple[str, str, frozenset[str]]:
    return _fold(example.passage), _fold(example.question), frozenset(map(_fold, example.options))


@lru_cache(maxsize=32)  # A passage's questions follow one another.
def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
