"""Li et al. by nested cross-validation on MC500 train+dev, over five seeds; prints Markdown.

Each of five folds is answered under the readings that did best, for h_g and Equation 6 together,
in cross-validation on the other four. So the choice among `READINGS` flatters no figure.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from mc_latent.data import load_mctest
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.experiments.settings import Settings
from mc_latent.experiments.significance import compare
from mc_latent.features.extractor import Extractor
from mc_latent.reader import Model
from mc_latent.scorers import inputs_of
from mc_latent.text.sources import make_annotator, make_vectors
from mc_latent.training.cross_validation import assign_folds
from mc_latent.training.fitting import fit
from mc_latent.training.metrics import row_credits
from mc_latent.training.splits import encode, score_questions

FOLDS = 5
SCORERS = ("lexical", "question_tree", "answer_tree", "frame", "sentence_pair")
READINGS = {
    "plain counts": ["model.settings.lexical.by_length=false"],
    "inverting stated denials": [f"model.settings.{name}.negation=true" for name in SCORERS],
    "any pair of sentences": ["model.settings.sentence_pair.candidates=sentences"],
    "a feature scale of 10": ["trainer.feature_scale=10"],
}
"""Each undoes one choice of `model=paper`."""
ROWS = {
    "h_g": {"scorers": SCORERS[:1]},
    **{f"h_g + {name}": {"scorers": (SCORERS[0], name)} for name in SCORERS[1:]},
    "Equation 6": {},
    "VOTE": {"vote": True, "voters_apart": True},
}


def settings_with(readings: Sequence[str]) -> Settings:
    words = [word for name in readings for word in READINGS[name]]
    return settings_of(compose("experiment=paper_cv", *words))


def main() -> None:
    subsets = [c for size in range(len(READINGS) + 1) for c in combinations(READINGS, size)]
    choices = {subset: settings_with(subset) for subset in subsets}
    inputs = [entry for each in choices.values() for entry in inputs_of(Model.build(each.model))]
    extractor = Extractor(
        make_annotator(choices[()].annotator), make_vectors(choices[()].vectors), inputs
    )
    questions = encode(extractor, [load_mctest("mc500", split) for split in ("train", "dev")])
    examples = [question.example for question in questions]
    fold_of = np.array(assign_folds(examples, FOLDS))

    def credits(
        settings: Settings, row: str, runs: Sequence[tuple[int, Sequence[int]]]
    ) -> np.ndarray:
        """[runs, questions], for runs given as a seed and the folds that it must not learn."""
        unseen = [frozenset(np.flatnonzero(np.isin(fold_of, x)).tolist()) for _, x in runs]
        fits = [
            replace(settings.runs[n], held_out=x) for (n, _), x in zip(runs, unseen, strict=True)
        ]
        models = fit(replace(settings.model, **ROWS[row]), questions, fits, settings.recipe)
        asked = sorted(frozenset.union(*unseen))
        scores = score_questions(models, [questions[at] for at in asked])
        earned = np.zeros((len(runs), len(questions)))
        earned[:, asked] = np.stack(list(map(row_credits, [examples[n] for n in asked], scores)), 1)
        return earned

    pairs = list(combinations(range(FOLDS), 2))
    inner = np.zeros((FOLDS, len(subsets)))
    for (column, subset), row in product(enumerate(subsets), ("h_g", "Equation 6")):
        earned = credits(choices[subset], row, [(n % 5, pair) for n, pair in enumerate(pairs)])
        for (one, other), each in zip(pairs, earned, strict=True):
            inner[one, column] += each[fold_of == other].mean()
            inner[other, column] += each[fold_of == one].mean()
    chosen = [subsets[best] for best in inner.argmax(1)]
    for fold, subset in enumerate(chosen):
        print(f"Fold {fold}: model=paper, with {' and '.join(subset) or 'no change'}")

    print("\n| Model | Accuracy | Less h_g, with its 95% interval |\n| --- | --- | --- |")
    found = {}
    for row in ROWS:
        found[row] = sum(
            credits(choices[subset], row, [(seed, [fold]) for seed in range(5)])
            for fold, subset in enumerate(chosen)
        )
        by_seed, gain = 100 * found[row].mean(1), compare(examples, found[row], found["h_g"])
        against = "{:+.1f} ({:+.1f} to {:+.1f})".format(gain.difference, *gain.interval)
        accuracy = f"{by_seed.mean():.1f} ± {by_seed.std(ddof=1):.1f}"
        print(f"| {row} | {accuracy} | {against * (row != 'h_g')} |", flush=True)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    main()
