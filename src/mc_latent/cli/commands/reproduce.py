"""Regenerate both papers' tables, beside the published figures.

It takes the overrides of `train`, on top of experiment=reproduce.

examples:
  mc-latent reproduce output=runs/papers
  mc-latent reproduce data.test=null     (grade on dev, and leave test unread)
  mc-latent reproduce data=sample        (a quick trial)
"""

import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence


def run(words: Sequence[str]) -> None:
    parser = ArgumentParser(
        prog="mc-latent reproduce", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    parser.add_argument(
        "--scores", metavar="DIR", help="Smith et al.'s score files, for the rows with RTE"
    )
    parser.add_argument(
        "--entailment",
        action="store_true",
        help="add rows for model=smith_rte, a modern stand-in for RTE: about a second a question",
    )
    arguments = parser.parse_intermixed_args(words)
    from mc_latent.experiments.configs import compose

    config = compose("experiment=reproduce", *arguments.overrides)
    from mc_latent.experiments.reproduction.report import reproduce

    print(reproduce(config, arguments.scores, arguments.entailment), end="")
    print(f"tables and plots are in {config.output}", file=sys.stderr)
