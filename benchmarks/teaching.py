"""What training on marked evidence does for the evidence; prints a Markdown table.

Each shipped model trains further on the choosing halves of the two sets that mark their evidence,
with and without the marks, and is graded on the report halves.
"""

import argparse
from copy import deepcopy

import numpy as np
from mixed_suite import load_set

from mc_latent import Reader, load
from mc_latent.experiments.evaluation.diagnostics import gold_evidence_report
from mc_latent.training import Recipe, Run
from mc_latent.training.fitting import Fitting
from mc_latent.training.further import settings_for
from mc_latent.training.splits import encode

SETS = ("exams", "onestopqa")


def rows(name: str, seeds: int, epochs: int) -> list[str]:
    reader = load(name)
    train = encode(reader.extractor, [load_set(each, "choose") for each in SETS])
    report = [load_set(each, "report") for each in SETS]
    encoded = [encode(reader.extractor, [each]) for each in report]

    def grades(reader: Reader) -> list[float]:
        answers = [
            list(reader.predict_encoded(*each)) for each in zip(report, encoded, strict=True)
        ]
        precision = [gold_evidence_report(each)["precision_at_1"] for each in answers]
        right = [100 * np.mean([p.index == p.example.answer for p in each]) for each in answers]
        return precision + right

    def tuned(recipe: Recipe, run: Run) -> Reader:
        model = deepcopy(reader.model)
        fitting = Fitting([model], train, [run], recipe)
        while not fitting.is_finished:
            fitting.run_epoch()
        return Reader(model)

    lines = [f"| `{name}` | nothing | " + " | ".join(f"{x:.1f}" for x in grades(reader)) + " |"]
    for label, marks in {"answers": False, "answers and evidence": True}.items():
        given = {"epochs": epochs, "use_evidence": marks, "shuffle": True}
        runs = [tuned(*settings_for(reader.model, given | {"seed": n})) for n in range(seeds)]
        table = np.array(list(map(grades, runs)))
        cells = [f"{column.mean():.1f} ± {column.std(ddof=1):.1f}" for column in table.T]
        lines.append(f"| `{name}` | {label} | {' | '.join(cells)} |")
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["neural", "structured", "paper"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    columns = [f"{what}, {each}" for what in ("Precision at 1", "Accuracy") for each in SETS]
    print(f"| Model | Trained further on | {' | '.join(columns)} |\n{'| --- ' * 6}|")
    for model in arguments.models:
        print(*rows(model, arguments.seeds, arguments.epochs), sep="\n", flush=True)
