"""Index tensors that lay a batch of trees out by depth, for potentials of one shape."""

from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError


@dataclass(slots=True)
class Level:
    """The nodes of the whole batch that lie at one depth below the roots."""

    depth: int
    size: int
    parents: Tensor  # each node's head, as a position in the level above
    host_parents: np.ndarray
    one_to_one: bool  # `parents` is 0, 1, 2, ... and covers the level above, as in chains
    edge_rows: Tensor  # each node's matrix in the flattened edge potentials
    edge_slice: slice | None  # the same rows, if they can be read without a copy

    def from_heads(self, above: Tensor, dim: int = 0) -> Tensor:
        """For each node, its head's entry in a tensor over the level above."""
        return above if self.one_to_one else above.index_select(dim, self.parents)

    def add_to_heads(self, above: Tensor, rows: Tensor) -> Tensor:
        """`above`, with each node's row added to that of its head."""
        return above + rows if self.one_to_one else above.index_add(0, self.parents, rows)


@dataclass(slots=True)
class Plan:
    """The real nodes of a batch, sorted by depth. Padding appears only in `positions`."""

    batch_shape: torch.Size
    sizes: list[int]  # nodes at each depth, roots first
    levels: list[Level]  # depths 1, 2, ...
    host_root_trees: np.ndarray  # the start of `trees`
    edge_rows: Tensor  # those of all levels, joined
    node_rows: Tensor  # each node's row in the flattened node potentials
    slots: Tensor  # each node's index in the flattened [..., N]
    head_slots: Tensor  # the same for the head of each node below the roots
    trees: Tensor  # each node's index in the flattened batch
    positions: Tensor  # [..., N], the inverse of `slots`; one past the end at padding

    def unsort(self, levels: list[Tensor], padding: float) -> Tensor:
        """Rows given level by level, back in the caller's layout `[..., N, *row]`."""
        row = levels[0].shape[1:]
        rows = torch.cat([*levels, levels[0].new_full((1, *row), padding)])
        return rows.index_select(0, self.positions.view(-1)).view(self.positions.shape + row)

    def sum_by_tree(self, values: Tensor) -> Tensor:
        """Add up rows that belong to the first so many nodes, to one row per tree."""
        totals = values.new_zeros((self.batch_shape.numel(), *values.shape[1:]))
        return totals.index_add(0, self.trees[: values.shape[0]], values)


def is_readable(tensor: Tensor) -> bool:
    """Whether Python can branch on its values: a meta tensor has none."""
    return not tensor.is_meta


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

    bounds = (starts[1:] - roots).tolist()
    parent_slices, edge_slices = _as_slices(parents, bounds), _as_slices(edge_rows, bounds)
    levels = [
        Level(
            depth=above + 1,
            size=sizes[above + 1],
            parents=parent_parts[above],
            host_parents=parents[bounds[above] : bounds[above + 1]],
            one_to_one=parent_slices[above] == slice(0, sizes[above], 1),
            edge_rows=edge_parts[above],
            edge_slice=edge_slices[above],
        )
        for above in range(len(sizes) - 1)
    ]
    return Plan(torch.Size(shape[:-1]), sizes, levels, trees[:roots], *tensors[1:])


def _as_slices(rows: np.ndarray, bounds: list[int]) -> list[slice | None]:
    """For each stretch of `rows` between two bounds, the slice that lists it, if there is one."""
    steps = rows[1:] - rows[:-1]
    bends = np.concatenate(([0], (steps[1:] != steps[:-1]).cumsum()))
    slices: list[slice | None] = []
    for start, stop in pairwise(bounds):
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
