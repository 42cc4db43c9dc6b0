"""Answer questions, and give the supporting sentences."""

from argparse import ArgumentParser, Namespace

from mc_latent.cli.arguments import (
    add_model_arguments,
    add_question_arguments,
    load_reader,
    predict_with_progress,
    read_questions,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_question_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument("--output", help="a .jsonl, .csv or .tsv file (default: standard output)")


def run(arguments: Namespace) -> None:
    from mc_latent.data import check_output, write_predictions

    check_output(arguments.output, arguments.file)
    examples = read_questions(arguments)
    predictions = predict_with_progress(load_reader(arguments), examples)
    write_predictions((prediction.to_record() for prediction in predictions), arguments.output)
