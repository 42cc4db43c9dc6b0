"""The arguments that name questions and a model, shared by the subcommands that answer."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from mc_latent.errors import InputError

if TYPE_CHECKING:
    from mc_latent.data import Example
    from mc_latent.reader import Prediction, Reader

FILE_HELP = "questions: JSON Lines, JSON, CSV, TSV, MCTest, RACE or DREAM; - is standard input"


def add_model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="a shipped model's name, or a checkpoint or run folder")
    parser.add_argument("--device", help="such as cpu or cuda (default: cpu)")


def add_question_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=f"{FILE_HELP}; with --question, plain text")
    parser.add_argument("--question", help="ask this one question about the text in FILE")
    parser.add_argument("--options", nargs="+", metavar="OPTION", help="that question's options")


def read_questions(arguments: Namespace) -> Iterator["Example"]:
    """The examples, with the first already read so that a bad file fails before a model loads."""
    from mc_latent.data import Example, read_examples, read_passage

    if (arguments.question is None) != (arguments.options is None):
        raise InputError("--question and --options go together")
    if arguments.question is not None:
        return iter([Example(read_passage(arguments.file), arguments.question, arguments.options)])
    examples = read_examples(arguments.file)
    return chain([next(examples)], examples)


def load_reader(arguments: Namespace) -> "Reader":
    from mc_latent.reader import DEFAULT_MODEL, load

    return load(arguments.model or DEFAULT_MODEL, device=arguments.device)


def predict_with_progress(
    reader: "Reader", examples: Iterable["Example"]
) -> Iterable["Prediction"]:
    from tqdm.auto import tqdm

    total = len(examples) if isinstance(examples, list) else None
    return tqdm(reader.predict(examples), "answering", total, unit="q", delay=5, mininterval=1)
