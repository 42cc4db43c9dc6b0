"""Inference on real tensors: by the device's kernel where it can, else by the tensor recurrence.

A backend is a module with `PASSES`, `room`, `room_for_charts`, and a `launch` that
returns False to leave the job to the recurrence.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib import import_module
from operator import itemgetter
from types import ModuleType
from typing import Any, NamedTuple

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
_EXTRA_INPUTS = {
    "log_prob": ("labels",),
    "sample": ("draws",),
    "divergence": ("other_node", "other_edge"),
}
_OUTPUTS = {
    **dict.fromkeys(["argmax", "sample"], "states"),
    **dict.fromkeys(["max_marginals", "marginals"], "nodes"),
    "edge_marginals": "edges",
}


class _Plan(NamedTuple):
    """All that follows from a quantity's name and its inputs' shapes."""

    batching: Batching
    shape: tuple[int, ...]
    dtype: torch.dtype
    for_value: Callable[[tuple], tuple]
    """`Operands` from the inputs, then the value, the charts and None."""
    for_gradient: Callable[[tuple], tuple]
    """From the inputs, the weights, room for three kinds of gradient, the charts and None."""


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
    inputs, by, backend = (node, edge, *extra), _VALUE_BY.get(name), backend_for(node, edge)
    forms, dense, tracked = _read(inputs)
    if backend and by in backend.PASSES and (plan := _plan(name, schedule.table.shape, forms)):
        tracked &= differentiable
        shape = plan.shape[:-1] if squeeze else plan.shape
        charts = backend.room_for_charts(plan.batching, node) if tracked and by != "max" else None
        value = backend.room(shape, plan.dtype, node, name == "edge_marginals")
        operands = Operands._make(plan.for_value((*dense, value, charts, None)))
        if name == "edge_marginals":  # The kernel makes them from the nodes' marginals.
            operands = operands._replace(nodes=backend.room(shape[:-1], plan.dtype, node))
        if backend.launch(by, plan.batching, schedule, operands):
            job = name, schedule, forms, value, charts
            return _Fused.apply(job, *inputs) if tracked else value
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
    earlier_forms: tuple | None = None,
) -> list[Tensor | None] | None:
    """For each input, or None if no kernel gives them. `charts` spares the upward pass."""
    (node, edge, *extra), (forms, dense, _) = inputs, _read(inputs)
    if forms != (earlier_forms or forms) or weights.dtype != node.dtype:
        raise InputError(CHANGED)
    by, backend = _GRADIENT_BY.get(name), backend_for(node, edge)
    if not (
        backend and by in backend.PASSES and (plan := _plan(name, schedule.table.shape, forms))
    ):
        return None
    nodes = backend.room(plan.batching.nodes_shape, plan.dtype, node)
    edges = shared = None
    if wanted[1]:
        if edge.numel() == nodes.numel() * plan.batching.sizes[1]:
            edges = backend.room(edge.shape, plan.dtype, node, zeroed=True)
        else:  # a sum over any number of nodes, which float32 would round away
            shared = node.new_zeros(edge.shape, dtype=torch.float64)
    given = *dense, weights.contiguous(), nodes, edges, shared, charts, None
    if not backend.launch(by, plan.batching, schedule, Operands._make(plan.for_gradient(given))):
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


def _read(inputs: Sequence[Tensor | None]) -> tuple[tuple, list[Any], bool]:
    """Each one's dtype, shape and device; each one made contiguous; and whether any is tracked."""
    forms: list[Any] = []
    dense, tracked = [], False
    for each in inputs:
        forms.append(each if each is None else (each.dtype, each.shape, each.is_cpu or each.device))
        dense.append(each if each is None else each.contiguous())
        tracked = tracked or (each is not None and each.requires_grad)
    return tuple(forms), dense, tracked


@lru_cache(maxsize=1 << 14)
def _plan(name: str, table: torch.Size, forms: tuple) -> _Plan | None:
    """None if no kernel takes these inputs. Cached, as it takes longer than a small inference."""
    slots = "node", "edge", *_EXTRA_INPUTS.get(name, ())
    given = {slot: form for slot, form in zip(slots, forms, strict=True) if form}
    dtypes = {form[0] for slot, form in given.items() if slot != "labels"}
    if dtypes != {torch.float32} and dtypes != {torch.float64}:
        raise InputError(CHANGED)
    shapes = {slot: form[1] for slot, form in given.items()}
    if shapes.get("other_edge", shapes.get("edge")) != shapes.get("edge"):
        return None
    per_sample = shapes.get("labels", shapes.get("draws"))
    batching = batching_of(table, shapes["node"], shapes.get("edge"), per_sample)
    size, states, _, samples = batching.sizes
    if 0 in batching.nodes_shape or not samples:  # An empty tensor would pass for an absent one.
        return None
    output = _OUTPUTS.get(name, "totals")
    event = {"states": (size,), "nodes": (size, states), "edges": (size, states, states)}
    shape = *batching.batch_shape, *[samples] * bool(per_sample), *event.get(output, ())

    def picking(*others: str) -> Callable[[tuple], tuple]:
        order = [*slots, *others, "charts"]
        return itemgetter(*(order.index(x) if x in order else -1 for x in Operands._fields))

    weights = "direction" if name == "marginals" else "weights"
    dtype = torch.int64 if name in DISCRETE else dtypes.pop()
    for_gradient = picking(weights, "nodes", "edges", "shared_edges")
    return _Plan(batching, shape, dtype, picking(output), for_gradient)


class _Fused(torch.autograd.Function):
    """One autograd node for a whole pass. What the kernel cannot differentiate is done again."""

    @staticmethod
    def forward(ctx: Any, job: tuple, *inputs: Tensor) -> Tensor:
        *ctx.job, value, charts = job
        ctx.save_for_backward(charts, *inputs)
        return value

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        """Autograd checks versions, but only `forms` shows that `Module.to` replaced some data."""
        (name, schedule, forms), (charts, *inputs) = ctx.job, ctx.saved_tensors
        wanted, again = ctx.needs_input_grad[1:], torch.is_grad_enabled()
        plain = not again and has_memory(weights)
        if plain and (found := gradients(name, schedule, inputs, weights, wanted, charts, forms)):
            return None, *found
        if _read(inputs)[0] != forms:
            raise InputError(CHANGED)
        with torch.enable_grad():
            # Views, or the gradient of one would also flow through another that came from it.
            inputs = [x if x is None else x.view_as(x) for x in inputs]
            value = QUANTITIES[name](schedule, *inputs).view(weights.shape)
        sources = [tensor for tensor, want in zip(inputs, wanted, strict=True) if want]
        pulled = iter(pull_back([value], sources, [weights], again))
        return None, *(next(pulled) if want else None for want in wanted)
