"""What each reading of Li et al. is worth, by five folds of MC500 train+dev; prints Markdown.

Each row changes one thing in `model=paper`, and is measured for h_g alone and for the full model.
"""

import argparse
from collections.abc import Sequence

import numpy as np

from mc_latent.data import load_mctest
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.features.extractor import Extractor
from mc_latent.reader import Model
from mc_latent.scorers import inputs_of
from mc_latent.text.sources import make_annotator, make_vectors
from mc_latent.training.cross_validation import cross_validate
from mc_latent.training.metrics import credit
from mc_latent.training.splits import encode

SCORERS = ("lexical", "question_tree", "answer_tree", "frame", "sentence_pair")
ALL_WINDOWS = "model.settings.lexical.windows=all"
ONE_COUNT = "model.settings.lexical.ngrams_apart=false"
SIGNED_GAP = "model.settings.lexical.absolute_gap=false"
SUMMED_COSINE = "model.settings.lexical.mean_cosine=false"
NO_NEGATION = [f"model.settings.{name}.negation=false" for name in SCORERS]
READINGS = {
    "`model=paper`": [],
    "all windows added up": [ALL_WINDOWS],
    "the best window of one size": ["model.settings.lexical.windows=best"],
    "one count of n-grams": [ONE_COUNT],
    "a signed sentence gap": [SIGNED_GAP],
    "no negation rule": NO_NEGATION,
    "Table 2 as printed": [ALL_WINDOWS, ONE_COUNT, SIGNED_GAP, SUMMED_COSINE, *NO_NEGATION],
}
FULL_MODEL_ONLY = {
    "VOTE, voters trained apart": ["model.vote=true"],
    "VOTE by the parts of the sum": ["model.vote=true", "model.voters_apart=false"],
    "frame arguments": ["model.settings.frame.arguments=true"],
    "frames of the answers": [
        f"model.scorers=[{','.join(SCORERS)},answer_frame]",
        "model.settings.answer_frame.negation=true",
    ],
    "wider candidates": [f"model.settings.{name}.similarity=0.7" for name in SCORERS[1:3]],
}


def measure(overrides: Sequence[str]) -> str:
    """The mean accuracy ± its standard deviation over the seeds."""
    settings = settings_of(compose("experiment=paper_cv", *overrides))
    sources = make_annotator(settings.annotator), make_vectors(settings.vectors)
    extractor = Extractor(*sources, inputs_of(Model.build(settings.model)))
    questions = encode(extractor, [load_mctest("mc500", split) for split in ("train", "dev")])
    examples = [question.example for question in questions]
    runs = cross_validate(settings.model, questions, 5, settings.runs, settings.recipe)
    accuracies = [100 * np.mean(list(map(credit, examples, scores))) for scores in runs]
    return f"{np.mean(accuracies):.1f} ± {np.std(accuracies, ddof=1):.1f}"


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Reading | h_g | Full model |\n| --- | --- | --- |")
    for name, words in (READINGS | FULL_MODEL_ONLY).items():
        alone = measure([*words, "model.scorers=[lexical]"]) if name in READINGS else ""
        print(f"| {name} | {alone} | {measure(words)} |", flush=True)
