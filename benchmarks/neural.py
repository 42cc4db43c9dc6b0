"""The tree, and `grounded`, by five folds of MC500 train+dev, on which their design was chosen."""

import argparse
from collections.abc import Sequence
from os import environ
from pathlib import Path

import numpy as np

from benchmarks.fit_grounded import has_words
from benchmarks.mixed_suite import load_set, print_head, print_row
from mc_latent import read_examples
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.features.cache import Cache
from mc_latent.reader import Model, Reader
from mc_latent.training.cross_validation import assign_folds, out_of_fold
from mc_latent.training.fitting import fit
from mc_latent.training.recipe import Run
from mc_latent.training.splits import encode

ALONE, TREE = "model.scorers=[neural]", "model.settings.neural.tree"
ROWS = {
    "grounded": ["model=grounded"],
    "guided": ["model=grounded", ALONE],
    "guided, no edges": ["model=grounded", ALONE, f"{TREE}=none"],
    "guided, a chain": ["model=grounded", ALONE, f"{TREE}=chain"],
    "no guide": ["model=neural", ALONE],
    "no guide, no edges": ["model=neural", ALONE, f"{TREE}=none"],
}


def main(rows: Sequence[str], seeds: int, with_oanc: bool) -> None:
    print_head("Model", "Accuracy", "Standard deviation over seeds")
    for name in rows:
        settings, examples = settings_of(compose(*ROWS[name])), load_set("mc500")
        extractor = Reader(Model.build(settings.model)).extractor
        questions, more = encode(extractor, [examples]), []
        if with_oanc:
            path = Path(environ["SUITE_DIR"], "oanc", "train.jsonl")
            more = list(filter(has_words, encode(extractor, [list(read_examples(path))])))
        runs = [Run(seed, settings.rates[0]) for seed in range(seeds)]
        folded, split = out_of_fold(examples, questions, assign_folds(examples, 5), runs)
        models = fit(settings.model, questions + more, folded, settings.recipe)
        for stage in filter(None, (model.stage for model in models)):
            stage.cache = Cache()
        accuracy = split.accuracies(models)
        print_row(name, np.mean(accuracy), np.std(accuracy, ddof=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--oanc", action="store_true", help="also learn from OANC's train file")
    given = parser.parse_args()
    main(given.rows, given.seeds, given.oanc)
