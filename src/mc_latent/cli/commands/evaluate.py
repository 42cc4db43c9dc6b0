"""Grade a model on questions that have answers."""

import json
from argparse import ArgumentParser, Namespace

from mc_latent.cli.arguments import (
    FILE_HELP,
    add_model_arguments,
    load_reader,
    predict_with_progress,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    add_model_arguments(parser)


def run(arguments: Namespace) -> None:
    from mc_latent.data import read_examples

    examples = list(read_examples(arguments.file))
    from mc_latent.experiments.metrics import accuracy, credit

    predictions = predict_with_progress(load_reader(arguments), examples)
    credits = [credit(prediction.example, prediction.scores) for prediction in predictions]
    print(
        json.dumps({"questions": len(examples), "accuracy": accuracy(examples, credits)}, indent=2)
    )
