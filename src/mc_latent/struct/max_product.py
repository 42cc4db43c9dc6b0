"""The max semiring: best scores, best assignments and max-marginals."""

import torch
from torch import Tensor
from torch.nn.functional import max_pool1d, max_pool2d

from mc_latent.struct.edges import Block
from mc_latent.struct.passes import Chart, backtrack, downward
from mc_latent.struct.plan import Level

# Below this many states amax is not vectorised on CPUs, and pooling is three times as fast.
_FEW_STATES = 32


class MaxAlgebra:
    """torch-struct's `MaxSemiring`, with a fast matrix-vector step."""

    def send(self, edge: Block, belief: Tensor) -> Tensor:
        scores = edge.plus(belief.unsqueeze(1))
        states = belief.shape[1]
        if states < _FEW_STATES:
            return max_pool1d(scores.flatten(1), states)
        return scores.amax(2)

    def absorb(self, belief: Tensor, messages: Tensor, level: Level) -> Tensor:
        return level.add_to_heads(belief, messages)


def best_scores(chart: Chart) -> Tensor:
    """The best score of each tree."""
    return chart.plan.sum_by_tree(chart.beliefs[0].amax(1))


def best_states(chart: Chart) -> list[Tensor]:
    """A best assignment. From the roots down, a tie goes to the lowest state."""
    return backtrack(lambda scores: scores.argmax(-1), chart.beliefs[0], chart)


def max_marginals(chart: Chart) -> list[Tensor]:
    """For each node and state, the best score of an assignment that has it."""
    roots = chart.beliefs[0]
    totals = best_scores(chart)[chart.plan.trees[: len(roots)]]
    other_roots = _without(totals, roots.amax(1))
    return downward(_descend, roots + other_roots.unsqueeze(1), chart)


def _descend(edge: Block, above: Tensor, message: Tensor, belief: Tensor) -> Tensor:
    scores = edge.plus(_without(above, message).unsqueeze(2))
    states = belief.shape[1]
    if states < _FEW_STATES:
        return max_pool2d(scores.mT.unsqueeze(2), (1, states)).flatten(1) + belief
    return scores.amax(1) + belief


def _without(total: Tensor, part: Tensor) -> Tensor:
    """`total - part`, where -inf minus -inf is -inf: a forbidden state stays forbidden."""
    return total - part.clamp(min=torch.finfo(part.dtype).min)
