"""Index tensors that lay a batch of trees out by depth, for potentials of one shape."""

from dataclasses import dataclass
from math import prod

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError


@dataclass(frozen=True, slots=True)
class Level:
    """The nodes of the whole batch that lie at one depth below the roots."""

    parents: Tensor  # each node's head, as a position in the level above
    edge_rows: Tensor  # each node's matrix in the flattened edge potentials
    edge_slice: slice | None  # the same rows, if they can be read without a copy
    one_to_one: bool  # `parents` is 0, 1, 2, ... and covers the level above, as in chains


@dataclass(frozen=True, slots=True)
class Plan:
    """The real nodes of a batch, sorted by depth. Padding appears only in `positions`."""

    batch_shape: torch.Size
    sizes: list[int]  # nodes at each depth, roots first
    levels: list[Level]  # depths 1, 2, ...
    node_rows: Tensor  # each node's row in the flattened node potentials
    edge_rows: Tensor  # those of all levels, joined
    slots: Tensor  # each node's index in the flattened [..., N]
    head_slots: Tensor  # the same for the head of each node below the roots
    trees: Tensor  # each node's index in the flattened batch
    positions: Tensor  # [..., N], the inverse of `slots`; one past the end at padding

    def unsort(self, levels: list[Tensor], padding: float) -> Tensor:
        """Rows given level by level, back in the caller's layout `[..., N, *row]`."""
        filler = levels[0].new_full((1, *levels[0].shape[1:]), padding)
        return torch.cat([*levels, filler])[self.positions]

    def sum_by_tree(self, values: Tensor) -> Tensor:
        """Add up values `[..., nodes]` of the first so many nodes, to `[..., trees]`."""
        totals = values.new_zeros((*values.shape[:-1], self.batch_shape.numel()))
        return totals.index_add(-1, self.trees[: values.shape[-1]], values)


def make_plan(
    heads: np.ndarray,
    depths: np.ndarray,
    node_shape: torch.Size,
    edge_shape: torch.Size,
    device: torch.device,
) -> Plan:
    """Spread validated trees over the potentials' batch shape."""
    shape = _common_shape(heads.shape, node_shape, edge_shape)

    def spread(values: np.ndarray) -> np.ndarray:
        full = np.empty(shape, dtype=np.int64)
        full[...] = values
        return full.ravel()

    def rows(leading: torch.Size) -> np.ndarray:
        return spread(np.arange(prod(leading)).reshape(leading))

    depth = spread(depths)
    padding, *sizes = np.bincount(depth + 1, minlength=2).tolist()
    slots = depth.argsort(kind="stable")[padding:]
    positions = np.full(len(depth), len(slots))
    positions[slots] = np.arange(len(slots))
    trees = slots // shape[-1]

    roots = sizes[0]
    below = slots[roots:]
    head_slots = trees[roots:] * shape[-1] + spread(heads)[below]
    starts = np.cumsum([0, *sizes])
    parents = positions[head_slots] - starts[depth[below] - 1]
    edge_rows = rows(edge_shape[:-2])[below]
    node_rows = rows(node_shape[:-1])[slots]

    # A schedule first used under inference_mode must still serve training afterwards.
    with torch.inference_mode(False):
        arrays = (parents, edge_rows, node_rows, slots, head_slots, trees, positions.reshape(shape))
        tensors = [torch.from_numpy(array).to(device) for array in arrays]
        parent_parts = tensors[0].split_with_sizes(sizes[1:])
        edge_parts = tensors[1].split_with_sizes(sizes[1:])

    bounds = starts[1:] - roots
    levels = [
        Level(parent_part, edge_part, edge_slice, parent_slice == slice(0, above, 1))
        for parent_part, edge_part, edge_slice, parent_slice, above in zip(
            parent_parts,
            edge_parts,
            _as_slices(edge_rows, bounds),
            _as_slices(parents, bounds),
            sizes,
            strict=False,
        )
    ]
    return Plan(torch.Size(shape[:-1]), sizes, levels, tensors[2], tensors[1], *tensors[3:])


def _as_slices(rows: np.ndarray, bounds: np.ndarray) -> list[slice | None]:
    """For each stretch of `rows` between two bounds, the slice that lists it, if there is one."""
    steps = rows[1:] - rows[:-1]
    bends = np.concatenate(([0], (steps[1:] != steps[:-1]).cumsum()))
    slices: list[slice | None] = []
    for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        step = 1 if stop - start == 1 else steps.item(start)
        even = stop - start == 1 or (step > 0 and bends.item(start) == bends.item(stop - 2))
        slices.append(slice(rows.item(start), rows.item(stop - 1) + 1, step) if even else None)
    return slices


def _common_shape(heads: tuple[int, ...], node: torch.Size, edge: torch.Size) -> tuple[int, ...]:
    """`[..., N]` for the three inputs together."""
    size = heads[-1]
    if len(node) < 2 or node[-2] != size or node[-1] == 0:
        raise InputError(
            f"node: expected [..., {size}, K] with K > 0 for heads {list(heads)}, got {list(node)}"
        )
    states = node[-1]
    if edge[-2:] != (states, states) or edge[-3:-2] not in ((), (1,), (size,)):
        raise InputError(
            f"edge: expected [..., {size} or 1, {states}, {states}] for node {list(node)}, "
            f"got {list(edge)}"
        )
    try:
        return np.broadcast_shapes(heads, node[:-1], edge[:-2])
    except ValueError:
        raise InputError(
            f"batch shapes do not broadcast: node {list(node)}, edge {list(edge)}, "
            f"heads {list(heads)}"
        ) from None
