"""A validated batch of trees, reusable across potentials."""

from copy import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.struct.eager import eager
from mc_latent.struct.plan import Plan, make_plan

INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8)


class Schedule:
    """The order in which messages pass through a batch of trees.

    Build it once and give it to `TreeCRF` in place of `heads`. It serves any potentials whose
    batch shape broadcasts with its own, on any device.

    Args:
        heads: `[..., N]` integers, the index of each node's head, -1 at a root.
        mask: `[..., N]` booleans, False at padding, where `heads` may hold anything.
    """

    @eager
    def __init__(self, heads: Tensor, mask: Tensor | None = None) -> None:
        self._heads, self._depths = _read_trees(heads, mask)
        self._plans: dict[tuple[torch.Size, torch.Size, torch.device], Plan] = {}
        self.heads = heads
        self.mask = mask

    def to(self, device: torch.device | str) -> "Schedule":
        """The same schedule with `heads` and `mask` on `device`."""
        moved = copy(self)
        moved.heads = self.heads.to(device)
        moved.mask = None if self.mask is None else self.mask.to(device)
        return moved

    def plan(self, node: Tensor, edge: Tensor) -> Plan:
        """Index tensors for potentials shaped like these, made on first use."""
        key = (node.shape, edge.shape, node.device)
        if key not in self._plans:
            self._plans[key] = make_plan(self._heads, self._depths, *key)
        return self._plans[key]


def _read_trees(heads: Tensor, mask: Tensor | None) -> tuple[np.ndarray, np.ndarray]:
    """Heads and depths on the host, both -1 at padding. This is the one wait for the device."""
    if not isinstance(heads, Tensor) or heads.dtype not in INTEGERS or heads.ndim == 0:
        raise InputError(f"heads: expected an integer tensor [..., N], got {describe(heads)}")
    head = heads.numpy(force=True).astype(np.int64)
    size = head.shape[-1]
    real = np.ones(head.shape, dtype=bool)
    if mask is not None:
        if not isinstance(mask, Tensor) or mask.dtype != torch.bool or mask.shape[-1:] != (size,):
            raise InputError(f"mask: expected a bool tensor [..., {size}], got {describe(mask)}")
        try:
            head, real = np.broadcast_arrays(head, mask.numpy(force=True))
        except ValueError:
            raise InputError(
                f"mask: shape {list(mask.shape)} does not broadcast with heads {list(heads.shape)}"
            ) from None
        head = np.where(real, head, -1)
    _refuse((head < -1) | (head >= size), head, f"is outside -1..{size - 1}")

    # One extra slot stands above every root and points at itself.
    top = head.size
    slots = np.arange(top).reshape(head.shape)
    above = np.append(np.where(head < 0, top, slots[..., :1] + head), top)
    if mask is not None:
        _refuse(~np.append(real, True)[above[:-1]], head, "points at padding")

    # Pointer doubling: each round doubles the distance climbed.
    depth = (above != top).astype(np.int64)
    for _ in range(size.bit_length()):
        depth += depth[above]
        above = above[above]
    _refuse(above[:-1] != top, head, "leads into a cycle, never to a root (-1)")
    return head, np.where(real, depth[:-1].reshape(head.shape), -1)


def _refuse(wrong: np.ndarray, head: np.ndarray, cause: str) -> None:
    if wrong.any():
        place = np.argwhere(wrong.reshape(head.shape))[0].tolist()
        raise InputError(f"heads{place} = {head[tuple(place)]} {cause}")


def describe(value: Any) -> str:
    """What an error message says was received."""
    if isinstance(value, Tensor):
        return f"{value.dtype} {list(value.shape)}"
    return type(value).__name__
