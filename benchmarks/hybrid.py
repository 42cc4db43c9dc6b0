"""`hybrid` beside its language model on whole passages; prints Markdown tables.

Both sides use the same prompt, option order, precision and batching. Accuracy reads the language
model's scores from the cache where it can. Speed never does, and runs from raw text to answers.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from boltons.iterutils import bucketize, chunked
from burying import bury
from tqdm.auto import tqdm

from mc_latent import load
from mc_latent.data import Example, load_mctest, read_examples, sample_stories
from mc_latent.experiments.configs import compose
from mc_latent.experiments.evaluation.diagnostics import calibration, gold_evidence_report
from mc_latent.experiments.run_files import PREDICTIONS
from mc_latent.experiments.training import train
from mc_latent.features.cache import Cache
from mc_latent.reader import Reader
from mc_latent.training.metrics import credit

TIMES = 10
Scores = list[list[float]]


def whole_passage(reader: Reader, examples: Sequence[Example], cache: Cache | None) -> Scores:
    """The baseline. It reads every token, even past the length that the model was trained on."""
    model, scores = reader.model.language_model.pretrained, []
    for group in tqdm(chunked(examples, 200), "whole passage", delay=60):
        listed = [sorted(set(each.options)) for each in group]
        prompts = [
            model.prompter.prompt(each.passage, each.question, options)
            for each, options in zip(group, listed, strict=True)
        ]
        rows = model.logits(prompts, cache).tolist()
        for each, options, row in zip(group, listed, rows, strict=True):
            scores.append([row[options.index(option)] for option in each.options])
    return scores


def answered(reader: Reader, examples: Sequence[Example]) -> Scores:
    return [prediction.scores for prediction in reader.predict(examples)]


def percent(examples: Sequence[Example], scores: Scores) -> float:
    return 100 * np.mean([credit(*pair) for pair in zip(examples, scores, strict=True)])


def stories(examples: Sequence[Example]) -> list[list[Example]]:
    return list(bucketize(examples, "passage").values())


def sample(examples: Sequence[Example], size: int) -> list[Example]:
    """`size` questions, in whole stories that are drawn at random."""
    groups = stories(examples)
    order = np.random.default_rng(0).permutation(len(groups))
    return [example for index in order for example in groups[index]][:size]


def cross_validated(model: str, seed: int, examples: Sequence[Example]) -> tuple[float, float]:
    """Accuracy and calibration error on `examples`, out of fold, training on all of MCTest's."""
    with tempfile.TemporaryDirectory() as folder:
        words = f"data=mctest model={model} trainer.folds=5 trainer.seeds={seed}".split()
        train(compose(*words, f"output={folder}"))
        lines = Path(folder, PREDICTIONS, "cross_validation.jsonl").read_text().splitlines()
    by_id = {record["id"]: record for record in map(json.loads, lines)}
    credits = [credit(each, by_id[each.id]["scores"]) for each in examples]
    confidences = [max(by_id[each.id]["probabilities"]) for each in examples]
    return 100 * np.mean(credits), calibration(credits, confidences)["calibration_error"]


def print_accuracy(hybrid: Reader, examples: Sequence[Example], seeds: int) -> None:
    print("\n| MC500 train+dev | accuracy | by seed | calibration error |")
    print("| --- | --- | --- | --- |")
    for model in ("structured", "hybrid"):
        right, error = np.transpose([cross_validated(model, n, examples) for n in range(seeds)])
        each = ", ".join(f"{value:.1f}" for value in right)
        print(f"| `{model}` | {right.mean():.1f} | {each} | {error.mean():.1f} |")
    whole = percent(examples, whole_passage(hybrid, examples, Cache()))
    print(f"| whole passage | {whole:.1f} | | |")


