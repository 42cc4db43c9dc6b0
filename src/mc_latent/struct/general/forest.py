"""Index tensors that lay a batch of trees out by depth."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mc_latent.struct.schedule import DEPTHS, HEADS, Schedule


@dataclass(slots=True)
class Level:
    """The nodes of the whole batch that lie at one depth below the roots."""

    depth: int
    parents: Tensor  # each node's head, as a position in the level above
    host_parents: np.ndarray

    def from_heads(self, above: Tensor, dim: int = 0) -> Tensor:
        """For each node, its head's entry in a tensor over the level above."""
        return above.index_select(dim, self.parents)

    def add_to_heads(self, above: Tensor, rows: Tensor) -> Tensor:
        """`above`, with each node's row added to that of its head."""
        return above.index_add(0, self.parents, rows)


@dataclass(slots=True)
class Forest:
    """The real nodes of a batch, sorted by depth. Padding appears only in `positions`."""

    batch_shape: torch.Size
    sizes: list[int]  # nodes at each depth, roots first
    levels: list[Level]  # depths 1, 2, ...
    host_root_trees: np.ndarray  # the start of `trees`
    slots: Tensor  # each node's index in the flattened [..., N]
    head_slots: Tensor  # the same for the head of each node below the roots
    trees: Tensor  # each node's index in the flattened batch
    positions: Tensor  # [..., N], the inverse of `slots`; one past the end at padding

    def rows(self, leading: torch.Size) -> Tensor:
        """Each node's row in a flattened tensor whose `leading` shape broadcasts to `[..., N]`."""
        rows = torch.arange(leading.numel(), device=self.slots.device).view(leading)
        return rows.expand(self.positions.shape).flatten().index_select(0, self.slots)

    def sort(self, vectors: Tensor) -> Tensor:
        """The real nodes' rows of `[..., N, K]`, by depth. Padding is never read."""
        return vectors.flatten(0, -2).index_select(0, self.rows(vectors.shape[:-1]))

    def unsort(self, levels: list[Tensor], padding: float) -> Tensor:
        """Rows given level by level, back in the caller's layout `[..., N, *row]`."""
        row = levels[0].shape[1:]
        rows = torch.cat([*levels, levels[0].new_full((1, *row), padding)])
        return rows.index_select(0, self.positions.view(-1)).view(self.positions.shape + row)

    def sum_by_tree(self, values: Tensor) -> Tensor:
        """Add up values that belong to the first so many nodes, to `[...]`."""
        totals = values.new_zeros(self.batch_shape.numel())
        return totals.index_add(0, self.trees[: len(values)], values).view(self.batch_shape)

    def at_roots(self, totals: Tensor) -> Tensor:
        """Each root's entry of `[...]`."""
        return totals.flatten().index_select(0, self.trees[: self.sizes[0]])


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for the device."""
    return torch.from_numpy(array).to(device, non_blocking=True)


def forest_of(
    schedule: Schedule, batch_shape: torch.Size, device: torch.device, linked: bool
) -> Forest:
    """The schedule's trees spread over a batch shape. Unless `linked`, every node is a root."""
    key = batch_shape, device, linked
    if key not in schedule.derived:
        table = schedule.on_host()
        table = np.broadcast_to(table, (*batch_shape, *table.shape[-2:])).astype(np.int64)
        depths = table[..., DEPTHS, :] if linked else table[..., DEPTHS, :].clip(max=0)
        # A schedule first used under inference_mode must still serve training afterwards.
        with torch.inference_mode(False):
            schedule.derived[key] = _sort_by_depth(table[..., HEADS, :], depths, device)
    return schedule.derived[key]


def _sort_by_depth(heads: np.ndarray, depths: np.ndarray, device: torch.device) -> Forest:
    depth, size = depths.ravel(), heads.shape[-1]
    padding, *sizes = np.bincount(depth + 1, minlength=2).tolist()
    slots = depth.argsort(kind="stable")[padding:]
    positions = np.full(len(depth), len(slots))
    positions[slots] = np.arange(len(slots))
    trees = slots // size

    roots = sizes[0]
    below = slots[roots:]
    head_slots = trees[roots:] * size + heads.ravel()[below]
    starts = np.cumsum([0, *sizes])
    parents = positions[head_slots] - starts[depth[below] - 1]
    parts = upload(parents, device).split_with_sizes(sizes[1:])
    host_parts = np.split(parents, starts[2:-1] - roots)
    levels = [Level(above + 1, part, host_parts[above]) for above, part in enumerate(parts)]
    arrays = slots, head_slots, trees, positions.reshape(heads.shape)
    tensors = [upload(array, device) for array in arrays]
    return Forest(torch.Size(heads.shape[:-1]), sizes, levels, trees[:roots], *tensors)
