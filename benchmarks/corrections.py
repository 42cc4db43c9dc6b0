"""How many corrections take, and what other questions lose; prints a Markdown table.

Corrections are questions that the model gets wrong, drawn in turn from MC500 dev and from the
choosing half of the exams, which marks its evidence. The other questions are MC160 test and the
report half of the exams.
"""

import argparse
from collections.abc import Iterator
from copy import deepcopy
from functools import partial

import numpy as np

from benchmarks.mixed_suite import load_set
from mc_latent import load
from mc_latent.data import load_mctest
from mc_latent.features.cache import Cache
from mc_latent.training import Recipe
from mc_latent.training.corrections import correct
from mc_latent.training.further import anchor_questions
from mc_latent.training.splits import Split, encode, score_questions

DRAWS = {1: 6, 4: 6, 32: 4}
"""For each number of corrections in one fit."""


def rows(name: str, exams: int) -> Iterator[str]:
    reader = load(name)
    model, extractor = reader.model, reader.extractor
    if model.stage:
        model.stage.cache = Cache()
    pools = []
    for part in (load_mctest("mc500", "dev"), load_set("exams", "choose")[:exams]):
        questions = encode(extractor, [part])
        pairs = zip(questions, score_questions([model], questions), strict=True)
        pools.append([each for each, scores in pairs if scores.argmax() != each.example.answer])
    parts = load_mctest("mc160", "test"), load_set("exams", "report")[:exams]
    others = [Split.of(extractor, [part], 1) for part in parts]
    before = [each.accuracies([model])[0] for each in others]
    anchors = partial(anchor_questions, extractor, cached=True)
    for size, draws in DRAWS.items():
        given, remembered, missed, after = 0, 0, 0, []
        for seed in range(draws):
            pool, taught = pools[seed % 2], deepcopy(model)
            chosen = [pool[at] for at in np.random.default_rng(seed).permutation(len(pool))[:size]]
            faults = correct(taught, chosen, anchors, Recipe())[-1]
            given += len(chosen)
            remembered += len(taught.corrections.state_dict().get("keys", ()))
            missed += len({each.place for each in faults})
            after.append([each.accuracies([taught])[0] for each in others])
        changes = [f"{x.mean():+.1f} ± {x.std(ddof=1):.1f}" for x in np.subtract(after, before).T]
        cells = f"`{name}`", size, f"{given - missed} of {given}", remembered, *changes
        yield f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["grounded", "neural", "structured", "paper"])
    parser.add_argument("--exams", type=int, default=120, help="questions from each half")
    arguments = parser.parse_args()
    print("| Model | Per fit | Took, with evidence | Remembered | MC160 test | Exams |")
    print("| --- " * 6 + "|")
    for each in arguments.models:
        for row in rows(each, arguments.exams):
            print(row, flush=True)
