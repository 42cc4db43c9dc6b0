"""Accuracy, with partial credit for ties."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.model.decision import best_options


def credit(example: Example, scores: Sequence[float]) -> float:
    """The chance that a pick among the best options is right: 1/k for a k-way tie.

    >>> credit(Example("Ada ran.", "Who ran?", ["Ada", "Bo", "Cy"], answer=0), [2.0, 2.0, 1.0])
    0.5
    """
    return float(row_credits(example, np.asarray(scores)))


def row_credits(example: Example, scores: np.ndarray) -> np.ndarray:
    """`credit` for each row of [..., options] scores."""
    if example.answer is None:
        raise InputError(f"question {example.id or example.question!r} has no answer to grade by")
    best = best_options(torch.tensor(scores, dtype=torch.float64)).numpy()
    return best[..., list(example.right_options)].sum(-1) / best.sum(-1)


def accuracy(examples: Iterable[Example], credits: Iterable[float]) -> dict[str, float]:
    """Percent right: over "all" questions, and over each kind ("one", "multiple") that occurs."""
    by_kind: dict[str, list[float]] = {"all": []}
    for example, earned in zip(examples, credits, strict=True):
        for kind in {"all", example.kind or "all"}:
            by_kind.setdefault(kind, []).append(earned)
    return {kind: 100 * float(np.mean(earned)) for kind, earned in sorted(by_kind.items())}
