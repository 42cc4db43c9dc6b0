"""Answer questions, and give the supporting sentences.

A file is checked to its end before any work. With --output, an interrupted run goes on where it
stopped when the same command is given again.
"""

from argparse import ArgumentParser, Namespace

from mc_latent.cli.arguments import add_model_arguments, add_question_arguments, read_questions
from mc_latent.cli.jobs import run_job


def add_arguments(parser: ArgumentParser) -> None:
    add_question_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument(
        "--output", help="a .jsonl, .csv, .tsv, .xlsx or .parquet file (default: standard output)"
    )


def run(arguments: Namespace) -> None:
    from mc_latent.data import write_predictions
    from mc_latent.text.language import require_english

    run_job(
        arguments,
        "question",
        lambda: read_questions(arguments, "ignore"),
        require_english,
        lambda reader, rows: ((each.example, each.to_record()) for each in reader.predict(rows)),
        write_predictions,
    )
