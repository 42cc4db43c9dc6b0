"""Check claims against their sources: supported, contradicted or not stated.

A row has a claim of up to 20,000 characters, and 1 to 1,000 sources of up to 2,000,000 characters
together. Where rows have a label, the verdicts are graded on standard error. With --output, an
interrupted run goes on where it stopped when the same command is given again.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mc_latent.cli.arguments import add_model_arguments, parse_pairs
from mc_latent.cli.jobs import Result, run_job
from mc_latent.errors import brief, display_name, located

if TYPE_CHECKING:
    from mc_latent.data.rows.claims import Claim
    from mc_latent.reader import Reader


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="claims: JSON Lines, JSON, CSV, TSV, .xlsx or Parquet; a folder of them; "
        "or - for standard input",
    )
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the column for sources, claim, label or id; repeat it for each, and list several "
        "sources as sources=X,Y,Z",
    )
    parser.add_argument(
        "--supported",
        metavar="LABEL",
        help="the label that means supported, such as 1; every other then means not supported",
    )
    add_model_arguments(parser)
    parser.set_defaults(model="grounded")
    parser.add_argument(
        "--output",
        help="a .jsonl, .csv, .tsv, .xlsx or .parquet file, or a .html report "
        "(default: standard output)",
    )


def run(arguments: Namespace) -> None:
    from mc_latent.data import open_output, read_claims, write_predictions
    from mc_latent.experiments.evaluation.claims import Tally
    from mc_latent.text.language import require_english

    columns = parse_pairs(arguments.column, "--column", "FIELD=NAME")
    is_report = Path(arguments.output or "").suffix.lower() in (".html", ".htm")
    tally = Tally(arguments.supported)

    def work(reader: "Reader", claims: Iterator["Claim"]) -> Iterator[tuple["Claim", Result]]:
        from mc_latent.explain.claims import claim_picture

        for claim in claims:
            with located(f"{display_name(arguments.file)}: claim {brief(claim.id or claim.text)}"):
                verdict = reader.check(claim.sources, claim.text)
            result = {"id": claim.id, **verdict.to_record()}
            result |= {} if claim.label is None else {"gold_label": claim.label}
            yield claim, result | ({"picture": claim_picture(verdict)} if is_report else {})

    def write_report(results: Iterable[Result], output: str | None) -> None:
        from mc_latent.explain.claims import claims_page

        pictures = [result["picture"] for result in results]
        with open_output(output) as file:
            file.write(claims_page(Path(arguments.file).name, tally.summary(), pictures))

    write = write_report if is_report else write_predictions
    run_job(
        arguments,
        "claim",
        lambda: read_claims(arguments.file, columns=columns),
        lambda claim: require_english(claim.as_example(), asked="the claim"),
        work,
        lambda results, output: write(map(tally.add, results), output),
    )
    print(tally.summary(), file=sys.stderr)
