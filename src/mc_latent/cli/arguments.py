"""The arguments that name questions and a model, shared by the subcommands that answer."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from mc_latent.errors import InputError, brief, import_from_working_directory

if TYPE_CHECKING:
    from mc_latent.data import Example
    from mc_latent.data.reading import Answers
    from mc_latent.reader import Prediction, Reader

FILE_HELP = (
    "questions: JSON Lines, JSON, CSV, TSV, .xlsx, Parquet, MCTest, RACE or DREAM; "
    "a folder of them; or - for standard input"
)


def add_model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="a shipped model's name, a checkpoint, a run or a sweep")
    parser.add_argument("--device", help="such as cpu or cuda (default: cpu)")
    parser.add_argument(
        "--scorer",
        action="append",
        default=[],
        metavar="NAME=MODULE.CLASS",
        help="the class of a checkpoint's scorer that is not installed; repeat it for each",
    )


def add_file_arguments(parser: ArgumentParser, file_help: str = FILE_HELP) -> None:
    """FILE, and the options that say how to read it."""
    parser.add_argument("file", metavar="FILE", help=file_help)
    add_reading_arguments(parser)


def add_reading_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the column for passage, question, options, answer, label, id, evidence or kind; "
        "repeat it for each, and list option columns as options=X,Y,Z",
    )
    parser.add_argument(
        "--label-base",
        type=int,
        choices=[0, 1],
        help="the number of the first option, where the answers in FILE cannot show it",
    )


def add_question_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser, f"{FILE_HELP}; with --question, plain text")
    parser.add_argument("--question", help="ask this one question about the text in FILE")
    parser.add_argument("--options", nargs="+", metavar="OPTION", help="that question's options")


def read_file(arguments: Namespace, answers: "Answers" = "read") -> Iterator["Example"]:
    """The examples that `add_file_arguments` describes."""
    from mc_latent.data import read_examples

    columns = parse_pairs(arguments.column, "--column", "FIELD=NAME")
    return read_examples(
        arguments.file, columns=columns, label_base=arguments.label_base, answers=answers
    )


def read_graded(arguments: Namespace) -> list["Example"]:
    """Those examples, which must all have an answer."""
    from mc_latent.data.rows.columns import how_to_name

    examples = list(read_file(arguments))
    for number, example in enumerate(examples, 1):
        if example.answer is None:
            problem = f"question {example.id or number} has no answer to grade by"
            if all(each.answer is None for each in examples):
                problem += f"; {how_to_name('answer')}"
            raise InputError(f"{arguments.file}: {problem}")
    return examples


def read_questions(arguments: Namespace, answers: "Answers" = "read") -> Iterator["Example"]:
    """The examples, with the first already read so that a bad file fails before a model loads."""
    from mc_latent.data import Example, read_passage, without_markers

    if (arguments.question is None) != (arguments.options is None):
        raise InputError("--question and --options go together")
    if arguments.question is not None:
        passage = read_passage(arguments.file)
        options = without_markers(arguments.options, passage)
        return iter([Example(passage, arguments.question, options)])
    examples = read_file(arguments, answers)
    return chain([next(examples)], examples)


def load_reader(arguments: Namespace, model: str | None = None) -> "Reader":
    """The model that the arguments name, or another with the same device and scorers."""
    if scorers := parse_pairs(arguments.scorer, "--scorer", "NAME=MODULE.CLASS"):
        import_from_working_directory()
    from mc_latent.reader import DEFAULT_MODEL, load

    return load(model or arguments.model or DEFAULT_MODEL, device=arguments.device, scorers=scorers)


def predict_with_progress(
    reader: "Reader", examples: Iterable["Example"], total: int | None = None
) -> Iterable["Prediction"]:
    from tqdm.auto import tqdm

    total = len(examples) if isinstance(examples, list) else total
    return tqdm(reader.predict(examples), "answering", total, unit="q", delay=5, mininterval=1)


def parse_pairs(given: list[str], option: str, form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        key, _, value = pair.partition("=")
        if not value or key in pairs:
            raise InputError(f"{option} {brief(pair)}: expected {form}, and each only once")
        pairs[key] = value
    return pairs
