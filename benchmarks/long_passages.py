"""Accuracy on MC500 dev with each story buried among others; prints a Markdown table.

The models are trained here on the train splits alone, since the shipped ones have seen dev.
"""

import argparse
import tempfile

import numpy as np
from burying import bury

from mc_latent import load
from mc_latent.data import load_mctest
from mc_latent.experiments.configs import compose
from mc_latent.experiments.evaluation.diagnostics import gold_evidence_report
from mc_latent.experiments.training import train
from mc_latent.training.metrics import credit

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", nargs="+", type=int, default=[1, 10, 100])
    arguments = parser.parse_args()
    print("| Model | Length | Accuracy | First evidence is in the story |\n|" + " --- |" * 4)
    for model, data in (("structured", "mctest"), ("paper", "mc500")):
        with tempfile.TemporaryDirectory() as folder:
            train(compose(f"data={data}", "data.test=null", f"model={model}", f"output={folder}"))
            reader = load(folder)
        for times in arguments.times:
            predictions = list(reader.predict(bury(load_mctest("mc500", "dev"), times)))
            accuracy = 100 * np.mean([credit(each.example, each.scores) for each in predictions])
            found = gold_evidence_report(predictions)["precision_at_1"]
            print(f"| `{model}` | {times}x | {accuracy:.1f} | {found:.1f} |", flush=True)
