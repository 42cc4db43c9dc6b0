"""A distribution over the states of a given tree's nodes."""

import torch
from torch import Tensor

from mc_latent.struct.schedule import Schedule


class TreeCRF:
    """Exact inference over the states of a tree's nodes."""

    def __init__(
        self, node: Tensor, edge: Tensor, heads: Tensor | Schedule, mask: Tensor | None = None
    ) -> None:
        schedule = heads if isinstance(heads, Schedule) else Schedule(heads, mask)
        self._plan = schedule.plan(node, edge)
        self._node = node.reshape(-1, node.shape[-1])
        self._edge = edge.reshape(-1, *edge.shape[-2:])

    def _up(self, total):  # type: ignore
        plan = self._plan
        beliefs = list(self._node.index_select(0, plan.node_rows).split_with_sizes(plan.sizes))
        messages = []
        for d in range(len(plan.levels), 0, -1):
            level = plan.levels[d - 1]
            messages.append(total(self._edge[level.edge_rows] + beliefs[d].unsqueeze(1), -1))
            beliefs[d - 1] = beliefs[d - 1].index_add(0, level.parents, messages[-1])
        return beliefs, messages[::-1], plan.sum_by_tree(total(beliefs[0], -1))

    def _down(self, total):  # type: ignore
        plan = self._plan
        beliefs, messages, best = self._up(total)
        rest = best[plan.trees[: plan.sizes[0]]] - total(beliefs[0], -1).clamp(min=-1e30)
        full = [beliefs[0] + rest[:, None]]
        for level, belief, message in zip(plan.levels, beliefs[1:], messages):
            rest = full[-1][level.parents] - message.clamp(min=-1e30)
            full.append(total(self._edge[level.edge_rows] + rest[:, :, None], 1) + belief)
        return plan.unsort(full, -torch.inf)

    @property
    def argmax(self) -> Tensor:
        with torch.no_grad():
            beliefs, _, _ = self._up(torch.amax)
            states = [beliefs[0].argmax(-1)]
            for level, belief in zip(self._plan.levels, beliefs[1:]):
                row = self._edge[level.edge_rows, states[-1][level.parents]]
                states.append((row + belief).argmax(-1))
            return self._plan.unsort(states, -1)

    @property
    def max(self) -> Tensor:
        return self.score(self.argmax)

    @property
    def max_marginals(self) -> Tensor:
        return self._down(torch.amax)

    @property
    def log_partition(self) -> Tensor:
        return self._up(_logsumexp)[2].view(self._plan.batch_shape)

    @property
    def marginals(self) -> Tensor:
        return (self._down(_logsumexp) - self.log_partition[..., None, None]).exp()

    def score(self, states: Tensor) -> Tensor:
        plan = self._plan
        flat = states.flatten()
        own = flat[plan.slots]
        edges = self._edge[plan.edge_rows, flat[plan.head_slots], own[plan.sizes[0] :]]
        values = self._node[plan.node_rows, own] + torch.nn.functional.pad(edges, (plan.sizes[0], 0))
        return plan.sum_by_tree(values).view(plan.batch_shape)


def _logsumexp(scores: Tensor, dim: int) -> Tensor:
    peak = scores.detach().amax(dim, keepdim=True)
    return (scores - peak.clamp(min=-1e30)).exp().sum(dim).clamp(min=0.5).log() + peak.squeeze(dim)
