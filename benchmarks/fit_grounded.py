"""Builds the shipped `grounded`: its tree, then the constants of its `entailment` stage.

The tree learns from OANC's train file and from choosing halves. The constants are fitted where
trees that did not learn a passage chose what the judges read.
QuAIL and BoolQ, whose terms do not allow it, take no part, and nor does any report half.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from os import environ
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.mixed_suite import is_settled, load_set, sample, with_other_passages
from mc_latent import Example, read_examples
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.features.batch import Encoded, collate
from mc_latent.features.cache import Cache
from mc_latent.features.option_kinds import kind_of
from mc_latent.model.checkpoint import SHIPPED
from mc_latent.model.decision import Decision
from mc_latent.model.entailment.terms import TERMS, Judgement, terms
from mc_latent.reader import Model, Reader
from mc_latent.training.cross_validation import assign_folds
from mc_latent.training.fitting import fit
from mc_latent.training.recipe import Run
from mc_latent.training.splits import encode

LEARNT = {"mc500": None, "exams": None, "cosmosqa": None, "onestopqa": 150, "oanc": 150}
"""How many questions of each choosing half."""
JUDGED, FOLDS = 100, 3
PRIOR = np.array([0.1, -0.3, 0.4, 0.5, -1, -1, 2, 2, 0.5, 0, 0.5, -4])
"""What the weights of the `TERMS` are drawn towards, in log-odds."""
SETTINGS = settings_of(compose("data=sample", "model=grounded"))


class Case(NamedTuple):
    """A question after the tree, and after the judges."""

    decision: Decision
    judgement: Judgement

    @property
    def example(self) -> Example:
        return self.decision.batch.examples[0]

    def scores(self, weights: np.ndarray) -> np.ndarray:
        first = self.decision.scores[0].numpy()
        values, anchors = terms(self.judgement, first, weights)
        return first[anchors] + values @ weights


def documents() -> list[Example]:
    """Model-written notices, contracts, chats and tables, each with a tempting wrong option."""
    return list(read_examples(Path(__file__).with_name("documents.jsonl")))


def learnt_sets() -> dict[str, list[Example]]:
    sets = {name: sample(load_set(name, "choose"), size) for name, size in LEARNT.items()}
    return sets | {"train": list(read_examples(Path(environ["SUITE_DIR"], "oanc", "train.jsonl")))}


def reworded(sets: dict[str, list[Example]]) -> Iterator[Example]:
    """Questions given an option about the others. "None of the above" is sometimes right."""

    def swapped(example: Example, text: str, is_right: bool) -> Example:
        at = example.answer if is_right else (example.answer + 1) % len(example.options)
        options = [text if n == at else each for n, each in enumerate(example.options)]
        rest = options[:at] + options[at + 1 :]
        answer = len(rest) if is_right else rest.index(example.options[example.answer])
        return Example(example.passage, example.question, [*rest, text], answer)

    plain = [*sample(sets["mc500"], 27), *sample(sets["oanc"], 27)]
    for number, example in enumerate(plain):
        text = "All of the above" if number % 6 == 1 else "None of the above"
        yield swapped(example, text, number % 3 == 0)
    for number, example in enumerate(sample(sets["exams"], 42)):
        if number % 3:
            yield swapped(example, "Not stated", False)


def answered_documents() -> list[Example]:
    """Among the `documents`, "not stated" is right wherever it is offered. Here it is wrong."""
    plain = [each for each in documents() if not any(map(kind_of, each.options))]
    return [replace(each, options=(*each.options, "Not stated")) for each in sample(plain, 44)]


def has_words(question: Encoded) -> bool:
    example = question.example
    return not kind_of(example.options[example.answer])


def trees(questions: Sequence[Encoded]) -> tuple[Model, dict[str, Model]]:
    """The tree that learnt all, and for each passage one that did not learn it."""
    fold_of = np.array(assign_folds([each.example for each in questions], FOLDS))
    run = Run(0, SETTINGS.rates[0])
    held_out = [frozenset(np.flatnonzero(fold_of == n).tolist()) for n in range(FOLDS)]
    runs = [run, *(replace(run, held_out=each) for each in held_out)]
    whole, *folds = fit(SETTINGS.model, questions, runs, SETTINGS.recipe)
    return whole, {q.example.passage: folds[n] for q, n in zip(questions, fold_of, strict=True)}


@torch.no_grad()
def hear(model: Model, question: Encoded) -> Case:
    stage = deepcopy(model.entailment)
    stage.cache, stage.judge_all = Cache(), True
    decision = model.first_decision(collate([question]).to(dtype=torch.float32))
    return Case(decision, *stage.judgements(decision))


def fit_terms(sets: dict[str, list[Case]]) -> tuple[np.ndarray, float]:
    """The weights of the `TERMS`, and the temperature."""

    def loss(values: np.ndarray) -> float:
        tree, weights = np.exp(values[0]), values[1:]
        losses = [
            np.mean(
                [-log_softmax(tree * c.scores(weights / tree))[c.example.answer] for c in cases]
            )
            for cases in sets.values()
        ]
        return (
            np.dot([len(cases) for cases in sets.values()], losses)
            + np.square(weights - PRIOR).sum()
        )

    best = minimize(loss, np.r_[-1, PRIOR], method="L-BFGS-B", options={"maxiter": 25}).x
    temperature = np.exp(-best[0])
    return (2 * best[1:] * temperature).round(1) / 2, round(float(temperature), 1)


def fit_answerability(model: Model, cases: Sequence[Case], weights: np.ndarray) -> np.ndarray:
    signs = [model.entailment.signs(c.decision, 0, c.judgement, c.scores(weights)) for c in cases]
    signed = np.array(signs) * np.where([is_settled(c.example) for c in cases], 1, -1)[:, None]

    def loss(values: np.ndarray) -> float:
        return np.logaddexp(0, -signed @ values).sum() + values @ values / 20

    return minimize(loss, np.zeros(signed.shape[1])).x


def judged_sets(learnt: dict[str, list[Example]]) -> dict[str, list[Example]]:
    sets = {name: sample(load_set(name, "choose"), JUDGED) for name in LEARNT}
    sets |= {"documents": documents(), "reworded": list(reworded(learnt))}
    sets["answered"] = answered_documents()
    mismatched = (sample(with_other_passages(learnt[name]), 14) for name in ("mc500", "oanc"))
    return sets | {"mismatched": [each for some in mismatched for each in some]}


def save(model: Model, cases: dict[str, list[Case]]) -> None:
    weights, temperature = fit_terms({k: v for k, v in cases.items() if k != "mismatched"})
    stage, every = model.entailment, [case for each in cases.values() for case in each]
    stage.term_weights.copy_(torch.from_numpy(weights) / stage.weight)
    stage.answerability.copy_(torch.from_numpy(fit_answerability(model, every, weights)))
    model.temperature.fill_(temperature)
    print(dict(zip(TERMS, stage.term_weights.numpy().round(2).tolist(), strict=True)))
    print(f"answerability {stage.answerability.numpy().round(2)}, temperature {temperature:.2f}")
    reader = Reader(model)
    reader.english_only = True
    reader.save(SHIPPED / "grounded")


def main() -> None:
    extractor, learnt = Reader(Model.build(SETTINGS.model)).extractor, learnt_sets()
    whole, unseen = trees(list(filter(has_words, encode(extractor, learnt.values()))))
    cases = {
        name: [hear(unseen.get(q.example.passage, whole), q) for q in encode(extractor, [examples])]
        for name, examples in judged_sets(learnt).items()
    }
    save(whole, cases)


if __name__ == "__main__":
    main()
