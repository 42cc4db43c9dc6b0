"""The Max semiring: best scores, best assignments and max-marginals."""

import torch
from torch import Tensor

from mc_latent.struct.general.passes import Chart, backtrack, downward
from mc_latent.struct.general.plan import Level


class MaxAlgebra:
    """torch-struct's `MaxSemiring`, with a true -inf."""

    def send(self, edge: Tensor, belief: Tensor) -> Tensor:
        return (edge + belief.unsqueeze(1)).amax(2)

    def absorb(self, belief: Tensor, messages: Tensor, level: Level) -> Tensor:
        return level.add_to_heads(belief, messages)


def best_scores(chart: Chart) -> Tensor:
    """`[...]`."""
    return chart.plan.sum_by_tree(chart.beliefs[0].amax(1))


def best_states(chart: Chart) -> Tensor:
    """`[..., N]`. From the roots down, a tie goes to the lowest state."""
    states = chart.plan.unsort(backtrack(lambda scores, _: scores.argmax(-1), chart), -1)
    return states.masked_fill(best_scores(chart).isnan().unsqueeze(-1), -1)


def max_marginals(chart: Chart) -> Tensor:
    """`[..., N, K]`, the best score of an assignment that has each node in each state."""
    roots = chart.beliefs[0]
    other_roots = _without(chart.plan.at_roots(best_scores(chart)), roots.amax(1))
    levels = downward(_descend, roots + other_roots.unsqueeze(1), chart)
    return chart.plan.unsort(levels, -torch.inf)


def _descend(edge: Tensor, above: Tensor, message: Tensor, belief: Tensor) -> Tensor:
    return (edge + _without(above, message).unsqueeze(2)).amax(1) + belief


def _without(total: Tensor, part: Tensor) -> Tensor:
    """`total - part`, where -inf minus -inf is -inf: a forbidden state stays forbidden."""
    return total - part.clamp(min=torch.finfo(part.dtype).min)
