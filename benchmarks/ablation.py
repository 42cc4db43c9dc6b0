"""What each part of `structured` is worth, by 5-fold cross-validation; prints a Markdown table.

Every row trains on MC160 and MC500 train+dev unless it says otherwise, and is graded on MC500's.
"""

import argparse
from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from mc_latent.data import load_mctest
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.experiments.evaluation.diagnostics import calibration
from mc_latent.features.extractor import Extractor
from mc_latent.features.structured import OPTION_MATCH
from mc_latent.reader import Model
from mc_latent.scorers import inputs_of
from mc_latent.text.sources import make_annotator, make_vectors
from mc_latent.training.calibration import fit_temperature
from mc_latent.training.cross_validation import cross_validate
from mc_latent.training.metrics import credit
from mc_latent.training.recipe import Run
from mc_latent.training.splits import encode

GROUPS = dict.fromkeys(feature.group for feature in OPTION_MATCH.features)
ROWS = {
    "`structured`": [],
    **{f"without the {group} features": [f"trainer.without=[{group}]"] for group in GROUPS},
    "without weights by class": ["model.settings.match.by_class=false"],
    "without Smith's scorer": ["model.scorers=[joint_tree,match]"],
    "without the joint tree": ["model.scorers=[match,smith]"],
    "the joint tree alone": ["model.scorers=[joint_tree]"],
    "trained on MC500 only": ["data=mc500"],
    "margin loss": ["optim=margin"],
    "marginal-likelihood loss": ["optim=marginal_likelihood"],
}


def measure(overrides: Sequence[str], seeds: int) -> np.ndarray:
    """A row a seed: accuracy, log loss, calibration error, accuracy at three coverages."""
    settings = settings_of(compose("data=mctest", "model=structured", *overrides))
    extractor = Extractor(
        make_annotator(settings.annotator),
        make_vectors(settings.vectors),
        inputs_of(Model.build(settings.model)),
    )
    parts = [
        load_mctest(name, split) for split in ("train", "dev") for name in settings.data.corpora
    ]
    questions = encode(extractor, parts)
    graded = [i for i, each in enumerate(questions) if str(each.example.id).startswith("mc500")]
    examples = [questions[i].example for i in graded]
    answers = [example.answer for example in examples]
    runs = [Run(seed, settings.rates[0]) for seed in range(seeds)]
    rows = []
    for everywhere in cross_validate(settings.model, questions, 5, runs, settings.recipe):
        scores = [everywhere[i] for i in graded]
        credits = list(map(credit, examples, scores))
        temperature = fit_temperature(scores, answers)
        logs = [log_softmax(row / temperature) for row in scores]
        loss = -np.mean([row[answer] for row, answer in zip(logs, answers, strict=True)])
        report = calibration(credits, [np.exp(row.max()) for row in logs])
        *partial, accuracy = report["accuracy_by_coverage"].values()
        rows.append([accuracy, loss, report["calibration_error"], *partial])
    return np.array(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = parser.parse_args().seeds
    results = {}
    print("| Model | Accuracy | Log loss |\n| --- | --- | --- |")
    for name, overrides in ROWS.items():
        results[name] = rows = measure(overrides, seeds)
        mean, spread = rows.mean(0), rows.std(0, ddof=1)
        print(f"| {name} | {mean[0]:.1f} ± {spread[0]:.1f} | {mean[1]:.3f} |", flush=True)
    error, *covered = results["`structured`"].mean(0)[2:]
    print(
        f"\nCalibration error {error:.1f}; accuracy on the surest 25, 50, 75%:",
        np.round(covered, 1),
    )
