"""How the shapes of trees, potentials and labels fit together, and what a kernel is handed."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from math import prod
from typing import NamedTuple

import numpy as np
from torch import Size, Tensor

from mc_latent.errors import InputError

IGNORED = -100  # Hugging Face's mark for an unknown label; ours is -1


class Operands(NamedTuple):
    """Contiguous tensors for one launch. Which of them are there says what it computes."""

    node: Tensor
    edge: Tensor | None = None
    labels: Tensor | None = None  # [..., samples, N]
    draws: Tensor | None = None  # [..., samples, N], uniform in [0, 1)
    other_node: Tensor | None = None  # a second model, shaped like the first
    other_edge: Tensor | None = None
    weights: Tensor | None = None  # the gradient of `totals`
    direction: Tensor | None = None  # the gradient of the marginals
    totals: Tensor | None = None  # one for each tree, or for each sample of labels
    states: Tensor | None = None  # [..., N] or like `draws`
    nodes: Tensor | None = None  # [..., N, K]: marginals, or with either gradient, the node's
    edges: Tensor | None = None  # [..., N, K, K], likewise
    shared_edges: Tensor | None = None  # in place of `edges`: float64 zeros shaped like `edge`
    charts: Tensor | None = None  # what an upward pass leaves for its gradient


class Batching(NamedTuple):
    """Where a kernel finds each tree of the batch in contiguous inputs."""

    batch_shape: Size
    nodes_shape: tuple[int, ...]  # [..., N, K]
    trees: int
    sizes: tuple[int, int, int, int]  # N, K, the stride of edges by node, samples
    # A row for each batch dimension above size 1, innermost first: its size, then its stride in
    # the schedule's table, node, edge and labels or draws.
    strides: np.ndarray


def common_shape(first: Sequence[int], second: Sequence[int]) -> Size | None:
    """What they broadcast to, if they do. `torch.broadcast_shapes` is slow, and imports SymPy."""
    if first == second:
        return Size(first)
    pairs = list(zip_longest(first[::-1], second[::-1], fillvalue=1))[::-1]
    fit = all(a == b or a == 1 or b == 1 for a, b in pairs)
    return Size([b if a == 1 else a for a, b in pairs]) if fit else None


def batch_shape_of(table: Size, node: Size, edge: Size | None, labels: Size | None = None) -> Size:
    """`[...]` for a schedule's table, the potentials and any `[..., samples, N]`."""
    size = table[-1]
    heads = [*table[:-2], size]
    if len(node) < 2 or node[-2] != size or node[-1] == 0:
        raise InputError(
            f"node: expected [..., {size}, K] with K > 0 for heads {heads}, got {list(node)}"
        )
    states = node[-1]
    if edge is not None and (
        edge[-2:] != (states, states) or (len(edge) > 2 and edge[-3] not in (1, size))
    ):
        raise InputError(
            f"edge: expected [..., {size} or 1, {states}, {states}] for node {list(node)}, "
            f"got {list(edge)}"
        )
    shape = table[:-2]
    for batch in (node[:-2], (edge or ())[:-3], (labels or ())[:-2]):
        if (common := common_shape(shape, batch)) is None:
            raise InputError(
                f"batch shapes do not broadcast: node {list(node)}, "
                f"edge {edge and list(edge)}, heads {heads}"
            )
        shape = common
    return shape


@lru_cache(maxsize=1 << 14)
def batching_of(table: Size, node: Size, edge: Size | None, labels: Size | None) -> Batching:
    """Cached, since on small inputs this takes longer than inference."""
    shape = batch_shape_of(table, node, edge, labels)
    size, states = node[-2:]
    edge_stride = states**2 if edge and edge[-3:-2] == (size,) else 0
    operands = (table, 2), (node, 2), (edge or (), 3), (labels or (), 2)
    rows = [
        [length, *(_stride(each, rank + back) for each, rank in operands)]
        for back, length in enumerate(reversed(shape))
        if length > 1
    ]
    sizes = size, states, edge_stride, labels[-2] if labels else 1
    strides = np.array(rows, np.int64).reshape(-1, 5)
    return Batching(shape, (*shape, size, states), shape.numel(), sizes, strides)


def refuse_if_freed(tensor: Tensor) -> int:
    """For a tensor whose address is 0, which stays so if it is empty."""
    if tensor.numel():
        raise InputError(f"a tensor {list(tensor.shape)} has no memory: its storage was freed")
    return 0


def _stride(shape: tuple[int, ...], inner_dims: int) -> int:
    broadcast = len(shape) <= inner_dims or shape[-inner_dims - 1] == 1
    return 0 if broadcast else prod(shape[-inner_dims:])
