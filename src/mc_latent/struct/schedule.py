"""A validated batch of trees, reusable across potentials."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.struct.internals import is_traced
from mc_latent.struct.shapes import refuse_if_freed

INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
# The rows of a schedule's table: the real nodes from the deepest up, then each node's head, and
# its depth. All hold -1 for padding.
ORDER, HEADS, DEPTHS = range(3)

_FAULTS = (  # as `cpu.ordering` numbers them, from 1
    "is outside -1..{last}",
    "points at padding",
    "leads into a cycle, as it is its own head: mark a root with -1",
    "leads into a cycle, never to a root (-1)",
)


class Schedule:
    """The order in which messages pass through a batch of trees.

    Build it once and give it to `TreeCRF` in place of `heads`. It serves any potentials whose
    batch shape broadcasts with its own, on any device. The trees are checked on the CPU, so only
    building one from tensors on a GPU makes the host wait.

    Args:
        heads: `[..., N]` integers, the index of each node's head, -1 at a root.
        mask: `[..., N]`, False or 0 at padding, where `heads` may hold anything.
    """

    def __init__(self, heads: Tensor, mask: Tensor | None = None) -> None:
        if not isinstance(heads, Tensor) or heads.dtype not in INTEGERS or heads.ndim == 0:
            raise InputError(f"heads: expected an integer tensor [..., N], got {describe(heads)}")
        size = heads.shape[-1]
        if mask is not None and (not isinstance(mask, Tensor) or mask.shape[-1:] != (size,)):
            raise InputError(f"mask: expected a tensor [..., {size}], got {describe(mask)}")
        self.heads, self.mask = heads, mask
        self.derived: dict[Any, Any] = {}
        self._host: np.ndarray | None = None
        if is_traced(heads, mask):
            self.table = torch.ops.mc_latent.sort_trees(*_broadcast(heads, mask))
        else:
            self._host = _sort(heads, mask)
            self.table = torch.from_numpy(self._host)

    @staticmethod
    def of(heads: "Tensor | Schedule", mask: Tensor | None) -> "Schedule":
        """`heads` itself if it is one already."""
        if not isinstance(heads, Schedule):
            return Schedule(heads, mask)
        if mask is not None:
            raise InputError("mask: a Schedule has its own, so pass it as Schedule(heads, mask)")
        return heads

    @classmethod
    def of_table(cls, table: Tensor) -> "Schedule":
        """From another schedule's `table`, `[..., 3, N]`, which is not checked again."""
        schedule = cls.__new__(cls)
        vars(schedule).update(table=table, derived={}, _host=None, heads=None, mask=None)
        return schedule

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "Schedule":
        """The same schedule with its tensors on `device`."""
        return self._map(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> "Schedule":
        """The same schedule in page-locked memory, as `DataLoader(pin_memory=True)` asks."""
        return self._map(lambda tensor: tensor.contiguous().pin_memory())

    def on(self, device: torch.device) -> Tensor:
        """`table` on `device`, copied there at most once."""
        if self.table.device == device:
            return self.table
        if is_traced(self.table):
            return self.table.to(device)
        if device not in self.derived:
            self.derived[device] = self.table.to(device, non_blocking=self.table.is_cpu)
        return self.derived[device]

    def on_host(self) -> np.ndarray:
        """`table` as a contiguous array that owns its memory. Sharing a tensor frees its own."""
        if self._host is None:
            self._host = self.table.numpy(force=True).copy()
        return self._host

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"derived": {}, "_host": None if self.table.is_cpu else self._host}

    def _map(self, move: Callable[[Tensor], Tensor]) -> "Schedule":
        moved = Schedule.of_table(move(self.table))
        moved._host = self.on_host() if self.table.is_cpu else self._host
        moved.heads, moved.mask = move(self.heads), None if self.mask is None else move(self.mask)
        return moved


def describe(value: Any) -> str:
    """What an error message says was received."""
    if isinstance(value, Tensor):
        return f"{value.dtype} {list(value.shape)}"
    return type(value).__name__


def _broadcast(heads: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
    if mask is None or mask.shape == heads.shape:
        return heads, mask
    try:
        return torch.broadcast_tensors(heads, mask)
    except RuntimeError:
        raise InputError(
            f"mask: shape {list(mask.shape)} does not broadcast with heads {list(heads.shape)}"
        ) from None


@cache
def _sorter() -> Callable:
    from mc_latent.struct.cpu.ordering import sorter  # Numba is slow to import

    return sorter()


def _sort(heads: Tensor, mask: Tensor | None) -> np.ndarray:
    """By address, since viewing a tensor as an array takes longer than sorting a small batch."""
    heads, mask = _broadcast(heads, mask)
    heads = (
        heads if heads.is_cpu and heads.dtype is torch.int64 else heads.cpu().long()
    ).contiguous()
    real = None if mask is None else _read_mask(mask)
    *batch, size = heads.shape
    table = np.empty((*batch, 3, size), np.int32)
    addresses = [0 if x is None else x.data_ptr() or refuse_if_freed(x) for x in (heads, real)]
    fault, index = _sorter()(*addresses, size, table.ravel())
    if fault:
        place, cause = [*map(int, np.unravel_index(index, heads.shape))], _FAULTS[fault - 1]
        raise InputError(f"heads{place} = {heads[tuple(place)]} {cause.format(last=size - 1)}")
    return table


def _read_mask(mask: Tensor) -> Tensor:
    mask = mask.cpu()
    if mask.dtype != torch.bool and (wrong := (mask != 0) & (mask != 1)).any():
        place = wrong.nonzero()[0].tolist()
        raise InputError(f"mask{place} = {mask[tuple(place)]:g} is neither 0 nor 1")
    return mask.bool().contiguous()


@torch.library.custom_op("mc_latent::sort_trees", mutates_args=())
def _sort_trees(heads: Tensor, mask: Tensor | None) -> Tensor:
    return torch.from_numpy(_sort(heads, mask))


@_sort_trees.register_fake
def _table_like(heads: Tensor, mask: Tensor | None) -> Tensor:
    return heads.new_empty((*heads.shape[:-1], 3, heads.shape[-1]), dtype=torch.int32, device="cpu")


@_sort_trees.register_vmap
def _sort_batch(_: Any, dims: tuple, heads: Tensor, mask: Tensor | None) -> tuple[Tensor, int]:
    heads = heads if dims[0] is None else heads.movedim(dims[0], 0)
    mask = mask if mask is None or dims[1] is None else mask.movedim(dims[1], 0)
    return _sort_trees(*_broadcast(heads, mask)), 0