def print_buried(hybrid: Reader, size: int) -> None:
    dev, structured = load_mctest("mc500", "dev"), load("structured")
    sets = [dev, bury(dev, TIMES)]
    samples = [sample(examples, size) for examples in sets]
    print(f"\n| MC500 dev | questions | as written | at {TIMES} times the length |")
    print("| --- | --- | --- | --- |")
    for name, pair, score in (
        ("`structured`", sets, lambda examples: answered(structured, examples)),
        ("`hybrid`", sets, lambda examples: answered(hybrid, examples)),
        ("`hybrid`", samples, lambda examples: answered(hybrid, examples)),
        ("whole passage", samples, lambda examples: whole_passage(hybrid, examples, Cache())),
    ):
        plain, buried = (percent(examples, score(examples)) for examples in pair)
        print(f"| {name} | {len(pair[0])} | {plain:.1f} | {buried:.1f} |", flush=True)


def print_transfer(hybrid: Reader, cosmosqa: Path | None, onestopqa: Path | None) -> None:
    sets = {"CosmosQA": list(read_examples(cosmosqa))} if cosmosqa else {}
    if onestopqa:  # The even articles tuned the evidence ranking.
        odd = stories(list(read_examples(onestopqa)))[1::2]
        sets["OneStopQA, odd articles"] = [example for group in odd for example in group]
    alone = load("hybrid")
    scorer = alone.model.language_model
    scorer.cache, scorer.skip_margin = Cache(), None
    scorer.weight.fill_(1)
    readers = {"`structured`": load("structured"), "`hybrid`": hybrid, "w = 1, no skipping": alone}
    print("\n| data | questions | model | accuracy | evidence: precision at 1 | recall |")
    print("| --- | --- | --- | --- | --- | --- |")
    for data, examples in sets.items():
        for name, reader in readers.items():
            predictions = list(reader.predict(examples))
            right = percent(examples, [prediction.scores for prediction in predictions])
            gold = gold_evidence_report(predictions)
            found = f"{gold['precision_at_1']:.1f} | {gold['recall']:.1f}" if gold else "|"
            print(f"| {data} | {len(examples)} | {name} | {right:.1f} | {found} |", flush=True)


def print_speed(sets: dict[str, list[Example]], clock: Callable[[], float]) -> None:
    hybrid = load("hybrid")
    sides = (
        lambda examples: answered(hybrid, examples),
        lambda examples: whole_passage(hybrid, examples, None),
    )
    for side in sides:  # Loads the parser and the weights.
        side(sample_stories("dev")[:8])
    print("\n| passages | questions | `hybrid`, ms a question | whole passage | speed-up |")
    print("| --- | --- | --- | --- | --- |")
    for name, examples in sets.items():
        times = []
        for side in sides:
            start = clock()
            side(examples)
            times.append(1000 * (clock() - start) / len(examples))
        ours, whole = times
        print(f"| {name} | {len(examples)} | {ours:,.0f} | {whole:,.0f} | {whole / ours:.1f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="+", choices=["accuracy", "buried", "transfer", "speed"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sample", type=int, default=160, help="questions to time")
    parser.add_argument("--long-sample", type=int, default=8, help="buried ones for the baseline")
    parser.add_argument("--cosmosqa", type=Path, help="rows of its valid.csv, for transfer")
    parser.add_argument("--onestopqa", type=Path, help="as JSON Lines, for transfer")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    arguments = parser.parse_args()
    hybrid = load("hybrid")
    scorer = hybrid.model.language_model
    scorer.cache = Cache()
    print(f"{scorer.model}, {scorer.pretrained.dtype}, threads: {torch.get_num_threads()}")
    dev = load_mctest("mc500", "dev")
    both = load_mctest("mc500", "train") + dev
    if "accuracy" in arguments.table:
        print_accuracy(hybrid, both, arguments.seeds)
    if "buried" in arguments.table:
        print_buried(hybrid, arguments.long_sample)
    if "transfer" in arguments.table:
        print_transfer(hybrid, arguments.cosmosqa, arguments.onestopqa)
    if "speed" in arguments.table:
        sets = {
            "MC500 train+dev": sample(both, arguments.sample),
            f"dev at {TIMES} times the length": sample(bury(dev, TIMES), arguments.long_sample),
        }
        print_speed(sets, time.process_time if arguments.cpu_time else time.perf_counter)


if __name__ == "__main__":
    main()
