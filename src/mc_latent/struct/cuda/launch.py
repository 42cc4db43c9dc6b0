"""Running the kernel on tensors, without making the host wait."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from mc_latent.struct.cuda.kernel import solve
from mc_latent.struct.layout import Layout
from mc_latent.struct.schedule import Schedule

# One multiprocessor works on a tree. Past these, the tensor recurrence's wider launches win.
_MOST_STATES, _MOST_INDEPENDENT_STATES = 512, 8192
# Matrix entries that a program holds in registers, and that one warp of it does.
_TILE, _PER_WARP, _MOST_WARPS = 1 << 14, 1 << 8, 16

Tensors = tuple[Tensor | None, ...]

# Triton takes longer to find the build for its arguments than most trees take to solve.
_builds: dict[tuple, Any] = {}


def fits(node: Tensor, edge: Tensor | None) -> bool:
    """Gradients are added up in no fixed order, so not if torch must be deterministic."""
    size, states = node.shape[-2:]
    limit = _MOST_INDEPENDENT_STATES if edge is None else _MOST_STATES
    small = states <= limit and size * states < 1 << 30
    return small and not torch.are_deterministic_algorithms_enabled()


def room_for_edges(shape: tuple[int, ...], node: Tensor) -> Tensor:
    """Zeroed, since the kernel only adds."""
    return node.new_zeros(shape)


def room_for_charts(layout: Layout, node: Tensor) -> None:
    """None: the gradient runs the upward pass again, while the host is still busy."""


def launch(log: bool, layout: Layout, schedule: Schedule, inputs: Tensors, out: Tensors) -> None:
    """As `cpu.launch.launch`."""
    node, edge, _ = inputs
    assert node is not None
    (size, states, _, _), device = layout.sizes, node.device
    totals, best, weights, *rest, _ = out
    if weights is not None and not log:
        best = node.new_empty((layout.trees, size), dtype=torch.int64)
    dtype = torch.float64 if log else node.dtype
    chart = node.new_empty(2 * layout.trees * size * states, dtype=dtype)
    width = max(8, 1 << (states - 1).bit_length())
    rows = 1 if edge is None else min(width, _TILE // width)
    strides = _uploaded(layout.strides.tobytes(), device)
    tensors = strides, schedule.on(device), *inputs, totals, best, weights, *rest, chart
    arguments = *tensors, len(layout.strides), *layout.sizes, log, rows, width
    grid = layout.trees, 1, 1
    key = device, node.dtype, log, width, *(tensor is None for tensor in tensors)
    with torch.cuda.device(device.index):
        if key in _builds:
            _builds[key][grid](*arguments)
        else:
            warps = max(1, min(_MOST_WARPS, rows * width // _PER_WARP))
            _builds[key] = solve[grid](*arguments, num_warps=warps)


@lru_cache(maxsize=1 << 14)
def _uploaded(strides: bytes, device: torch.device) -> Tensor:
    padded = bytearray(strides + bytes(8))  # `frombuffer` refuses an empty buffer
    return torch.frombuffer(padded, dtype=torch.int64).to(device, non_blocking=True)
