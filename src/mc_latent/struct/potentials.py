"""The caller's scores and states: their checks and their precision."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.struct import eager, operator
from mc_latent.struct.internals import is_traced, is_transformed, stamp
from mc_latent.struct.schedule import DEPTHS, HEADS, INTEGERS, Schedule, describe
from mc_latent.struct.shapes import IGNORED, batch_shape_of, batching_of, common_shape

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
            self.working_dtype, kind = torch.float32, node.device.type
            autocast = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
            if autocast or not dtype.is_floating_point:
                self.result_dtype = torch.float32
        shapes = schedule.table.shape, node.shape, edge_shape
        if is_traced(node, edge):
            self.batch_shape, self._stamps = batch_shape_of(*shapes), None
        else:
            self.batch_shape = batching_of(*shapes, None).batch_shape
            self._stamps = stamp(node), stamp(edge)

    def __reduce__(self) -> tuple:
        """Copies of the scores need stamps of their own."""
        return Potentials, (*self.unchanged(), self.schedule)

    def unchanged(self) -> tuple[Tensor, Tensor | None]:
        """The scores as given. They are not copied, which could take longer than inference."""
        watched = self._stamps and not torch.compiler.is_compiling()
        if watched and self._stamps != (stamp(self.node), stamp(self.edge)):
            raise InputError(eager.CHANGED)
        return self.node, self.edge

    def working(self) -> tuple[Tensor, Tensor | None]:
        """Converted for each use, since gradients may have been switched on in between."""
        node, edge = self.unchanged()
        if edge is not None and not edge.is_contiguous() and _can_unexpand(edge):
            node = node.expand(*self.batch_shape, -1, -1)
            edge = edge[tuple(slice(None if stride else 1) for stride in edge.stride()[:-2])]
        if self._as_given:
            return node, edge
        return node.to(self.working_dtype), None if edge is None else edge.to(self.working_dtype)

    def infer(self, name: str, *extra: Tensor | None, squeeze: bool = False) -> Tensor:
        """A quantity in the working precision, through the operator only if it has to be."""
        node, edge = self.working()
        if not (is_traced(node, edge) or (extra and is_traced(extra[0], extra[-1]))):
            return eager.infer(name, self.schedule, node, edge, *extra, squeeze=squeeze)
        value = operator.infer(name, self.schedule, node, edge, *extra)
        return value.squeeze(-1) if squeeze else value

    def linked(self) -> "Potentials":
        """With a matrix of zeros if there are no edge scores."""
        if self.edge is not None:
            return self
        node, _ = self.unchanged()
        return Potentials(node, node.new_zeros(node.shape[-1:] * 2), self.schedule)

    def result(self, values: Tensor) -> Tensor:
        """Values in the dtype of the inputs, or float32 under autocast as with torch's losses."""
        return values if values.dtype == self.result_dtype else values.to(self.result_dtype)

    def divergence(self, other: "Potentials") -> Tensor:
        """KL(self ‖ other), `[...]`."""
        shapes = [[*each.batch_shape, *each.node.shape[-2:]] for each in (self, other)]
        if shapes[0][-2:] != shapes[1][-2:] or (shape := common_shape(*shapes)) is None:
            raise InputError(f"kl: the shapes [..., N, K] {shapes[0]} and {shapes[1]} do not match")
        if (device := self.node.device) != other.node.device:
            raise InputError(f"kl: one model is on {device} and the other on {other.node.device}")
        traced = is_traced(self.node, self.edge)
        if self.schedule is not other.schedule and not traced:
            differ = (self.schedule.on_host() != other.schedule.on_host())[..., HEADS:, :].any(-2)
            if differ.any():
                place = np.argwhere(differ)[0].tolist()
                raise InputError(
                    f"kl: expected the same heads and mask, but they differ at {place}"
                )
        dtype = torch.promote_types(self.working_dtype, other.working_dtype)
        inputs: list[Any] = []
        for each in (self, other):
            unlinked = self.edge is None and other.edge is None
            node, edge = (each if unlinked else each.linked()).working()
            inputs += [node.to(dtype).expand(shape), edge if edge is None else edge.to(dtype)]
        value = Potentials(inputs[0], inputs[1], self.schedule).infer("divergence", *inputs[2:])
        if traced:  # trees that cannot be read cannot be refused
            same = self.schedule.on(device) == other.schedule.on(device)
            value = value.where(same.flatten(-2).all(-1), torch.nan)
        return value.to(torch.promote_types(self.result_dtype, other.result_dtype))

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

    def read_states(self, states: Any, check: bool, whole: bool = False) -> Tensor:
        """Integers `[..., N]`, or unless `whole` also sets `[..., N, K]`, beside the scores."""
        node, _ = self.unchanged()
        sets = isinstance(states, Tensor) and states.dtype == torch.bool and not whole
        event = node.shape[-2:] if sets else node.shape[-2:-1]
        if not (
            (sets or (isinstance(states, Tensor) and states.dtype in INTEGERS))
            and states.shape[-len(event) :] == event
            and common_shape(states.shape[: -len(event)], self.batch_shape) is not None
        ):
            kind, shape = "sets" if sets else "integers", [*self.batch_shape, *event]
            raise InputError(
                f"states: expected {kind} that broadcast with {shape}, got {describe(states)}"
            )
        if not sets:
            states = states.long()
            if check and _is_readable(states):
                self._check_range(states.numpy(force=True), whole)
        if states.device == node.device:
            return states
        return states.to(node.device, non_blocking=states.is_cpu)

    def _check_range(self, states: np.ndarray, whole: bool) -> None:
        count = self.node.shape[-1]
        if not np.count_nonzero(states.view(np.uint64) >= count):  # the usual case, at once
            return
        real = self.schedule.on_host()[..., DEPTHS, :] >= 0
        states = np.where(real, states, -1)
        if len(wrong := states[((states < -1) & (states != IGNORED)) | (states >= count)]):
            raise InputError(
                f"states: expected 0..{count - 1}, got {wrong[0]} (-1 or -100 is unknown)"
            )
        if whole and (unknown := real & (states < 0) & (states != -1).any(-1, keepdims=True)).any():
            raise InputError(
                f"states{np.argwhere(unknown)[0].tolist()} is unknown, but `score` needs them all: "
                "`given(states).max` is the best score that agrees with the known ones"
            )


def _is_readable(tensor: Tensor) -> bool:
    """Whether Python can branch on its values."""
    return not (is_traced(tensor) or tensor.is_meta)


def _can_unexpand(edge: Tensor) -> bool:
    """Whether `expand` made it, and no copy is owed its own gradient."""
    owed = edge.requires_grad and torch.is_grad_enabled()
    return not (owed or is_transformed()) and 0 in edge.stride()[:-2]
