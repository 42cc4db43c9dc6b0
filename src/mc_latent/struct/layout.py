"""How the shapes of trees, potentials and labels fit together."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
import torch

from mc_latent.errors import InputError

Shape = torch.Size


class Layout(NamedTuple):
    """Where a kernel finds each tree of the batch in contiguous inputs."""

    batch_shape: Shape
    trees: int
    sizes: tuple[int, int, int, int]  # N, K, the stride of edges by node, samples of labels
    # A row for each batch dimension above size 1, innermost first: its size, then its stride in
    # the schedule's table, node, edge and labels.
    strides: np.ndarray


def batch_shape_of(table: Shape, node: Shape, edge: Shape | None, *more: Shape) -> Shape:
    """`[...]` for a schedule's table, the potentials and any further `[..., samples, N]`."""
    size = table[-1]
    heads = [*table[:-2], size]
    if len(node) < 2 or node[-2] != size or node[-1] == 0:
        raise InputError(
            f"node: expected [..., {size}, K] with K > 0 for heads {heads}, got {list(node)}"
        )
    states = node[-1]
    batches = [table[:-2], node[:-2], *(shape[:-2] for shape in more)]
    if edge is not None:
        if edge[-2:] != (states, states) or (len(edge) > 2 and edge[-3] not in (1, size)):
            raise InputError(
                f"edge: expected [..., {size} or 1, {states}, {states}] for node {list(node)}, "
                f"got {list(edge)}"
            )
        batches.append(edge[:-3])
    common = [1] * max(len(batch) for batch in batches)
    for batch in batches:
        for dim in range(-len(batch), 0):
            if common[dim] == 1:
                common[dim] = batch[dim]
            elif batch[dim] not in (1, common[dim]):
                raise InputError(
                    f"batch shapes do not broadcast: node {list(node)}, "
                    f"edge {edge and list(edge)}, heads {heads}"
                )
    return Shape(common)


@lru_cache(maxsize=1 << 14)
def lay_out(table: Shape, node: Shape, edge: Shape | None, labels: Shape | None = None) -> Layout:
    """Cached, since on small inputs this takes longer than inference."""
    batch_shape = batch_shape_of(table, node, edge, *([] if labels is None else [labels]))
    size, states = node[-2:]
    edge_stride = states**2 if edge and edge[-3:-2] == (size,) else 0
    operands = (table, 2), (node, 2), (edge or (), 3), (labels or (), 2)
    rows = [
        [length, *(_stride(shape, rank + back) for shape, rank in operands)]
        for back, length in enumerate(reversed(batch_shape))
        if length > 1
    ]
    sizes = size, states, edge_stride, labels[-2] if labels else 1
    return Layout(batch_shape, batch_shape.numel(), sizes, np.array(rows, np.int64).reshape(-1, 5))


def _stride(shape: tuple[int, ...], inner_dims: int) -> int:
    broadcast = len(shape) <= inner_dims or shape[-inner_dims - 1] == 1
    return 0 if broadcast else prod(shape[-inner_dims:])
