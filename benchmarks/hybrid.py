"""The shipped models on the mixed suite's report halves, on MCTest, and in speed.

The baseline is the language model on the whole passage, with the options in sorted order. Accuracy
reads the language models' scores from the cache where it can. Speed never does, and runs from raw
text to answers. Prints Markdown tables.
"""

import argparse
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
import transformers
from boltons.iterutils import bucketize, chunked
from mixed_suite import SETS, is_settled, load_set, sample, with_other_passages
from rank_bm25 import BM25Okapi
from scipy.stats import mannwhitneyu

from mc_latent import Example, Prediction, load
from mc_latent.data import load_mctest, sample_stories
from mc_latent.experiments.evaluation.diagnostics import confidence_report, gold_evidence_report
from mc_latent.features.cache import Cache
from mc_latent.features.language_model.pretrained import Pretrained, pretrained
from mc_latent.features.option_kinds import kind_of
from mc_latent.model.evidence import Evidence
from mc_latent.reader import Reader
from mc_latent.training.metrics import credit
from mc_latent.training.splits import encode

LONG = 700
"""Tokens."""
Scores = list[list[float]]


@cache
def reader(name: str) -> Reader:
    return load(name)


def predict(name: str, examples: Sequence[Example]) -> list[Prediction]:
    if stage := reader(name).model.language_model:
        stage.cache = Cache()
    encoded = encode(reader(name).extractor, [examples])
    return list(reader(name).predict_encoded(examples, encoded))


def baseline_of(name: str) -> Pretrained | None:
    stage = reader(name).model.language_model
    return stage and pretrained(
        stage.larger_model or stage.model, torch.device("cpu"), "auto", True
    )


def whole_prompts(model: Pretrained, examples: Sequence[Example]) -> list:
    """Every token, even past the length that the model was trained on."""
    return [model.prompter.prompt(e.passage, e.question, sorted(set(e.options))) for e in examples]


def whole_passage(model: Pretrained, examples: Sequence[Example], cache: Cache | None) -> Scores:
    groups = chunked(whole_prompts(model, examples), 32)
    readings = [reading for group in groups for reading in model.read(group, cache)]
    return [
        [float(reading.logits[sorted(set(each.options)).index(option)]) for option in each.options]
        for each, reading in zip(examples, readings, strict=True)
    ]


def percent(examples: Sequence[Example], scores: Scores) -> float:
    return 100 * np.mean([credit(*pair) for pair in zip(examples, scores, strict=True)])


def accuracy(predictions: Sequence[Prediction]) -> float:
    return percent([each.example for each in predictions], [each.scores for each in predictions])


def bm25_precision(predictions: Sequence[Prediction]) -> float:
    """Of the sentence that best matches the question and all its options."""

    def words(text: str) -> list[str]:
        return re.findall(r"\w+", text.lower())

    examples, ranked = [each.example for each in predictions], []
    encoded = encode(reader("structured").extractor, [examples])
    for prediction, example, question in zip(predictions, examples, encoded, strict=True):
        sentences = [
            Evidence(a, b, example.passage[a:b], 1) for a, b in question.sentences.tolist()
        ]
        index = BM25Okapi([words(each.text) for each in sentences])
        scores = index.get_scores(words(" ".join((example.question, *example.options))))
        ranked.append(replace(prediction, evidence=[sentences[scores.argmax()]]))
    return gold_evidence_report(ranked)["precision_at_1"]


