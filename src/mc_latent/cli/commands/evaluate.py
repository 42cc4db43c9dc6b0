"""Grade a model, or a file of predictions or scores, and compare it with another."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from mc_latent.cli.arguments import (
    add_file_arguments,
    add_model_arguments,
    load_reader,
    predict_with_progress,
    read_graded,
)
from mc_latent.cli.summaries import evaluation_summary, show
from mc_latent.errors import InputError

if TYPE_CHECKING:
    from mc_latent.data import Example


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument("--scores", help="grade this prediction or score file instead of a model")
    parser.add_argument("--versus", help="compare with this second model or file")
    parser.add_argument("--write-scores", metavar="OUT", help="save an MCTest score file")
    parser.add_argument(
        "--erasure",
        type=float,
        metavar="SHARE",
        help="answer this share again with the evidence kept and removed (default: 0.2; all: 1)",
    )
    parser.add_argument(
        "--no-erasure", action="store_const", const=0, dest="erasure", help="--erasure 0"
    )


def run(arguments: Namespace) -> None:
    examples = _read_checked(arguments)
    from mc_latent.data import write_scores
    from mc_latent.experiments.answers import read_answers
    from mc_latent.experiments.evaluation import ERASURE_SHARE, evaluate_model, evaluate_scores
    from mc_latent.experiments.significance import compare
    from mc_latent.reader import Reader
    from mc_latent.training.metrics import accuracy, credit

    # Both systems are opened before either answers, so that a wrong name costs no time.
    system = (
        read_answers(arguments.scores, examples) if arguments.scores else load_reader(arguments)
    )
    rival: Reader | list[tuple[float, ...]] | None = None
    if arguments.versus and Path(arguments.versus).is_file():
        rival = read_answers(arguments.versus, examples)
    elif arguments.versus:
        rival = load_reader(arguments, arguments.versus)

    if isinstance(system, Reader):
        share = ERASURE_SHARE if arguments.erasure is None else arguments.erasure
        result = evaluate_model(system, examples, share)
    else:
        result = evaluate_scores(examples, system)
    report = result.report
    if isinstance(rival, Reader):
        rival = [tuple(each.scores) for each in predict_with_progress(rival, examples)]
    if rival is not None:
        credits = [credit(example, row) for example, row in zip(examples, rival, strict=True)]
        comparison = asdict(compare(examples, result.credits, credits))
        report = report | {"versus": {"accuracy": accuracy(examples, credits), **comparison}}
    if arguments.write_scores:
        write_scores(arguments.write_scores, result.scores)
    show(report, evaluation_summary)


def _read_checked(arguments: Namespace) -> list["Example"]:
    """The questions, once all that needs no model has been checked."""
    from mc_latent.data import check_output

    if arguments.scores and arguments.model:
        raise InputError("give --model or --scores, not both; --versus names a second system")
    output = arguments.write_scores
    if output == "-":
        raise InputError("--write-scores needs a file: the report goes to standard output")
    check_output(output, arguments.file, arguments.scores, arguments.versus, arguments.model)
    examples = read_graded(arguments)
    if output and (len(examples) % 4 or any(len(each.options) != 4 for each in examples)):
        raise InputError(f"{output}: a score file needs 4 questions a story, and 4 options each")
    return examples
