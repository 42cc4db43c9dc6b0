"""The shipped models on the mixed suite's report halves, on MCTest's test splits, and in speed.

Accuracy reads features and language models' scores from the cache where it can. Speed never does,
and runs from raw text to answers. Prints Markdown tables.
"""

import argparse
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from rank_bm25 import BM25Okapi
from scipy.stats import mannwhitneyu

from benchmarks.mixed_suite import SETS, is_settled, load_set, print_head, print_row, sample
from mc_latent import Example, Prediction, Reader, load
from mc_latent.data import load_mctest, sample_stories
from mc_latent.experiments.evaluation.diagnostics import confidence_report, gold_evidence_report
from mc_latent.features.cache import Cache
from mc_latent.model.evidence import Evidence
from mc_latent.training.metrics import credit
from mc_latent.training.splits import encode


@cache
def reader(name: str) -> Reader:
    return load(name)


def predict(name: str, examples: Sequence[Example]) -> list[Prediction]:
    if stage := reader(name).model.stage:
        stage.cache = Cache()
    encoded = encode(reader(name).extractor, [examples])
    return list(reader(name).predict_encoded(examples, encoded))


def accuracy(predictions: Sequence[Prediction]) -> float:
    return 100 * np.mean([credit(each.example, each.scores) for each in predictions])


def by_bm25(example: Example, query: str) -> tuple[list[Evidence], list[Evidence]]:
    """The passage's sentences: in order, and best first."""

    def words(text: str) -> list[str]:
        return re.findall(r"\w+", text.lower())

    [passage] = reader("structured").extractor.annotate([example])
    spans = [(each.start, each.end) for each in passage.passage.document.sentences]
    sentences = [Evidence(start, end, example.passage[start:end], 1) for start, end in spans]
    scores = BM25Okapi([words(each.text) for each in sentences]).get_scores(words(query))
    return sentences, [sentences[at] for at in np.argsort(-scores, kind="stable")]


def print_suite(name: str, size: int | None) -> None:
    figures = "Accuracy", "Calibration error", "Right at 0.9", "Evidence, precision at 1"
    print_head(f"`{name}`", "Questions", *figures)
    sets = {data: predict(name, sample(load_set(data, "report"), size)) for data in SETS}
    pooled = [prediction for each in sets.values() for prediction in each]
    for data, predictions in (*sets.items(), ("Pooled", pooled)):
        sure = [each for each in predictions if max(each.probabilities) >= 0.9]
        print_row(
            data,
            len(predictions),
            accuracy(predictions),
            confidence_report(predictions)["calibration_error"],
            f"{sum(each.index in each.example.right_options for each in sure)} of {len(sure)}",
            gold_evidence_report(predictions).get("precision_at_1", ""),
        )
    print_row("Mean", "", np.mean(list(map(accuracy, sets.values()))), "", "", "")
    settled, unsettled = (
        [each.answerable for each in sets["quail"] if is_settled(each.example) == wanted]
        for wanted in (True, False)
    )
    if None not in settled:
        area = mannwhitneyu(settled, unsettled)[0] / len(settled) / len(unsettled)
        print(f"\n`answerable` on QuAIL, area under the ROC curve: {area:.2f}")


def print_faithfulness(name: str, size: int | None) -> None:
    """How often the answer stays, given only `read`, without it, and without as much of BM25's."""
    examples = [each for data in SETS for each in sample(load_set(data, "report"), size)]
    kept: dict[str, list[bool]] = {"Only `read`": [], "Without `read`": [], "Without BM25's": []}
    for prediction in predict(name, examples):
        example, read = prediction.example, {each.start for each in prediction.read}
        sentences, ranked = by_bm25(example, f"{example.question} {prediction.answer}")
        every, best = {each.start for each in sentences}, {e.start for e in ranked[: len(read)]}
        for same, starts in zip(kept.values(), (read, every - read, every - best), strict=True):
            if text := " ".join(each.text for each in sentences if each.start in starts):
                [again] = predict(name, [replace(example, passage=text, evidence=())])
                same.append(again.index == prediction.index)
    print_head(f"`{name}`, same answer", *kept)
    print_row("", *(f"{sum(same)} of {len(same)}" for same in kept.values()))


def print_test(name: str, size: int | None) -> None:
    print_head(f"`{name}`", "Questions", "Accuracy")
    for data in ("mc500", "mc160"):
        examples = sample(load_mctest(data, "test"), size)
        print_row(f"{data} test", len(examples), accuracy(predict(name, examples)))


def print_speed(name: str, size: int | None) -> None:
    """The first `size` questions of each set, in their order, so that some share a passage."""
    timed, times = load(name), {}
    list(timed.predict(sample_stories("dev")[:2]))  # Loads the parser and the weights.
    for data in SETS:
        examples, start = load_set(data, "report")[:size], time.process_time()
        list(timed.predict(examples))
        times[data] = (time.process_time() - start) / len(examples)
    print_head("CPU seconds a question", *times, "Mean")
    print_row(
        f"`{name}`", *(f"{each:.2f}" for each in (*times.values(), np.mean([*times.values()])))
    )


TABLES = {
    "suite": print_suite,
    "faithfulness": print_faithfulness,
    "test": print_test,
    "speed": print_speed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--models", nargs="+", default=["grounded", "hybrid"])
    parser.add_argument("--sample", type=int, help="the most questions from each set")
    given = parser.parse_args()
    for model in given.models:
        TABLES[given.table](model, given.sample)
