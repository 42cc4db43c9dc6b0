"""Scoring given assignments by look-up."""

import torch
from torch import Tensor

from mc_latent.struct.schedule import DEPTHS, HEADS, Schedule


def score(schedule: Schedule, node: Tensor, edge: Tensor | None, states: Tensor) -> Tensor:
    """The total score of each assignment `[*samples, ..., N]`.

    A real node in state -1 makes it -inf, and one out of range NaN: no index leaves its tensor.
    """
    table, count = schedule.on(node.device), node.shape[-1]
    heads, real = table[..., HEADS, :], table[..., DEPTHS, :] >= 0
    own = states.clamp(0, count - 1)
    terms = _look_up(node, node.shape[:-1], count, own)
    if edge is not None:
        own, above = torch.broadcast_tensors(own, heads.long().clamp(min=0))
        pairs = own.gather(-1, above) * count + own
        terms = terms + _look_up(edge, edge.shape[:-2], count**2, pairs).where(heads >= 0, 0)
    terms = terms.where((states >= -1) & (states < count), torch.nan)
    return terms.where(states != -1, -torch.inf).where(real, 0).sum(-1)


def with_gradient_of(scores: Tensor, value: Tensor) -> Tensor:
    """Exactly `value`, with the gradient of `scores`, or none where those are -inf."""
    return value + (scores - scores.detach()).nan_to_num()


def _look_up(scores: Tensor, leading: torch.Size, entries: int, entry: Tensor) -> Tensor:
    # From the flattened scores: `gather` on a broadcast view would expand its gradient.
    starts = torch.arange(0, scores.numel(), entries, device=scores.device).view(leading)
    index = starts + entry
    return scores.flatten().index_select(0, index.flatten()).view(index.shape)
