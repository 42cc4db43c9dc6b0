"""Time Algorithm 2 on MC500 train beside its NumPy transcription; print a Markdown table.

Both sides start from the cached features. Drawing the initial weights, scaling the features and
laying them out are inside the timing of both.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import numpy as np
import numpy_transcription
import torch
from numpy_transcription import Vectors

from mc_latent.data import load_mctest
from mc_latent.features.batch import Encoded
from mc_latent.features.cache import Cache
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor
from mc_latent.reader import Architecture, Model
from mc_latent.scorers import inputs_of
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.text.vectors import SpacyVectors
from mc_latent.training import Recipe, Run
from mc_latent.training.fitting import Fitting
from mc_latent.training.initial import initial_models

PAPER = Architecture(("lexical", "question_tree", "answer_tree", "frame", "sentence_pair"))
RECIPE = Recipe(epochs=10, feature_scale=30, distance_weight=-3)
RUNS = [Run(seed, rate) for seed in range(8) for rate in (1e-3, 3e-4, 3e-3, 1e-2)]


def cached_questions() -> list[Encoded]:
    examples = [canonical(example)[0] for example in load_mctest("mc500", "train")]
    extractor = Extractor(SpacyAnnotator(), SpacyVectors(), inputs_of(Model.build(PAPER)))
    return extractor.encode(examples, Cache(), progress=True)


def with_numpy(questions: Sequence[Encoded], run: Run) -> Vectors:
    initial = initial_models(PAPER, questions, [run], RECIPE)[0].double().state_dict()
    return numpy_transcription.train(
        [numpy_transcription.prepare(question) for question in questions],
        [question.example.answer for question in questions],
        {key: value.numpy() for key, value in initial.items()},
        RECIPE.epochs,
        run.rate,
    )


def with_library(questions: Sequence[Encoded], runs: Sequence[Run], run: Run) -> Vectors:
    """The weights of `run`, which trains alone unless there are `runs` to train beside."""
    runs = runs or [run]
    models = [each.double() for each in initial_models(PAPER, questions, runs, RECIPE)]
    fitting = Fitting(models, questions, runs, RECIPE)
    while not fitting.is_finished:
        fitting.run_epoch()
    model = models[runs.index(run)]
    return {key: weight.detach().numpy() for key, weight in model.named_parameters()}


def print_table(questions: Sequence[Encoded], rounds: int, clock: Callable[[], float]) -> None:
    """The trainers take turns. Each round checks the weights of another of the runs."""
    trainers = {
        "NumPy transcription": (1, partial(with_numpy, questions)),
        "one fit": (1, partial(with_library, questions, [])),
        f"{len(RUNS)} fits together": (len(RUNS), partial(with_library, questions, RUNS)),
    }
    seconds: dict[str, list[float]] = {name: [] for name in trainers}
    errors = dict.fromkeys(trainers, 0.0)
    for number in range(rounds):
        run, results = RUNS[5 * number % len(RUNS)], []
        for name, (_, train) in trainers.items():
            start = clock()
            results.append(train(run))
            seconds[name].append(clock() - start)
            gaps = [np.abs(results[-1][key] - value).max() for key, value in results[0].items()]
            errors[name] = np.max([errors[name], *gaps])
    baseline = median(seconds["NumPy transcription"])
    print("| trainer | seconds (range) | per fit | speed-up per fit | largest weight difference |")
    print("| --- | --- | --- | --- | --- |")
    for name, (fits, _) in trainers.items():
        times = seconds[name]
        each = median(times) / fits
        print(
            f"| {name} | {median(times):.2f} ({min(times):.2f} to {max(times):.2f}) "
            f"| {each:.2f} | {baseline / each:.1f}x | {errors[name]:.0e} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the table shows their median")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    questions = cached_questions()
    print(f"torch {torch.__version__}, threads: {torch.get_num_threads()}, clock: {clock.__name__}")
    print(f"{len(questions)} questions, {RECIPE.epochs} epochs\n")
    with_library(questions[:20], [], RUNS[0])  # The loop is compiled or loaded once a process.
    print_table(questions, arguments.rounds, clock)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    print(f"\nPeak memory: {peak / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
