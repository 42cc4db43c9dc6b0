"""The rows of `end_to_end.py` that are timed inside Python; prints their figures as JSON."""

import json
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import training
from hybrid import whole_passage
from workloads import parse_alone, workload

from mc_latent import load
from mc_latent.data import sample_stories

_REPEATED_BELOW_SECONDS = 45


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_turns(ours: Callable[[], float], floor: Callable[[], float]) -> list[float]:
    """Our seconds, our peak memory and the floor's seconds: the better of two turns, if short."""
    first, peak, its = ours(), megabytes(), floor()
    if first + its < _REPEATED_BELOW_SECONDS:
        first, its = min(first, ours()), min(its, floor())
    return [first, peak, its]


def warm_up(model: str) -> None:
    list(load(model).predict(sample_stories("dev")))


def answer(model: str) -> list[float]:
    """Medians for a story's first question, for the parser on it, and for its other questions."""
    warm_up(model)
    reader, new, further, parser = load(model), [], [], []
    for index, example in enumerate(workload("dev")):
        took = seconds(reader.answer, example.passage, example.question, example.options)
        (further if index % 4 else new).append(took)
        if index % 4 == 0:
            parser.append(seconds(parse_alone, [example]))
    return [median(new), megabytes(), median(parser), median(further)]


def predict(model: str, name: str, floor: str) -> list[float]:
    warm_up(model)
    examples = workload(name)
    if floor == "parser":
        beside = partial(parse_alone, examples)
    else:
        beside = partial(whole_passage, load(model), examples, None)
    # A new reader each turn, because a reader remembers its last passages.
    return in_turns(lambda: seconds(list, load(model).predict(examples)), partial(seconds, beside))


def fit() -> list[float]:
    questions, run = training.cached_questions(), training.STACK[0]
    return in_turns(
        partial(seconds, training.with_library, questions, [], run),
        partial(seconds, training.with_numpy, questions, run),
    )


if __name__ == "__main__":
    task = {"answer": answer, "predict": predict, "fit": fit}[sys.argv[1]]
    print(json.dumps(task(*sys.argv[2:])))
