"""The caller's node and edge scores: their checks, their precision, and scoring by look-up."""

from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.struct.edges import Edges
from mc_latent.struct.plan import is_readable
from mc_latent.struct.schedule import INTEGERS, Schedule, describe


class Potentials:
    """Scores matched to a schedule. Inference works on them in float32 at least."""

    def __init__(self, node: Tensor, edge: Tensor, schedule: Schedule) -> None:
        if not isinstance(node, Tensor) or not isinstance(edge, Tensor):
            raise InputError(
                f"node, edge: expected tensors, got {describe(node)}, {describe(edge)}"
            )
        if node.device != edge.device:
            raise InputError(f"node is on {node.device} but edge is on {edge.device}")
        dtype = torch.promote_types(node.dtype, edge.dtype)
        if dtype.is_complex:
            raise InputError(f"node, edge: expected real scores, got {node.dtype}, {edge.dtype}")
        self._working_dtype = torch.promote_types(dtype, torch.float32)
        self._result_dtype = dtype
        self._device_type = node.device.type
        if dtype != self._working_dtype and (not dtype.is_floating_point or self._autocast()):
            self._result_dtype = self._working_dtype
        self._node, self._schedule = node, schedule
        self.plan = schedule.plan(node, edge)
        self._edge = _unexpanded(edge)
        if self._edge is not edge:
            self._node = node = node.expand(*self.plan.batch_shape, -1, -1)
            self.plan = schedule.plan(node, self._edge)

    def tracked(self) -> bool:
        """Whether results need a gradient."""
        return torch.is_grad_enabled() and (self._node.requires_grad or self._edge.requires_grad)

    def working_mode(self) -> AbstractContextManager:
        """No autocast, which would round the matrix products, and no graph unless one is needed."""
        untracked = torch.is_grad_enabled() and not self.tracked()
        if not self._autocast():
            return torch.no_grad() if untracked else nullcontext()
        modes = ExitStack()
        modes.enter_context(torch.autocast(self._device_type, enabled=False))
        modes.enter_context(torch.set_grad_enabled(self.tracked()))
        return modes

    def result(self, values: Tensor) -> Tensor:
        """Values in the dtype of the inputs, or float32 under autocast as with torch's losses."""
        return values.to(self._result_dtype)

    def sorted(self, dtype: torch.dtype | None = None) -> tuple[Tensor, Edges]:
        """The real nodes' scores in the plan's order, and their edges. Padding is never read."""
        rows = self._node.flatten(0, -2).index_select(0, self.plan.node_rows)
        dtype = dtype or self._working_dtype
        return rows.to(dtype), Edges(self._edge.to(dtype), self.plan)

    def score(self, states: Tensor, check: bool = True) -> Tensor:
        """The total score of each assignment `[*samples, ..., N]`."""
        plan, count = self.plan, self._node.shape[-1]
        shape = self._shape_with_samples(states)
        samples = shape[: len(shape) - plan.positions.ndim]
        if (trees := shape[len(samples) :]) != plan.positions.shape:
            wider = Potentials(self._node.expand(*trees, count), self._edge, self._schedule)
            return wider.score(states, check)
        columns = states.long().expand(shape).reshape(samples.numel(), plan.positions.numel()).T
        own = columns.index_select(0, plan.slots)
        if check and is_readable(own) and (wrong := (own < -1) | (own >= count)).any():
            raise InputError(f"states: expected 0..{count - 1}, got {own[wrong][0].item()}")
        absent, own = own < 0, own.clamp(min=0)
        heads = columns.index_select(0, plan.head_slots).clamp(min=0)
        roots = plan.sizes[0]
        nodes = self._look_up(self._node, plan.node_rows[:, None] * count + own)
        edge_rows = plan.edge_rows[:, None] * count + heads
        edges = self._look_up(self._edge, edge_rows * count + own[roots:])
        terms = torch.cat([nodes[:roots], nodes[roots:] + edges]).masked_fill(absent, -torch.inf)
        return plan.sum_by_tree(terms).T.reshape(shape[:-1])

    def _look_up(self, scores: Tensor, index: Tensor) -> Tensor:
        # Widened first: gradients of a shared entry add up, and bfloat16 stops counting at 256.
        return scores.to(self._working_dtype).flatten().gather(0, index.flatten()).view_as(index)

    def _shape_with_samples(self, states: Tensor) -> torch.Size:
        own = self.plan.positions.shape
        with suppress(ValueError):
            if isinstance(states, Tensor) and states.dtype in INTEGERS:
                shape = torch.Size(np.broadcast_shapes(states.shape, own))
                if states.shape[-1:] == own[-1:]:
                    return shape
        raise InputError(
            f"states: expected integers that broadcast with {list(own)}, got {describe(states)}"
        )

    def _autocast(self) -> bool:
        kind = self._device_type
        return torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)


def _unexpanded(edge: Tensor) -> Tensor:
    """Undo `expand` on batch and node dimensions, unless each copy is owed its own gradient."""
    strides = edge.stride()[:-2]
    if 0 not in strides or (edge.requires_grad and torch.is_grad_enabled()):
        return edge
    return edge[tuple(slice(None if stride else 1) for stride in strides)]
