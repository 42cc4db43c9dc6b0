"""Losses over the scores of a question's options, ready to minimise.

Each takes `scores` `[..., options]`, where -inf marks a padded option, and `answer` `[...]`, the
index of the right one. A question whose right option scores -inf has infinite loss and no gradient.
"""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from mc_latent.errors import InputError

Reduction = Literal["mean", "sum", "none"]


def perceptron_loss(scores: Tensor, answer: Tensor, reduction: Reduction = "mean") -> Tensor:
    """The score of the first best option minus that of the right one.

    Its gradient is Algorithm 2's feature difference: zero for a right answer, and an update for a
    tie lost to an earlier option, although the loss is then 0.

    Examples:
        >>> perceptron_loss(torch.tensor([[1.0, 3.0], [2.0, 0.0]]), torch.tensor([0, 0]), "none")
        tensor([2., 0.])
    """
    # Unlike amax, max sends the whole gradient to the first of tied options.
    return _excess(lambda scores: scores.max(-1).values, scores, answer, reduction)


def margin_loss(
    scores: Tensor, answer: Tensor, margin: float = 1.0, reduction: Reduction = "mean"
) -> Tensor:
    """The hinge loss: how far the right option is from leading every other by `margin`."""
    if not 0 <= margin < torch.inf:
        raise InputError(f"margin: expected a finite number of at least 0, got {margin}")

    def hinge(scores: Tensor) -> Tensor:
        right = answer[..., None] == torch.arange(scores.shape[-1], device=scores.device)
        return torch.where(right, scores, scores + margin).max(-1).values

    return _excess(hinge, scores, answer, reduction)


def marginal_likelihood_loss(
    scores: Tensor, answer: Tensor, reduction: Reduction = "mean"
) -> Tensor:
    """-log p(answer), for scores that are log-partitions over each option's hidden variables."""
    return _excess(lambda scores: scores.logsumexp(-1), scores, answer, reduction)


def _excess(
    rival: Callable[[Tensor], Tensor], scores: Tensor, answer: Tensor, reduction: Reduction
) -> Tensor:
    """`rival(scores)` minus the right option's score."""
    if reduction not in ("mean", "sum", "none"):
        raise InputError(f"reduction: expected 'mean', 'sum' or 'none', got {reduction!r}")
    if scores.ndim == 0 or answer.shape != scores.shape[:-1] or answer.dtype != torch.long:
        raise InputError(
            "expected scores [..., options] and a long answer [...], "
            f"got {list(scores.shape)} and {answer.dtype} {list(answer.shape)}"
        )
    options = scores.shape[-1]
    index = answer.unsqueeze(-1)
    try:
        gold = scores.gather(-1, index)
    except RuntimeError as error:
        raise InputError(f"answer: expected indices in 0..{options - 1}: {error}") from error
    impossible = gold == -torch.inf
    losses = rival(scores.masked_fill(impossible, 0)) - gold.squeeze(-1)
    losses = losses.masked_fill(impossible.squeeze(-1), torch.inf)
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()
