"""The tree alone, by five folds of MC500 train+dev's stories, on which its design was chosen."""

import argparse
from collections.abc import Sequence

import numpy as np

from benchmarks.mixed_suite import load_set, print_head, print_row
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.reader import Model, Reader
from mc_latent.training.cross_validation import cross_validate
from mc_latent.training.metrics import credit
from mc_latent.training.recipe import Run
from mc_latent.training.splits import encode

GUIDE, TREE = "model.settings.neural.guide=google/flan-t5-base", "model.settings.neural.tree"
ROWS = {
    "guided": [GUIDE],
    "guided, no edges": [GUIDE, f"{TREE}=none"],
    "guided, a chain": [GUIDE, f"{TREE}=chain"],
    "no guide": [],
    "no guide, no edges": [f"{TREE}=none"],
}


def main(rows: Sequence[str], seeds: int) -> None:
    print_head("Tree", "Accuracy", "Standard deviation over seeds")
    for name in rows:
        settings = settings_of(compose("model=neural", "model.scorers=[neural]", *ROWS[name]))
        questions = encode(Reader(Model.build(settings.model)).extractor, [load_set("mc500")])
        runs = [Run(seed, settings.rates[0]) for seed in range(seeds)]
        by_seed = cross_validate(settings.model, questions, 5, runs, settings.recipe)
        examples = [each.example for each in questions]
        accuracy = [100 * np.mean(list(map(credit, examples, scores))) for scores in by_seed]
        print_row(name, np.mean(accuracy), np.std(accuracy, ddof=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    main(given.rows, given.seeds)
