"""Inference as one custom operator, for `torch.compile`, `torch.vmap` and `torch.func`.

The operator takes a list of tensors, all with equally many batch dimensions. Its derivative is the
same operator with the gradients of its results appended to that list. `arities` holds how long the
list was before each such step, so it is empty for the quantity itself.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import torch
from torch import Tensor

from mc_latent.struct import eager
from mc_latent.struct.internals import is_transformed
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.shapes import batch_shape_of

# Dimensions after the batch's, for node, edge, and labels or a second model's node and edge.
_RANKS = 2, 3, 2, 3


def infer(name: str, schedule: Schedule, node: Tensor, edge: Tensor | None, *extra: Any) -> Tensor:
    """As `eager.infer`."""
    given = [node.new_empty(1, 0, 0) if each is None else each for each in (node, edge, *extra)]
    tensors = [schedule.table, *given]
    ranks = [2, *_RANKS[: len(given)]]
    dims = max(tensor.ndim - rank for tensor, rank in zip(tensors, ranks, strict=True))
    table, *tensors = [
        tensor.reshape((1,) * (dims + rank - tensor.ndim) + tensor.shape)
        for tensor, rank in zip(tensors, ranks, strict=True)
    ]
    if name in eager.DISCRETE:
        return _operator(name, [], table, [tensor.detach() for tensor in tensors])[0]
    return _call(name, [], table, tensors)[0]


def _call(name: str, arities: list[int], table: Tensor, tensors: list[Tensor]) -> Sequence[Tensor]:
    if is_transformed():
        return _Transformable.apply(_Quantity(name, arities), table, *tensors)
    return _operator(name, arities, table, tensors)


def _floats(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor.is_floating_point()]


def _potentials(tensors: Sequence[Tensor]) -> list[Any]:
    """An edge tensor with no states stands for None."""
    return [None if place % 2 and not x.shape[-1] else x for place, x in enumerate(tensors)]


@torch.library.custom_op("mc_latent::infer", mutates_args=())
def _operator(name: str, arities: list[int], table: Tensor, tensors: list[Tensor]) -> list[Tensor]:
    schedule = Schedule.of_table(table)
    if len(arities) == 1 and name in ("max", "log_partition", "log_prob"):
        inputs = _potentials(tensors[:-1])
        if found := eager.gradients(
            name, schedule, inputs, tensors[-1], (True, inputs[1] is not None)
        ):
            return [torch.empty_like(tensors[1]) if x is None else x for x in found[:2]]
    # An operator runs below autograd; leaving inference mode brings that back.
    with torch.inference_mode(False), torch.set_grad_enabled(bool(arities)):
        if arities:
            tensors = [x.detach().clone().requires_grad_(x.is_floating_point()) for x in tensors]
        results = _evaluate(name, arities, schedule, tensors, again=False)
        return [x.detach().clone(memory_format=torch.contiguous_format) for x in results]


def _evaluate(
    name: str, arities: list[int], schedule: Schedule, tensors: list[Tensor], again: bool
) -> list[Tensor]:
    if not arities:
        return [eager.infer(name, schedule, *_potentials(tensors))]
    inputs, weights = tensors[: arities[-1]], tensors[arities[-1] :]
    outputs = _evaluate(name, arities[:-1], schedule, inputs, again=True)
    return eager.pull_back(outputs, _floats(inputs), weights, again)


@_operator.register_fake
def _shapes(name: str, arities: list[int], table: Tensor, tensors: list[Tensor]) -> list[Tensor]:
    if arities:
        return [tensor.new_empty(tensor.shape) for tensor in _floats(tensors[: arities[-1]])]
    node, edge, *extra = _potentials(tensors)
    shapes: Any = None if edge is None else edge.shape, *(tensor.shape for tensor in extra[:1])
    size, states = node.shape[-2:]
    samples = extra[0].shape[-2] if extra else 1
    event = {
        "argmax": (size,),
        "max_marginals": (size, states),
        "marginals": (size, states),
        "edge_marginals": (size, states, states),
        "log_prob": (samples,),
        "sample": (samples, size),
        "topk": (samples, size),
    }.get(name, ())
    shape = *batch_shape_of(table.shape, node.shape, *shapes), *event
    return [node.new_empty(shape, dtype=torch.int64 if name in eager.DISCRETE else node.dtype)]


@_operator.register_vmap
def _batched(
    info: Any, dims: tuple, name: str, arities: list[int], table: Tensor, tensors: list[Tensor]
) -> tuple[list[Tensor], list[int]]:
    def batch_first(tensor: Tensor, dim: int | None, copies: int) -> Tensor:
        return tensor.expand(copies, *tensor.shape) if dim is None else tensor.movedim(dim, 0)

    # Edges and trees stay shared, unless each member of the batch is owed its own gradient.
    tensors = [
        batch_first(tensor, dim, 1 if place % 2 and not arities else info.batch_size)
        for place, (tensor, dim) in enumerate(zip(tensors, dims[3], strict=True))
    ]
    results = _operator(name, arities, batch_first(table, dims[2], 1), tensors)
    return results, [0] * len(results)


def _save(ctx: Any, inputs: tuple, output: Any) -> None:
    name, arities, table, tensors = inputs
    ctx.quantity = name, list(arities)
    # A schedule made under inference_mode has a table that cannot be saved.
    ctx.save_for_backward(table.clone(), *tensors)


def _gradients(ctx: Any, weights: Sequence[Tensor]) -> list[Tensor | None]:
    (name, arities), (table, *tensors) = ctx.quantity, ctx.saved_tensors
    found = iter(_call(name, [*arities, len(tensors)], table, [*tensors, *weights]))
    return [next(found) if tensor.is_floating_point() else None for tensor in tensors]


def _backward(ctx: Any, weights: list[Tensor]) -> tuple:
    return None, None if ctx.quantity[1] else [], None, _gradients(ctx, weights)


_operator.register_autograd(_backward, setup_context=_save)


@dataclass(frozen=True)
class _Quantity:
    """One argument to `torch.func`, which would look for tensors inside a tuple."""

    name: str
    arities: list[int]


class _Transformable(torch.autograd.Function):
    """`torch.func` cannot use the derivative that is registered with an operator."""

    generate_vmap_rule = True

    @staticmethod
    def forward(quantity: _Quantity, table: Tensor, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(_operator(quantity.name, quantity.arities, table, list(tensors)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: tuple[Tensor, ...]) -> None:
        quantity, table, *tensors = inputs
        ctx.quantity, ctx.shapes = astuple(quantity), [result.shape for result in output]
        saved = table.clone(), *tensors
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)

    @staticmethod
    def backward(ctx: Any, *weights: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *_gradients(ctx, weights)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> tuple[Tensor, ...]:
        """The gradient is linear in its weights, so its own gradient by them is this product."""
        (name, arities), (table, *tensors) = ctx.quantity, ctx.saved_tensors
        weights = [tensors[0].new_zeros(shape) for shape in ctx.shapes]
        pairs = zip(tensors, tangents[2:], strict=True)
        directions = [tangent for tensor, tangent in pairs if tensor.is_floating_point()]
        arities = [*arities, len(tensors), len(tensors) + len(weights)]
        return tuple(
            _call(name, arities, table, [*tensors, *weights, *directions])[-len(weights) :]
        )
