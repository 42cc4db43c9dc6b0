"""Reading the edge potentials one level at a time, without expanding those that are shared."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mc_latent.struct.plan import Level, Plan

# Matrix entries worked on at once: a CPU wants them to stay in cache, a GPU wants few launches.
CPU_BLOCK = 1 << 18
DEVICE_BLOCK = 1 << 25


class Edges:
    """The caller's edge potentials as a stack `[matrices, K, K]`, and each node's place in it."""

    def __init__(self, edge: Tensor, plan: Plan) -> None:
        states = edge.shape[-1]
        self.matrices = edge.contiguous().view(-1, states, states)
        count = self.matrices.shape[0]
        self._block = max(1, (CPU_BLOCK if edge.is_cpu else DEVICE_BLOCK) // states**2)
        self._single = count == 1
        self._plan = plan
        self._shared = count < (edges := plan.edge_rows.shape[0])
        self._large = edges > self._block
        self._by_level: tuple[Tensor, ...] = ()

    def map(self, step: Callable[..., Tensor], level: Level, *vectors: Tensor) -> Tensor:
        """`step(matrices, *vectors)` over a level's nodes, a block of them at a time.

        Each of `vectors` has a row per node. `step` gets a matrix per node, or one for them all.
        """
        tracked = torch.is_grad_enabled()
        if not tracked and level.size <= self._block:
            return step(self._read(level), *vectors)
        if tracked and self._shared and self._large:
            # Autograd would save a matrix per node; recompute them in the backward pass instead.
            run = partial(checkpoint, self._step_on_rows, step, use_reentrant=False)
            sources = level.edge_rows.split(self._block)
            results = map(run, sources, *(vector.split(self._block) for vector in vectors))
        else:
            blocks = self._blocks(level, tracked)
            results = map(step, blocks, *(vector.split(self._block) for vector in vectors))
        return torch.cat(list(results))

    def rows(self, level: Level, head_states: Tensor) -> Tensor:
        """`edge[n, head_states[..., n], :]` for the nodes of a level."""
        states = self.matrices.shape[-1]
        index = head_states.add(level.edge_rows, alpha=states)
        return torch.embedding(self.matrices.view(-1, states), index)

    def _read(self, level: Level) -> Tensor:
        if self._single:
            return self.matrices
        if level.edge_slice:
            return self.matrices[level.edge_slice]
        return self.matrices.index_select(0, level.edge_rows)

    def _step_on_rows(self, step: Callable[..., Tensor], rows: Tensor, *vectors: Tensor) -> Tensor:
        return step(self._gather(rows), *vectors)

    def _gather(self, rows: Tensor) -> Tensor:
        return self.matrices if self._single else self.matrices.index_select(0, rows)

    def _blocks(self, level: Level, tracked: bool) -> Iterator[Tensor]:
        if tracked and not self._single:
            # One gather for all levels: each gather's backward pass fills a whole gradient.
            if not self._by_level:
                gathered = self._gather(self._plan.edge_rows)
                self._by_level = gathered.split_with_sizes(self._plan.sizes[1:])
            return iter(self._by_level[level.depth - 1].split(self._block))
        if level.edge_slice and not self._single:
            return iter(self._read(level).split(self._block))
        return map(self._gather, level.edge_rows.split(self._block))
