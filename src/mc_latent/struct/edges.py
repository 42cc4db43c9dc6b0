"""Reading the edge potentials one level at a time, without expanding those that are shared."""

import sys
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from math import e, log2

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mc_latent.struct.plan import Level, Plan

# Matrix entries worked on at once: a CPU wants them to stay in cache, a GPU wants few launches.
CPU_BLOCK = 1 << 18
DEVICE_BLOCK = 1 << 25
# Up to this fraction of a block, a level is read in one go into fresh memory.
_SMALL = 1 / 8

Step = Callable[..., Tensor]


def exp(scores: Tensor, out: Tensor | None = None) -> Tensor:
    """By way of exp2, which torch computes up to four times as fast on CPUs."""
    return torch.mul(scores, log2(e), out=out).exp2_()


@dataclass(slots=True)
class Block:
    """The matrices of some nodes, `[nodes or 1, K, K]`. Good for one call of one method."""

    matrices: Tensor
    scratch: Tensor | None = None  # fresh memory for every block would cost more than the sums

    def plus(self, scores: Tensor) -> Tensor:
        return torch.add(self.matrices, scores, out=self.scratch)

    def exp(self) -> Tensor:
        return exp(self.matrices, self.scratch if len(self.matrices) > 1 else None)


class Edges:
    """The caller's edge potentials as a stack `[matrices, K, K]`, and each node's place in it."""

    def __init__(self, edge: Tensor, plan: Plan) -> None:
        states = edge.shape[-1]
        self.matrices = edge.contiguous().view(-1, states, states)
        count, users = self.matrices.shape[0], plan.edge_rows.shape[0]
        self._single = count == 1
        self._block = max(1, (CPU_BLOCK if edge.is_cpu else DEVICE_BLOCK) // states**2)
        self._too_many_to_save = users > max(count, self._block)
        self._plan = plan
        self._by_level: tuple[Tensor, ...] = ()
        self._scratch: Tensor | None = None

    def map(self, step: Step, level: Level, *vectors: Tensor) -> Tensor:
        """`step(block, *vectors)` over a level's nodes, where each vector has a row per node."""
        if torch.is_grad_enabled():
            return self._map_with_graph(step, level, vectors)
        if level.size <= _SMALL * self._block:
            return step(Block(self._read(level.edge_rows, level.edge_slice)), *vectors)
        if self._scratch is None:
            rows = min(self._block, max(self._plan.sizes[1:]))
            # Made under inference_mode, it could not be written to outside it.
            with torch.inference_mode(False):
                self._scratch = self.matrices.new_empty((rows, *self.matrices.shape[1:]))
        if level.size <= self._block:
            out = self._scratch[: level.size]
            return step(Block(self._read(level.edge_rows, level.edge_slice, out), out), *vectors)
        results = []
        for start in range(0, level.size, self._block):
            part = slice(start, start + self._block)
            rows_of_part = level.edge_rows[part]
            out = self._scratch[: len(rows_of_part)]
            block = Block(self._read(rows_of_part, None, out), out)
            results.append(step(block, *(vector[part] for vector in vectors)))
        return torch.cat(results)

    def for_products(self) -> "Edges":
        """For steps that only multiply: with a single matrix, they need no blocks at all."""
        if not self._single:
            return self
        whole = copy(self)
        whole._block, whole._too_many_to_save = sys.maxsize, False
        return whole

    def rows(self, level: Level, head_states: Tensor) -> Tensor:
        """`edge[n, head_states[..., n], :]` for the nodes of a level."""
        states = self.matrices.shape[-1]
        index = head_states.add(level.edge_rows, alpha=states)
        return torch.embedding(self.matrices.view(-1, states), index)

    def _read(self, rows: Tensor, view: slice | None = None, out: Tensor | None = None) -> Tensor:
        if self._single:
            return self.matrices
        return self.matrices[view] if view else torch.index_select(self.matrices, 0, rows, out=out)

    def _map_with_graph(self, step: Step, level: Level, vectors: tuple[Tensor, ...]) -> Tensor:
        if self._too_many_to_save:
            # Autograd would keep a copy of a shared matrix per node, so backward remakes them.
            def read_and_step(rows: Tensor, *parts: Tensor) -> Tensor:
                return step(Block(self._read(rows)), *parts)

            parts = zip(*(x.split(self._block) for x in (level.edge_rows, *vectors)), strict=True)
            return torch.cat([checkpoint(read_and_step, *x, use_reentrant=False) for x in parts])
        if self._single:
            return step(Block(self.matrices), *vectors)
        if not self._by_level:
            # One gather serves all levels, since the backward pass of each fills a whole gradient.
            self._by_level = self._read(self._plan.edge_rows).split(self._plan.sizes[1:])
        return step(Block(self._by_level[level.depth - 1]), *vectors)
