"""Rank the runs of a sweep by held-out accuracy, and plot them.

Prints the ranking, and writes sweep.csv and sweep.png into the folder. If a file of
that name is your own, or you have edited it, the new one is numbered: sweep-2.csv.
"""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a sweep's output, or any folder of runs")


def run(arguments: Namespace) -> None:
    from mc_latent.experiments.gathering import report

    report(arguments.folder)
