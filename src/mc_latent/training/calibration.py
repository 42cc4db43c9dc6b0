"""What is fitted on held-out questions: the temperature, and the second stage's weight."""

from collections.abc import Sequence

import numpy as np
import torch

from mc_latent.features.padding import pad
from mc_latent.model.model import Model
from mc_latent.training.splits import Split, score_questions

LEAST_TO_CALIBRATE = 50
"""On fewer questions, a new constant would be less trustworthy than the one it replaces."""
_LOG_RANGE = (-7.0, 7.0)
_WEIGHTS = np.linspace(0, 1, 21)


def fit_temperature(scores: Sequence[Sequence[float]], answers: Sequence[int]) -> float:
    """The T under which softmax(scores / T) makes the answers most likely.

    The search spans about a thousandth to a thousand times the scores' own spread. As in
    Platt scaling, 1 in n + 2 of each answer's weight is doubt, so that a few right answers cannot
    buy certainty.

    >>> round(fit_temperature([[1000, 0]] * 4, [0, 0, 0, 0]))  # 1000 / ln 11
    417
    """
    from scipy.optimize import minimize_scalar

    gaps = pad([np.asarray(row, np.float64) for row in scores], -np.inf)
    gaps -= gaps.max(1, keepdims=True)
    spread = -gaps[np.isfinite(gaps)].mean()
    if not spread > 0:
        return 1.0
    right = gaps[np.arange(len(gaps)), answers]
    right += (np.ma.masked_invalid(gaps).mean(1).data - right) / (len(gaps) + 2)

    def loss(log_ratio: float) -> float:
        temperature = spread * np.exp(log_ratio)
        return (np.log(np.exp(gaps / temperature).sum(1)) - right / temperature).mean()

    return float(spread * np.exp(minimize_scalar(loss, bounds=_LOG_RANGE, method="bounded").x))


def can_calibrate(model: Model, questions: int) -> bool:
    """Whether so many questions may set its temperature. Any will do for one never fitted."""
    return questions >= LEAST_TO_CALIBRATE or bool(model.temperature == 1)


def fit_stage_weights(models: Sequence[Model], held_out: Split) -> None:
    """A fold's model gets the weight that suits the other folds, so its own stay unseen."""
    stages = [model.stage for model in models if model.stage]
    if not stages or len(held_out.examples) < LEAST_TO_CALIBRATE:
        return
    for run in range(len(held_out.rows[0])):
        former, folds = float(stages[run].weight), []
        for rows, places in zip(held_out.rows, held_out.members, strict=True):
            questions, ends = [held_out.encoded[at] for at in places], []
            for weight in (0, 1):
                stages[rows[run]].weight.fill_(weight)
                ends.append(score_questions([models[rows[run]]], questions))
            answers = (each.example.answer for each in questions)
            folds.append([*zip(*ends, answers, strict=True)])
        for fold, rows in enumerate(held_out.rows):
            others = [each for rest in folds[:fold] + folds[fold + 1 :] for each in rest]
            is_enough = len(others) >= LEAST_TO_CALIBRATE
            stages[rows[run]].weight.fill_(best_weight(others) if is_enough else former)
        best = best_weight([each for fold in folds for each in fold])
        # Calibration folds are trained for the first run only, and stand for the others.
        for stage in stages[run : max(run + 1, held_out.rows[0][0])]:
            stage.weight.fill_(best)


def best_weight(questions: Sequence[tuple[np.ndarray, np.ndarray, int | None]]) -> float:
    """Of each question's scores at a weight of 0 and of 1, and its answer: the likeliest blend."""
    answers = [answer for *_, answer in questions]
    base = pad([before.ravel() for before, *_ in questions], -np.inf)
    change = pad([(after - before).ravel() for before, after, _ in questions], 0)

    def loss(weight: float) -> float:
        mixed = base + weight * change
        logits = torch.from_numpy(mixed / fit_temperature(mixed, answers))  # type: ignore[arg-type]
        return float(torch.nn.functional.cross_entropy(logits, torch.tensor(answers)))

    return float(min(_WEIGHTS, key=loss))
