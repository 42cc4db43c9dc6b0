"""Reading the edge potentials one level at a time, without expanding those that are shared."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mc_latent.struct.general.plan import Level, Plan

# Matrix entries worked on at once: a CPU wants them to stay in cache, a GPU wants few launches.
CPU_BLOCK = 1 << 18
DEVICE_BLOCK = 1 << 25

# Before glibc 2.38, a freed block is slightly too small for the next aligned one, so memory would
# grow with every level. The holes are handed back to the system after this many entries.
_TRIM_AFTER = 1 << 22
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None

Step = Callable[..., Tensor]


class Edges:
    """Edge potentials as a stack `[matrices, K, K]`, and the row of each node below the roots."""

    def __init__(self, edge: Tensor, plan: Plan) -> None:
        states = edge.shape[-1]
        self.matrices = edge.reshape(-1, states, states)
        self.rows = plan.rows(edge.shape[:-2])[plan.sizes[0] :]
        self.block = max(1, (CPU_BLOCK if edge.is_cpu else DEVICE_BLOCK) // states**2)
        self.too_many_to_save = len(self.rows) > max(len(self.matrices), self.block)
        self._untrimmed = 0
        self._sizes = plan.sizes[1:]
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


def map_level(step: Step, level: Level, edges: list[Edges], *vectors: Tensor) -> Tensor:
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
