"""Rank the runs of a sweep by held-out accuracy, and plot them.

Prints the ranking, and writes sweep.csv and sweep.png into the folder.
"""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a sweep's output, or any folder of runs")


def run(arguments: Namespace) -> None:
    from mc_latent.experiments.gathering import report

    print(report(arguments.folder))
