"""Inference on real tensors: by the device's kernel where it has one, else by the recurrence."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from mc_latent.struct import fused
from mc_latent.struct.general.quantities import QUANTITIES
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.tracing import is_traced

DISCRETE = frozenset({"argmax", "sample", "topk"})
_FUSED = fused.IN_MAX | fused.IN_LOG


def infer(name: str, schedule: Schedule, node: Tensor, edge: Tensor | None, *extra: Any) -> Tensor:
    """A quantity of float32 or float64 potentials. `extra` is as in `QUANTITIES`."""
    kernel = fused.kernel_for(node, edge) if name in _FUSED else None
    if kernel is None:
        with torch.set_grad_enabled(torch.is_grad_enabled() and name not in DISCRETE):
            return QUANTITIES[name](schedule, node, edge, *extra)
    tracked = node.requires_grad or (edge is not None and edge.requires_grad)
    if tracked and torch.is_grad_enabled() and name not in DISCRETE:
        return _Fused.apply(node, edge, (kernel, name, schedule, extra))
    return fused.value(kernel, name, schedule, node, edge, *extra)[0]


def pull_back(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], weights: Sequence[Tensor], again: bool
) -> list[Tensor]:
    """`autograd.grad`, with zeros where nothing depends on an input. `again` keeps the graph."""
    pairs = [pair for pair in zip(outputs, weights, strict=True) if pair[0].requires_grad]
    if not pairs:
        return [torch.zeros_like(tensor) for tensor in inputs]
    outputs, weights = zip(*pairs, strict=True)
    options = {"create_graph": again, "materialize_grads": True}
    return list(torch.autograd.grad(outputs, inputs, weights, **options))


class _Fused(torch.autograd.Function):
    """One autograd node for a whole pass. What the kernel cannot differentiate is done again."""

    @staticmethod
    def forward(
        ctx: Any, node: Tensor, edge: Tensor | None, job: tuple[ModuleType, str, Schedule, tuple]
    ) -> Tensor:
        kernel, name, schedule, extra = job
        ctx.job = job
        value, charts = fused.value(kernel, name, schedule, node, edge, *extra, keep=True)
        ctx.save_for_backward(charts, node, edge, *extra)
        return value

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        kernel, name, schedule, _ = ctx.job
        charts, node, edge, *extra = ctx.saved_tensors
        wanted, again = ctx.needs_input_grad, torch.is_grad_enabled()
        if name in fused.WITH_GRADIENT and not again and _has_memory(weights):
            inputs = charts, schedule, node, edge, *extra
            return *fused.gradients(kernel, name, weights, wanted[1], *inputs), None
        with torch.enable_grad():
            # Views, or the gradient of one would also flow through the other if it came from it.
            node, edge = node.view_as(node), None if edge is None else edge.view_as(edge)
            value = QUANTITIES[name](schedule, node, edge, *extra)
        sources: list[Any] = [
            tensor for tensor, want in zip((node, edge), wanted, strict=False) if want
        ]
        found = iter(pull_back([value], sources, [weights], again))
        return tuple(next(found) if want else None for want in wanted)


def _has_memory(weights: Tensor) -> bool:
    """Not so with `is_grads_batched`, or for the zeros that some derivatives leave unallocated."""
    return not is_traced(weights) and torch._C._has_storage(weights) and weights.data_ptr() != 0
