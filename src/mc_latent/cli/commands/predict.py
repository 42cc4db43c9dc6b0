"""Answer questions, and give the supporting sentences.

A file is checked to its end before any work. With --output, an interrupted run goes on where it
stopped when the same command is given again.
"""

import hashlib
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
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
    from mc_latent.reader import Prediction


def add_arguments(parser: ArgumentParser) -> None:
    add_question_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument(
        "--output", help="a .jsonl, .csv, .tsv, .xlsx or .parquet file (default: standard output)"
    )


def run(arguments: Namespace) -> None:
    from mc_latent.data import check_output, write_predictions
    from mc_latent.data.journal import open_journal
    from mc_latent.data.output import output_file
    from mc_latent.data.predictions import output_format

    check_output(arguments.output, arguments.file)
    output_format(arguments.output)
    total = _count_checked(arguments)
    examples = read_questions(arguments, answers="ignore")
    if (path := output_file(arguments.output)) is None:
        predictions = _answer(arguments, examples, total)
        write_predictions((each.to_record() for each in predictions), arguments.output)
        return
    with open_journal(path, _answerer(arguments)) as journal:
        examples = journal.skip_answered(examples)
        if journal.count:
            print(f"{arguments.output}: resuming after {journal.count:,} answers", file=sys.stderr)
        try:
            for prediction in _answer(arguments, examples, total and total - journal.count):
                journal.add(prediction.example, prediction.to_record())
            write_predictions(journal.records(), arguments.output)
        except (InputError, OSError, KeyboardInterrupt):
            if journal.count:
                kept = f"{journal.count:,} answers are kept; the same command goes on from there"
                print(f"{arguments.output}: not written yet, but {kept}", file=sys.stderr)
            raise


def _count_checked(arguments: Namespace) -> int | None:
    """Read every question once, unless the input is a pipe, which cannot be read again."""
    path = Path(arguments.file).expanduser()
    is_descriptor = arguments.file == "-" or arguments.file.startswith(("/dev/stdin", "/dev/fd/"))
    if is_descriptor or not (path.is_file() or path.is_dir()):
        return None
    return sum(1 for _ in read_questions(arguments, answers="ignore"))


def _answer(
    arguments: Namespace, examples: Iterable["Example"], total: int | None
) -> Iterator["Prediction"]:
    """The reader gathers questions into batches, so a bad row waits until those before are out."""
    errors = []

    def good_rows() -> Iterator["Example"]:
        try:
            yield from examples
        except InputError as error:
            errors.append(error)

    yield from predict_with_progress(load_reader(arguments), good_rows(), total)
    if errors:
        raise errors[0]


def _answerer(arguments: Namespace) -> str:
    """Changes with the code and with the model, whose manifest names its weights by digest."""
    from mc_latent.features.cache import source_digest
    from mc_latent.reader import DEFAULT_MODEL

    name = arguments.model or DEFAULT_MODEL
    folder = Path(name).expanduser()
    manifests = (folder / "model.json", folder / "model" / "model.json")
    stored = [path.read_bytes() for path in manifests if path.is_file()]
    # The package's digest covers the shipped models.
    return hashlib.sha256(repr([source_digest("."), name, stored]).encode()).hexdigest()
