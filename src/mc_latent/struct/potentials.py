"""The caller's scores and states: their checks and their precision."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.struct import eager, operator
from mc_latent.struct.layout import batch_shape_of, lay_out
from mc_latent.struct.schedule import DEPTHS, INTEGERS, Schedule, describe
from mc_latent.struct.scoring import score
from mc_latent.struct.tracing import is_traced, is_transformed

_WORKING = (torch.float32, torch.float64)


class Potentials:
    """Scores matched to a schedule. Inference works on them in float32 at least."""

    def __init__(self, node: Tensor, edge: Tensor | None, schedule: Schedule) -> None:
        if not isinstance(node, Tensor) or not (edge is None or isinstance(edge, Tensor)):
            raise InputError(
                f"node, edge: expected tensors, got {describe(node)}, {describe(edge)}"
            )
        self.node, self.edge, self.schedule = node, edge, schedule
        dtype, edge_shape = node.dtype, None
        self._as_given = dtype in _WORKING
        if edge is not None:
            if node.device != edge.device:
                raise InputError(f"node is on {node.device} but edge is on {edge.device}")
            edge_shape = edge.shape
            if edge.dtype != dtype:
                dtype, self._as_given = torch.promote_types(dtype, edge.dtype), False
        self.working_dtype = self.result_dtype = dtype
        if dtype not in _WORKING:
            if dtype.is_complex:
                raise InputError(f"node, edge: expected real scores, got {dtype}")
            self.working_dtype = torch.float32
            if not dtype.is_floating_point or _autocast(node.device.type):
                self.result_dtype = torch.float32
        if is_traced(node, edge):
            self.batch_shape = batch_shape_of(schedule.table.shape, node.shape, edge_shape)
        else:
            self.batch_shape = lay_out(schedule.table.shape, node.shape, edge_shape).batch_shape

    def infer(self, name: str, *extra: Tensor | None) -> Tensor:
        """A quantity in the working precision, through the operator only if it has to be."""
        node, edge = self.working()
        traced = is_traced(node, edge)
        return (operator if traced else eager).infer(name, self.schedule, node, edge, *extra)

    def working(self) -> tuple[Tensor, Tensor | None]:
        """Converted for each use, since gradients may have been switched on in between."""
        node, edge = self.node, self.edge
        if edge is not None and not edge.is_contiguous() and _can_unexpand(edge):
            node = node.expand(*self.batch_shape, -1, -1)
            edge = edge[tuple(slice(None if stride else 1) for stride in edge.stride()[:-2])]
        if self._as_given:
            return node, edge
        return node.to(self.working_dtype), None if edge is None else edge.to(self.working_dtype)

    def score(self, states: Tensor) -> Tensor:
        """Of assignments `[*samples, ..., N]`, in the working precision."""
        return score(self.schedule, *self.working(), states)

    def linked(self) -> "Potentials":
        """With a matrix of zeros if there are no edge scores."""
        if self.edge is not None:
            return self
        states = self.node.shape[-1]
        return Potentials(self.node, self.node.new_zeros(states, states), self.schedule)

    def expanded(self, batch_shape: torch.Size) -> tuple[Tensor, Tensor | None, Schedule]:
        """The inputs for a larger batch shape."""
        pairs = zip(batch_shape[::-1], self.batch_shape[::-1], strict=False)
        if len(batch_shape) < len(self.batch_shape) or any(
            old not in (1, new) for new, old in pairs
        ):
            raise InputError(f"cannot expand {list(self.batch_shape)} to {list(batch_shape)}")
        return self.node.expand(*batch_shape, -1, -1), self.edge, self.schedule

    def result(self, values: Tensor) -> Tensor:
        """Values in the dtype of the inputs, or float32 under autocast as with torch's losses."""
        return values if values.dtype == self.result_dtype else values.to(self.result_dtype)

    def refuse_nan(self) -> None:
        """Name the first real node whose scores hold NaN or +inf. Waits for the device."""
        depths = self.schedule.on(self.node.device)[..., DEPTHS, :]
        for name, scores, dims, used in (
            ("node", self.node, (-1,), depths >= 0),
            ("edge", self.edge, (-2, -1), depths > 0),
        ):
            if scores is not None and _is_readable(scores):
                wrong = used & ~(scores.detach() < torch.inf).all(dims)
                if wrong.any():
                    raise InputError(f"{name}: NaN or +inf at {wrong.nonzero()[0].tolist()}")

    def read_states(self, states: Any, check_range: bool) -> Tensor:
        """Assignments `[*samples, ..., N]` as int64 beside the scores."""
        size, count = self.node.shape[-2:]
        if not self._fits(states):
            raise InputError(
                f"states: expected integers that broadcast with {[*self.batch_shape, size]}, "
                f"got {describe(states)}"
            )
        states = states.long()
        if check_range and states.numel() and _is_readable(states):
            given = states.numpy(force=True)
            if given.min() < -1 or given.max() >= count:  # which is fine at padding
                given = np.where(self.schedule.on_host()[..., DEPTHS, :] >= 0, given, 0)
                if len(wrong := given[(given < -1) | (given >= count)]):
                    raise InputError(f"states: expected 0..{count - 1}, got {wrong[0]}")
        return states.to(self.node.device, non_blocking=states.is_cpu)

    def _fits(self, states: Any) -> bool:
        if not isinstance(states, Tensor) or states.dtype not in INTEGERS:
            return False
        pairs = zip(states.shape[:-1][::-1], self.batch_shape[::-1], strict=False)
        broadcasts = all(given == own or given == 1 or own == 1 for given, own in pairs)
        return broadcasts and states.shape[-1:] == self.node.shape[-2:-1]


def _is_readable(tensor: Tensor) -> bool:
    """Whether Python can branch on its values."""
    return not (is_traced(tensor) or tensor.is_meta)


def _autocast(kind: str) -> bool:
    return torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)


def _can_unexpand(edge: Tensor) -> bool:
    """Whether `expand` made it, and no copy is owed its own gradient."""
    owed = edge.requires_grad and torch.is_grad_enabled()
    return not (owed or is_transformed()) and 0 in edge.stride()[:-2]
