"""The tables of docs/neural.md, in Markdown.

python -m benchmarks.neural ablation    # five-fold cross-validation on MCTest train+dev
python -m benchmarks.neural transfer    # the shipped weights on the mixed suite
python -m benchmarks.neural evidence
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rank_bm25 import BM25Okapi
from scipy.special import log_softmax

from benchmarks.mixed_suite import SETS, load_set
from mc_latent import Prediction, load
from mc_latent.data import load_mctest
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.experiments.evaluation.diagnostics import erasure_report, gold_evidence_report
from mc_latent.experiments.significance import compare
from mc_latent.features.extractor import Extractor
from mc_latent.model.evidence import Evidence
from mc_latent.reader import Model, Reader
from mc_latent.scorers import inputs_of
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.text.vectors import SpacyVectors
from mc_latent.training.calibration import fit_temperature
from mc_latent.training.cross_validation import assign_folds, out_of_fold
from mc_latent.training.fitting import Fitting
from mc_latent.training.initial import initial_models
from mc_latent.training.metrics import credit
from mc_latent.training.recipe import Run
from mc_latent.training.splits import encode

PERCEPTRON = "then the averaged perceptron on the last layer"
ROWS = {
    "`neural`": [],
    "independent alignments": ["model.settings.neural.tree=none"],
    PERCEPTRON: ["optim=perceptron", "optim.rate=0.003", "trainer.epochs=1", "trainer.only=[last]"],
    "a chain": ["model.settings.neural.tree=chain"],
    "a random tree": ["model.settings.neural.tree=random"],
    "margin loss": ["optim.loss=margin"],
    "marginal-likelihood loss": ["optim.loss=marginal_likelihood"],
}
FOLDS, CHOOSING_FOLDS = 5, 3


def print_row(*cells: object) -> None:
    print("|", *(f"{c:.1f} |" if isinstance(c, float) else f"{c} |" for c in cells), flush=True)


def print_head(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def ablation(seeds: int, later_seeds: int) -> None:
    """Each row's difference from the first has a 95% interval, by a bootstrap over stories."""
    tree_alone = "data=mctest", "model=neural", "model.scorers=[neural]"
    rows = {name: settings_of(compose(*tree_alone, *own)) for name, own in ROWS.items()}
    inputs = [entry for each in rows.values() for entry in inputs_of(Model.build(each.model))]
    parts = [load_mctest(name, split) for name in ("mc500", "mc160") for split in ("train", "dev")]
    everything = encode(Extractor(SpacyAnnotator(), SpacyVectors(), inputs), parts)
    examples = [question.example for question in everything]
    graded = examples[: len(parts[0]) + len(parts[1])]
    answers, fold_of = [each.answer for each in graded], assign_folds(examples, FOLDS)
    confirming = np.array(fold_of[: len(graded)]) >= CHOOSING_FOLDS
    print_head("Model", "Accuracy", "Confirming folds", "Log loss", "Difference")
    trained, first = [], None
    for number, (name, settings) in enumerate(rows.items()):
        own = {entry.name for entry in inputs_of(Model.build(settings.model))}
        questions = [
            replace(each, features={n: v for n, v in each.features.items() if n in own})
            for each in everything
        ]
        runs = [
            Run(seed, settings.rates[0]) for seed in range(later_seeds if number > 1 else seeds)
        ]
        runs, split = out_of_fold(examples, questions, fold_of, runs)
        if name == PERCEPTRON:
            models = [model for n, model in enumerate(trained) if n % seeds < later_seeds]
        else:
            models = initial_models(settings.model, questions, runs, settings.recipe)
        trained = trained or models
        fitting = Fitting(models, questions, runs, settings.recipe)
        while not fitting.is_finished:
            fitting.run_epoch()
        by_seed = list(zip(*split.score(models)[: len(graded)], strict=True))
        credits = np.array([list(map(credit, graded, scores)) for scores in by_seed])
        first = credits if first is None else first
        gain, accuracy = (
            compare(graded, credits.mean(0), first[: len(credits)].mean(0)),
            100 * credits.mean(1),
        )
        print_row(
            name,
            f"{accuracy.mean():.1f}"
            + (f" ± {accuracy.std(ddof=1):.1f}" if accuracy[1:].size else ""),
            100 * credits[:, confirming].mean(),
            f"{np.mean([log_loss(scores, answers) for scores in by_seed]):.3f}",
            "{:+.1f} ({:+.1f} to {:+.1f})".format(gain.difference, *gain.interval),
        )


def log_loss(scores: Sequence[np.ndarray], answers: Sequence[int]) -> float:
    temperature = fit_temperature(scores, answers)
    return -np.mean([log_softmax(s / temperature)[a] for s, a in zip(scores, answers, strict=True)])


def transfer() -> None:
    """On the reporting halves."""
    names, readers = SETS[1:], {f"`{name}`": load(name) for name in ("structured", "neural")}
    readers["`neural`, the tree alone"] = Reader(load("neural").model.scorers["neural"])
    sets = [load_set(name, "report") for name in names]
    inputs = [entry for reader in readers.values() for entry in inputs_of(reader.model)]
    extractor = Extractor(SpacyAnnotator(), SpacyVectors(), inputs)
    encoded = [encode(extractor, [examples], cached=False) for examples in sets]
    print_head("Model", *names, "Mean")
    for label, reader in readers.items():
        answered = map(reader.predict_encoded, sets, encoded)
        figures = [100 * np.mean([credit(p.example, p.scores) for p in each]) for each in answered]
        print_row(label, *figures, np.mean(figures))


def bm25_evidence(reader: Reader, prediction: Prediction) -> Prediction:
    """With as many sentences as it had: BM25's best for the question and the chosen option."""

    def words(text: str) -> list[str]:
        return re.findall(r"\w+", text.lower())

    example = prediction.example
    [question] = reader.extractor.annotate([example])
    spans = [(each.start, each.end) for each in question.passage.document.sentences]
    texts = [example.passage[start:end] for start, end in spans]
    query = words(f"{example.question} {prediction.answer}")
    scores = BM25Okapi(list(map(words, texts))).get_scores(query)
    best = np.argsort(-scores, kind="stable")[: len(prediction.evidence)]
    return replace(prediction, evidence=[Evidence(*spans[n], texts[n], scores[n]) for n in best])


def evidence(every: int) -> None:
    """On the reporting halves. Only `every` so many questions are answered again."""
    neural, structured = load("neural"), load("structured")
    print_head("Set", "P@1", "`structured`", "BM25", "Changed", "By BM25's")
    for name in ("onestopqa", "exams"):
        ours, theirs = (list(r.predict(load_set(name, "report"))) for r in (neural, structured))
        bm25 = [bm25_evidence(neural, each) for each in ours]
        print_row(
            name,
            *(gold_evidence_report(each)["precision_at_1"] for each in (ours, theirs, bm25)),
            *(
                100 - erasure_report(neural, each[::every])["removed"]["same_answer"]
                for each in (ours, bm25)
            ),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["ablation", "transfer", "evidence"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--later-seeds", type=int, default=1, help="for rows after the second")
    parser.add_argument("--every", type=int, default=2)
    given = parser.parse_args()
    if given.table == "ablation":
        ablation(given.seeds, min(given.seeds, given.later_seeds))
    elif given.table == "transfer":
        transfer()
    else:
        evidence(given.every)
