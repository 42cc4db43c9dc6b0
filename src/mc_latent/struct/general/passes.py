"""The recurrence in tensor operations, in any semiring, and the two walks back down the tree.

    belief[n][k]  = node[n][k] ⊗ the messages of n's children at k
    message[n][p] = ⊕_k edge[n][p][k] ⊗ belief[n][k]

Every tensor here has one row per node, and a list has one tensor per depth.
"""

import ctypes
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mc_latent.struct.general.forest import Forest, Level

# Matrix entries worked on at once: a CPU wants them to stay in cache, a GPU wants few launches.
CPU_BLOCK = 1 << 18
DEVICE_BLOCK = 1 << 25

# Before glibc 2.38, a freed block is slightly too small for the next aligned one, so memory would
# grow with every level. The holes are handed back to the system after this many entries.
_TRIM_AFTER = 1 << 22
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


class Edges:
    """Edge potentials `[matrices, K, K]`, read level by level so that shared ones stay shared."""

    def __init__(self, edge: Tensor, forest: Forest) -> None:
        states = edge.shape[-1]
        self.matrices = edge.reshape(-1, states, states)
        self.rows = forest.rows(edge.shape[:-2])[forest.sizes[0] :]
        self.block = max(1, (CPU_BLOCK if edge.is_cpu else DEVICE_BLOCK) // states**2)
        self.too_many_to_save = len(self.rows) > max(len(self.matrices), self.block)
        self._untrimmed = 0
        self._sizes = forest.sizes[1:]
        self._level_rows = self.rows.split_with_sizes(self._sizes)

    def rows_of(self, level: Level) -> Tensor:
        return self._level_rows[level.depth - 1]

    def read(self, rows: Tensor) -> Tensor:
        """`[rows or 1, K, K]`."""
        self._untrimmed += len(rows) * self.matrices.shape[-1] ** 2
        if self._untrimmed > _TRIM_AFTER and _malloc_trim and self.matrices.is_cpu:
            self._untrimmed = 0
            _malloc_trim(0)
        return self.matrices if len(self.matrices) == 1 else self.matrices.index_select(0, rows)

    def rows_at(self, level: Level, head_states: Tensor) -> Tensor:
        """`edge[n, head_states[..., n], :]` for the nodes of a level."""
        states = self.matrices.shape[-1]
        index = head_states.add(self.rows_of(level), alpha=states)
        return torch.embedding(self.matrices.reshape(-1, states), index)

    @cached_property
    def by_level(self) -> Sequence[Tensor]:
        """One gather serves all levels, since the backward pass of each fills a whole gradient."""
        if len(self.matrices) == 1:
            return [self.matrices] * len(self._sizes)
        return self.read(self.rows).split_with_sizes(self._sizes)


def map_level(step: Callable, level: Level, edges: list[Edges], *vectors: Tensor) -> Tensor:
    """`step(*matrices, *vectors)` over a level's nodes, where each vector has a row per node."""
    inputs = *(each.matrices for each in edges), *vectors
    tracked = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs)
    if tracked and not any(each.too_many_to_save for each in edges):
        return step(*(each.by_level[level.depth - 1] for each in edges), *vectors)

    def read_and_step(*parts: Tensor) -> Tensor:
        matrices = (each.read(rows) for each, rows in zip(edges, parts, strict=False))
        return step(*matrices, *parts[len(edges) :])

    columns = *(each.rows_of(level) for each in edges), *vectors
    blocks = zip(*(column.split(edges[0].block) for column in columns), strict=True)
    if tracked:
        # Autograd would keep a copy of a shared matrix per node, so backward remakes them.
        options: dict[str, Any] = {"use_reentrant": False, "preserve_rng_state": False}
        return torch.cat([checkpoint(read_and_step, *block, **options) for block in blocks])
    return torch.cat([read_and_step(*block) for block in blocks])


class Chart(NamedTuple):
    """The result of the upward pass."""

    forest: Forest
    edges: Edges
    beliefs: list[Tensor]  # depths 0, 1, ...
    messages: list[Tensor]  # depths 1, 2, ...


def upward(
    send: Callable,
    node: Tensor,
    edges: Edges,
    forest: Forest,
    absorb: Callable = Level.add_to_heads,
) -> Chart:
    """Pass messages from the leaves to the roots (Algorithm 1 of Li, Wu and Lan, 2018).

    `send(edge, belief)` is a message, and `absorb(level, above, messages)` multiplies them in.
    """
    beliefs = list(node.split_with_sizes(forest.sizes))
    messages = []
    for level in reversed(forest.levels):
        message = map_level(send, level, [edges], beliefs[level.depth])
        beliefs[level.depth - 1] = absorb(level, beliefs[level.depth - 1], message)
        messages.append(message)
    return Chart(forest, edges, beliefs, messages[::-1])


def downward(step: Callable, roots: Tensor, chart: Chart) -> list[Tensor]:
    """Spread the roots' marginals down, by `step(edge, head's marginal, message, belief)`."""
    marginals = [roots]
    for level, message in zip(chart.forest.levels, chart.messages, strict=True):
        above = level.from_heads(marginals[-1])
        belief = chart.beliefs[level.depth]
        marginals.append(map_level(step, level, [chart.edges], above, message, belief))
    return marginals


def backtrack(choose: Callable[[Tensor, int], Tensor], chart: Chart) -> list[Tensor]:
    """Fix each node's state given its head's; `choose(scores [..., nodes, K], depth)` picks it.

    One row of each matrix is read again, which costs less than recording back-pointers for all.
    """
    states = [choose(chart.beliefs[0], 0)]
    for level in chart.forest.levels:
        rows = chart.edges.rows_at(level, level.from_heads(states[-1], dim=-1))
        states.append(choose(rows + chart.beliefs[level.depth], level.depth))
    return states