def print_row(*cells: object) -> None:
    print("|", *(f"{c:.1f} |" if isinstance(c, float) else f"{c} |" for c in cells), flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_suite(name: str, sets: Sequence[str], size: int | None, baseline: bool) -> None:
    figures = ("Accuracy", "Whole passage", "Calibration error", "Right at 0.9", "P@1", "BM25")
    print_head(f"`{name}`", "Questions", *figures)
    for data in sets:
        examples = sample(load_set(data, "report"), size)
        predictions = predict(name, examples)
        sure = [each for each in predictions if max(each.probabilities) >= 0.9]
        model, gold = baseline and baseline_of(name), gold_evidence_report(predictions)
        print_row(
            data,
            len(examples),
            accuracy(predictions),
            percent(examples, whole_passage(model, examples, Cache())) if model else "",
            confidence_report(predictions)["calibration_error"],
            f"{sum(each.index in each.example.right_options for each in sure)} of {len(sure)}",
            *((gold["precision_at_1"], bm25_precision(predictions)) if gold else ("", "")),
        )


def print_answerable(name: str, size: int | None) -> None:
    def area(settled: Sequence[Example], unsettled: Sequence[Example]) -> tuple[int, int, str]:
        high, low = ([p.answerable for p in predict(name, each)] for each in (settled, unsettled))
        return len(high), len(low), f"{mannwhitneyu(high, low)[0] / len(high) / len(low):.3f}"

    def without_abstaining(examples: Sequence[Example]) -> list[Example]:
        return [
            Example(e.passage, e.question, [o for o in e.options if kind_of(o) != "unstated"])
            for e in examples
        ]

    print_head("`answerable`", "Settled", "Not", "Area under the ROC curve")
    quail = bucketize(load_set("quail", "report"), is_settled)
    print_row("QuAIL", *area(*(without_abstaining(sample(quail[k], size)) for k in (True, False))))
    own, other = [], []
    for data in SETS:
        examples = load_set(data, "report")
        own += filter(is_settled, sample(examples, size))
        other += sample(with_other_passages(examples), size and size // 5)
    print_row("Another passage", *area(own, other))


def print_test(name: str, size: int | None) -> None:
    print_head(f"`{name}`", "Questions", "Accuracy")
    for data in ("mc500", "mc160"):
        examples = sample(load_mctest(data, "test"), size)
        print_row(f"{data} test", len(examples), accuracy(predict(name, examples)))


def by_transformers(model: Pretrained) -> Callable[[Sequence[Example]], object]:
    """The baseline as a user would write it, at the same precision."""
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(model.name, dtype=model.dtype)
    start = torch.zeros(1, 1, dtype=torch.long)
    return torch.inference_mode()(
        lambda examples: [
            network(torch.tensor([each.tokens]), decoder_input_ids=start, use_cache=False).logits
            for each in whole_prompts(model, examples)
        ]
    )


def print_speed(name: str, size: int, clock: Callable[[], float]) -> None:
    ours, model = load(name), baseline_of(name)
    sides = [lambda examples: list(ours.predict(examples))]
    sets = {"MC500": load_set("mc500", "report")[:size]}
    if model:
        sides += [by_transformers(model), lambda examples: whole_passage(model, examples, None)]
    if name == "hybrid":
        news = load_set("onestopqa", "report")
        long = [each for each in news if model.prompter.length(each.passage) > LONG]
        sets[f"Over {LONG} tokens"] = long[: size // 2]
    for side in reversed(sides):  # Loads the parser and the weights.
        side(sample_stories("dev")[:2])
    print_head(f"`{name}`, ms a question", "Questions", "Ours", "transformers", "Whole, our pass")
    for data, examples in sets.items():
        times = []
        for side in sides:
            start = clock()
            side(examples)
            times.append(1000 * (clock() - start) / len(examples))
        ratios = (f"{each:,.0f} ({each / times[0]:.1f}x)" for each in times[1:])
        print_row(data, len(examples), f"{times[0]:,.0f}", *ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="+", choices=["suite", "answerable", "test", "speed"])
    parser.add_argument("--models", nargs="+", default=["hybrid"])
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--sample", type=int, help="questions from each set; by default, all")
    parser.add_argument("--no-baseline", action="store_true")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    given = parser.parse_args()
    for name in given.models:
        if "suite" in given.table:
            print_suite(name, given.sets, given.sample, not given.no_baseline)
        if "answerable" in given.table:
            print_answerable(name, given.sample)
        if "test" in given.table:
            print_test(name, given.sample)
        if "speed" in given.table:
            clock = time.process_time if given.cpu_time else time.perf_counter
            print_speed(name, given.sample or 40, clock)


if __name__ == "__main__":
    main()
