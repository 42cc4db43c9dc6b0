"""Fits the shipped models' probabilities on the mixed suite's choosing halves, and saves them.

Each set weighs the same. The temperature is the likeliest of those under which the surest answers
are right often enough on every set. `hybrid` also gets its mixing weight and `answerability`, and
`hybrid-large`, whose first reading is the same, takes those from it.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from mixed_suite import SETS, is_settled, load_set, sample, with_other_passages
from scipy.optimize import minimize
from torch import Tensor

from mc_latent import Example, load
from mc_latent.features.batch import batches
from mc_latent.features.cache import Cache
from mc_latent.model.checkpoint import SHIPPED
from mc_latent.model.decision import Decision, total
from mc_latent.model.language_model.answerability import SIGNS
from mc_latent.reader import Model, Reader
from mc_latent.training.splits import encode

QUESTIONS = {"neural": 60, "hybrid": 80, "hybrid-large": 40}
"""From each set. Transformers are slow, and a temperature needs few."""
MATCHER_QUESTIONS = 120
MISMATCHED = 12
"""Questions from each set that are also paired with another passage."""
SURE, RIGHT_WHEN_SURE = 0.85, 0.85
"""Stricter than the promise, which is made at 0.9, to leave room for other questions."""
TEMPERATURES = np.geomspace(0.01, 1000, 240).tolist()
WEIGHTS = (0.7, 0.8, 0.85, 0.9, 0.95, 1.0)

Scores = Callable[[Decision, float], Tensor]


def first_stage(reader: Reader, examples: Sequence[Example]) -> Iterator[Decision]:
    """The decisions that a language model, if there is one, is given to revise."""
    model = reader.model
    if model.language_model:
        model = Model(dict(model.scorers.items()), model.vote)
    return map(model.decision, batches(encode(reader.extractor, [examples])))


def fit_temperature(sets: dict[str, list[Decision]], scores: Scores) -> tuple[float, float]:
    """The least loss, and its temperature."""

    def loss(temperature: float) -> float:
        losses = []
        for decisions in sets.values():
            logs = [(scores(each, temperature) / temperature).log_softmax(-1) for each in decisions]
            right = torch.cat(
                [p[range(len(p)), d.batch.answer] for p, d in zip(logs, decisions, strict=True)]
            )
            best = torch.cat([each.amax(-1) for each in logs])
            sure = best.exp() >= SURE
            if sure.any() and (right == best)[sure].float().mean() < RIGHT_WHEN_SURE:
                return np.inf
            losses.append(-float(right.mean()))
        return float(np.mean(losses))

    return min((loss(each), each) for each in TEMPERATURES)


def matcher_scores(reader: Reader) -> Scores:
    """The rules of `wording` give probabilities, so their scores move with the temperature."""

    def scores(decision: Decision, temperature: float) -> Tensor:
        if "wording" not in decision.parts:
            return decision.scores
        rest = total(decision.parts | {"wording": torch.zeros(())}, decision.batch)
        rules = reader.model.scorers["wording"]
        return rest + rules.overrule(rest, decision.batch, torch.tensor(temperature))

    return scores


def mixture(weight: float) -> Scores:
    """For decisions whose parts are the scores before and after a revision at a weight of 1."""

    def scores(decision: Decision, _: float) -> Tensor:
        before, after = decision.parts.values()
        return before.lerp(after, weight).where(decision.batch.option_mask, -torch.inf)

    return scores


def fit_answerability(reader: Reader, sets: dict[str, list[Example]]) -> tuple[float, ...]:
    stage, signs, settled = reader.model.language_model, [], []
    unsettled = [each for each in load_set("quail", "choose") if not is_settled(each)]
    groups = [*sets.values(), [each for each in unsettled if each not in sets["quail"]]]
    groups += [sample(with_other_passages(each), MISMATCHED) for each in sets.values()]
    for decision in (each for group in groups for each in first_stage(reader, group)):
        for row, opinion in stage.opinions(decision).items():
            signs.append(stage.signs(decision, row, opinion))
            settled.append(is_settled(decision.batch.examples[row]))
    signed = np.array(signs) * np.where(settled, 1, -1)[:, None]

    def loss(weights: np.ndarray) -> float:
        return np.logaddexp(0, -signed @ weights).sum() + weights @ weights / 20

    return tuple(minimize(loss, np.zeros(len(SIGNS))).x.round(3).tolist())


@torch.no_grad()
def calibrate(name: str) -> None:
    reader, size = load(name), QUESTIONS.get(name, MATCHER_QUESTIONS)
    examples = {each: sample(load_set(each, "choose"), size) for each in SETS}
    sets = {each: list(first_stage(reader, examples[each])) for each in SETS}
    if (stage := reader.model.language_model) is None:
        loss, temperature = fit_temperature(sets, matcher_scores(reader))
    else:
        stage.cache, weights = Cache(), WEIGHTS
        stage.weight.fill_(1)
        sets = {
            name: [
                replace(each, parts={"before": each.scores, "after": stage.revise(each).scores})
                for each in decisions
            ]
            for name, decisions in sets.items()
        }
        if stage.larger_model:
            first = load("hybrid").model.language_model
            stage.answerability, weights = first.answerability, (float(first.weight),)
        else:
            stage.answerability = fit_answerability(reader, examples)
        fits = [(*fit_temperature(sets, mixture(each)), each) for each in weights]
        loss, temperature, weight = min(fits)
        stage.weight.fill_(weight)
        print(f"{name}: weight {weight:.2f}, answerability {stage.answerability}")
    reader.model.temperature.fill_(temperature)
    reader.save(SHIPPED / name)
    print(f"{name}: temperature {temperature:.3g}, log loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="by default, all")
    shipped = sorted(path.name for path in SHIPPED.iterdir() if path.name != "grounded")
    for model in parser.parse_args().models or shipped:
        if model not in shipped:
            parser.error(f"choose from {', '.join(shipped)}; fit_grounded.py fits grounded")
        calibrate(model)
