"""Inference on real tensors: by the device's kernel where it can, else by the tensor recurrence.

A backend is a module with `PASSES`, `room_for_edges`, `room_for_charts`, and a `launch` that
returns False to leave the job to the recurrence.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.struct.general.quantities import QUANTITIES
from mc_latent.struct.internals import has_memory
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.shapes import Batching, Operands, batching_of

DISCRETE = frozenset({"argmax", "sample", "topk"})
CHANGED = "the scores were changed in place, or moved, after this TreeCRF was made: make a new one"

# The pass of a kernel that gives each quantity, and the one that gives its gradient.
_VALUE_BY = {
    **dict.fromkeys(["max", "argmax", "max_marginals"], "max"),
    **dict.fromkeys(["log_partition", "log_prob", "marginals", "edge_marginals"], "log"),
    **dict.fromkeys(["entropy", "divergence", "sample"], "expectation"),
}
_GRADIENT_BY = {
    "max": "max",
    **dict.fromkeys(["log_partition", "log_prob"], "log"),
    **dict.fromkeys(["entropy", "divergence", "marginals"], "expectation"),
}
_SLOTS = {
    "log_prob": ("node", "edge", "labels"),
    "sample": ("node", "edge", "draws"),
    "divergence": ("node", "edge", "other_node", "other_edge"),
}


def infer(
    name: str,
    schedule: Schedule,
    node: Tensor,
    edge: Tensor | None,
    *extra: Any,
    squeeze: bool = False,
) -> Tensor:
    """A quantity of float32 or float64 potentials. `extra` is as in `QUANTITIES`.

    `squeeze` drops the last dimension here, where that takes no step of autograd.
    """
    differentiable = torch.is_grad_enabled() and name not in DISCRETE
    inputs = node, edge, *extra
    tracked = differentiable and any(x is not None and x.requires_grad for x in inputs)
    if found := _value(name, schedule, inputs, keep=tracked):
        value = found[0].squeeze_(-1) if squeeze else found[0]
        return _Fused.apply((name, schedule, *found), *inputs) if tracked else value
    with torch.set_grad_enabled(differentiable):
        value = QUANTITIES[name](schedule, *inputs)
    return value.squeeze(-1) if squeeze else value


def gradients(
    name: str,
    schedule: Schedule,
    inputs: Sequence[Any],
    weights: Tensor,
    wanted: Sequence[bool],
    charts: Tensor | None = None,
) -> list[Tensor | None] | None:
    """For each input, or None if no kernel gives them. `charts` spares the upward pass."""
    node, edge, *extra = inputs
    slots = {"direction" if name == "marginals" else "weights": weights.contiguous()}
    if not (job := _prepare(_GRADIENT_BY.get(name), name, schedule, inputs, slots)):
        return None
    backend, batching = job
    nodes = node.new_empty(batching.nodes_shape)
    edges = shared = None
    if wanted[1]:
        if edge.numel() == nodes.numel() * batching.sizes[1]:
            edges = backend.room_for_edges(edge.shape, node)
        else:  # a sum over any number of nodes, which float32 would round away
            shared = node.new_zeros(edge.shape, dtype=torch.float64)
    operands = Operands(**slots, nodes=nodes, edges=edges, shared_edges=shared, charts=charts)
    if not backend.launch(_GRADIENT_BY[name], batching, schedule, operands):
        return None
    if nodes.shape != node.shape:
        nodes = nodes.sum_to_size(node.shape)
    found = [nodes, edges if shared is None else shared.to(node.dtype)]
    if not any(wanted[2:]):
        return found + [None] * len(extra)
    # A divergence's gradient by the second model is its marginals less those of the first.
    ours: Any = gradients("log_partition", schedule, inputs[:2], weights, wanted[2:], charts)
    theirs: Any = gradients("log_partition", schedule, extra, weights, wanted[2:])
    return found + [x if x is None else x.sub_(y) for x, y in zip(theirs, ours, strict=True)]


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


def backend_for(node: Tensor, edge: Tensor | None) -> ModuleType | None:
    """The one that serves these potentials, if there is one."""
    if node.is_cpu:
        return load_backend("cpu")
    backend = load_backend("cuda") if node.is_cuda and not torch.version.hip else None
    return backend if backend and backend.fits(node, edge) else None


@cache
def load_backend(device: str) -> ModuleType | None:
    """On first use, since Numba and Triton are slow to import. Triton comes with torch on Linux."""
    try:
        return import_module(f"mc_latent.struct.{device}.launch")
    except ImportError:
        if device == "cpu":
            raise
        return None


def _value(name: str, schedule: Schedule, inputs: tuple, keep: bool) -> tuple[Tensor, Any] | None:
    """With `keep`, also any charts that would speed up `gradients`."""
    slots: dict[str, Any] = {}
    if not (job := _prepare(_VALUE_BY.get(name), name, schedule, inputs, slots)):
        return None
    (backend, batching), node, by = job, inputs[0], _VALUE_BY[name]
    shape = batching.nodes_shape
    if name in DISCRETE:
        samples = batching.sizes[3:] if name == "sample" else ()
        value = slots["states"] = node.new_empty(
            (*shape[:-2], *samples, shape[-2]), dtype=torch.int64
        )
    elif name.endswith("marginals"):
        value = slots["nodes"] = node.new_empty(shape)
        if name == "edge_marginals":
            value = slots["edges"] = backend.room_for_edges((*shape, shape[-1]), node)
    else:
        samples = batching.sizes[3:] if name == "log_prob" else ()
        value = slots["totals"] = node.new_empty(shape[:-2] + samples)
    charts = backend.room_for_charts(batching, node) if keep and by != "max" else None
    done = backend.launch(by, batching, schedule, Operands(**slots, charts=charts))
    return (value, charts) if done else None


def _prepare(
    by: str | None, name: str, schedule: Schedule, inputs: Sequence[Any], slots: dict[str, Any]
) -> tuple[ModuleType, Batching] | None:
    """The backend for a pass, if one can run it. Adds the inputs to `slots`, for `Operands`."""
    node, edge, *extra = inputs
    backend = backend_for(node, edge)
    if backend is None or by not in backend.PASSES:
        return None
    for slot, tensor in zip(_SLOTS.get(name, ("node", "edge")), inputs, strict=True):
        if tensor is not None:
            slots[slot] = tensor.contiguous()
    dtypes = {tensor.dtype for slot, tensor in slots.items() if slot != "labels"}
    if dtypes != {torch.float32} and dtypes != {torch.float64}:
        raise InputError(CHANGED)
    edge_shape = None if edge is None else edge.shape
    if "other_edge" in slots and extra[1].shape != edge_shape:
        return None
    per_sample = extra[0].shape if len(extra) == 1 else None
    batching = batching_of(schedule.table.shape, node.shape, edge_shape, per_sample)
    # An empty tensor has no address, and would pass for an absent one.
    return None if 0 in batching.nodes_shape or not batching.sizes[3] else (backend, batching)


class _Fused(torch.autograd.Function):
    """One autograd node for a whole pass. What the kernel cannot differentiate is done again."""

    @staticmethod
    def forward(ctx: Any, job: tuple[str, Schedule, Tensor, Any], *inputs: Tensor) -> Tensor:
        name, schedule, value, charts = job
        ctx.job = name, schedule, _forms(inputs)
        ctx.save_for_backward(charts, *inputs)
        return value

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        (name, schedule, forms), (charts, *inputs) = ctx.job, ctx.saved_tensors
        if _forms(inputs) != forms:
            raise InputError(CHANGED)
        wanted, again = ctx.needs_input_grad[1:], torch.is_grad_enabled()
        plain = not again and has_memory(weights)
        if plain and (found := gradients(name, schedule, inputs, weights, wanted, charts)):
            return None, *found
        with torch.enable_grad():
            # Views, or the gradient of one would also flow through another that came from it.
            inputs = [x if x is None else x.view_as(x) for x in inputs]
            value = QUANTITIES[name](schedule, *inputs).view(weights.shape)
        sources = [tensor for tensor, want in zip(inputs, wanted, strict=True) if want]
        pulled = iter(pull_back([value], sources, [weights], again))
        return None, *(next(pulled) if want else None for want in wanted)


def _forms(inputs: Sequence[Tensor | None]) -> list:
    """Autograd checks versions itself, but does not see `Module.to` replace a parameter's data."""
    return [x if x is None else (x.dtype, x.shape, x.device) for x in inputs]
