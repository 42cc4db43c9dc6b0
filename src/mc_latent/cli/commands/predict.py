"""Answer questions, and give the supporting sentences.

A file is checked to its end before any work. With --output, an interrupted run goes on where it
stopped when the same command is given again.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from mc_latent.cli.arguments import (
    add_model_arguments,
    add_question_arguments,
    load_reader,
    predict_with_progress,
    read_questions,
)
from mc_latent.errors import InputError

if TYPE_CHECKING:
    from mc_latent.data import Example
    from mc_latent.reader import Prediction, Reader


def add_arguments(parser: ArgumentParser) -> None:
    add_question_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument(
        "--output", help="a .jsonl, .csv, .tsv, .xlsx or .parquet file (default: standard output)"
    )


def run(arguments: Namespace) -> None:
    from mc_latent.data import check_output, write_predictions
    from mc_latent.data.output.files import output_file
    from mc_latent.data.output.journal import open_journal
    from mc_latent.data.output.predictions import output_format

    check_output(arguments.output, arguments.file)
    output_format(arguments.output)
    # A pipe can be read only once. A file is checked to its end, before and after the slow load.
    total = (
        sum(1 for _ in read_questions(arguments, "ignore")) if _is_file(arguments.file) else None
    )
    examples = read_questions(arguments, "ignore")
    reader = load_reader(arguments)
    if total and reader.english_only:
        deque(_in_english(read_questions(arguments, "ignore"), arguments.file), maxlen=0)
    elif reader.english_only:
        examples = _in_english(examples, arguments.file)

    if (path := output_file(arguments.output)) is None:
        predictions = _answer(reader, examples, total)
        write_predictions((each.to_record() for each in predictions), arguments.output)
        return
    with open_journal(path, _identity(reader, arguments.model)) as journal:
        examples = journal.skip_answered(examples)
        if journal.count:
            print(f"{arguments.output}: resuming after {journal.count:,} answers", file=sys.stderr)
        try:
            for prediction in _answer(reader, examples, total and total - journal.count):
                journal.add(prediction.example, prediction.to_record())
            write_predictions(journal.records(), arguments.output)
        except (InputError, OSError, KeyboardInterrupt):
            if journal.count:
                kept = f"{journal.count:,} answers are kept; the same command goes on from there"
                print(f"{arguments.output}: not written yet, but {kept}", file=sys.stderr)
            raise


def _is_file(name: str) -> bool:
    path = Path(name).expanduser()
    is_descriptor = name == "-" or name.startswith(("/dev/stdin", "/dev/fd/"))
    return not is_descriptor and (path.is_file() or path.is_dir())


def _in_english(examples: Iterable["Example"], file: str) -> Iterator["Example"]:
    from mc_latent.errors import display_name, located
    from mc_latent.text.language import require_english

    for number, example in enumerate(examples, 1):
        with located(f"{display_name(file)}: question {number}"):
            require_english(example)
        yield example


def _answer(
    reader: "Reader", examples: Iterable["Example"], total: int | None
) -> Iterator["Prediction"]:
    """The reader gathers questions into batches, so a bad row waits until those before are out."""
    errors = []

    def good_rows() -> Iterator["Example"]:
        try:
            yield from examples
        except InputError as error:
            errors.append(error)

    rows = good_rows()
    if first := next(rows, None):
        yield from predict_with_progress(reader, chain([first], rows), total)
    if errors:
        raise errors[0]


def _identity(reader: "Reader", model: str | None) -> str:
    """Changes with the code and with the checkpoint, whose manifest holds its weights' digest."""
    from mc_latent.experiments.run_folder import code_digest, digest
    from mc_latent.model.checkpoint import MANIFEST, find_checkpoint
    from mc_latent.reader import DEFAULT_MODEL

    manifest = find_checkpoint(model or DEFAULT_MODEL) / MANIFEST
    return digest([code_digest(reader.model), manifest.read_bytes()])
