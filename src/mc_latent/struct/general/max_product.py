"""The Max semiring: best scores, max-marginals and the k best assignments."""

import torch
from torch import Tensor

from mc_latent.struct.general.passes import Chart, backtrack, downward


def send(edge: Tensor, belief: Tensor) -> Tensor:
    """In torch-struct's `MaxSemiring`, with a true -inf."""
    return (edge + belief.unsqueeze(1)).amax(2)


def best_scores(chart: Chart) -> Tensor:
    """`[...]`."""
    return chart.forest.sum_by_tree(chart.beliefs[0].amax(1))


def best_states(chart: Chart) -> Tensor:
    """`[..., N]`. From the roots down, a tie goes to the lowest state."""
    states = chart.forest.unsort(backtrack(lambda scores, _: scores.argmax(-1), chart), -1)
    return states.masked_fill(best_scores(chart).isnan().unsqueeze(-1), -1)


def max_marginals(chart: Chart) -> Tensor:
    """`[..., N, K]`, the best score of an assignment that has each node in each state."""
    roots = chart.beliefs[0]
    other_roots = _without(chart.forest.at_roots(best_scores(chart)), roots.amax(1))
    levels = downward(_descend, roots + other_roots.unsqueeze(1), chart)
    return chart.forest.unsort(levels, -torch.inf)


def best_k(chart: Chart, k: int) -> Tensor:
    """The states `[trees, k, N]` of the k best assignments; -1 for those that do not exist.

    An assignment scores the maximum minus the regret of each node: what its state loses against
    the best one, given its head's. Any partial assignment that has the heads of its nodes can be
    completed with no more regret. A beam of width k over the nodes, heads first, is thus exact.
    Its entries are distinct by construction, and infinite regret marks those that do not exist.
    """
    forest, matrices = chart.forest, chart.edges.matrices
    beliefs = torch.cat(chart.beliefs)
    nodes, states = beliefs.shape
    trees, size = forest.batch_shape.numel(), forest.positions.shape[-1]
    regret = beliefs.new_full((trees, k), torch.inf)
    regret[:, :1].zero_()
    chosen = forest.positions.new_full((trees, k, size), -1)
    if nodes == 0:
        return chosen

    # Column t describes the t-th node of each tree in order of depth; padding comes last.
    position, slot = forest.positions.view(trees, size).sort(1)
    real = position < nodes
    position = position.clamp(max=nodes - 1)
    has_head = position >= forest.sizes[0]
    for_roots = position.new_zeros(forest.sizes[0])
    edge_row = torch.cat([for_roots, chart.edges.rows])[position]
    head = torch.cat([for_roots, forest.head_slots % size])[position]
    one_state = beliefs.new_full((states,), torch.inf)
    one_state[:1].zero_()

    tree = torch.arange(trees, device=beliefs.device)
    for t in range(size):
        scores = beliefs[position[:, t]].unsqueeze(1)
        if forest.levels:
            rows = matrices[edge_row[:, t, None], chosen[tree, :, head[:, t]]]
            scores = scores + rows.where(has_head[:, t, None, None], 0)
        loss = (scores.amax(2, keepdim=True) - scores).masked_fill(scores == -torch.inf, torch.inf)
        loss = loss.where(real[:, t, None, None], one_state)
        # A stable sort breaks ties as argmax does, so the first entry is always the argmax.
        regret, order = (regret.unsqueeze(2) + loss).flatten(1).sort(dim=1, stable=True)
        regret, order = regret[:, :k], order[:, :k]
        chosen = chosen[tree.unsqueeze(1), order // states]
        chosen[tree, :, slot[:, t]] = (order % states).where(real[:, t, None], -1)
    return chosen.where(regret.unsqueeze(2) < torch.inf, -1)


def _descend(edge: Tensor, above: Tensor, message: Tensor, belief: Tensor) -> Tensor:
    return (edge + _without(above, message).unsqueeze(2)).amax(1) + belief


def _without(total: Tensor, part: Tensor) -> Tensor:
    """`total - part`, where -inf minus -inf is -inf: a forbidden state stays forbidden."""
    return total - part.clamp(min=torch.finfo(part.dtype).min)
