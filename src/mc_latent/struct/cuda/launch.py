"""Running the kernel on tensors, without making the host wait."""

from functools import lru_cache

import torch
from torch import Tensor

from mc_latent.struct.cuda.kernel import solve
from mc_latent.struct.layout import Layout
from mc_latent.struct.schedule import Schedule

# One multiprocessor works on a tree. Past these, the tensor recurrence's wider launches win.
_MOST_STATES, _MOST_INDEPENDENT_STATES = 512, 8192
# Matrix entries that a program holds in registers, and that one warp of it does.
_TILE, _PER_WARP = 1 << 14, 1 << 8

Tensors = tuple[Tensor | None, ...]


def fits(node: Tensor, edge: Tensor | None) -> bool:
    """Gradients are added up in no fixed order, so not if torch must be deterministic."""
    size, states = node.shape[-2:]
    limit = _MOST_INDEPENDENT_STATES if edge is None else _MOST_STATES
    small = states <= limit and size * states < 1 << 30
    return small and not torch.are_deterministic_algorithms_enabled()


def zeros(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.zeros(shape, dtype=dtype, device=device)


def launch(log: bool, layout: Layout, schedule: Schedule, inputs: Tensors, out: Tensors) -> None:
    """As `cpu.launch.launch`."""
    node, edge, _ = inputs
    assert node is not None
    (size, states, _, _), device = layout.sizes, node.device
    totals, best, weights, *rest = out
    if weights is not None and not log:
        best = node.new_empty((layout.trees, size), dtype=torch.int64)
    dtype = torch.float64 if log else node.dtype
    chart = node.new_empty(2 * layout.trees * size * states, dtype=dtype)
    width = max(8, 1 << (states - 1).bit_length())
    rows = 1 if edge is None else min(width, _TILE // width)
    strides = _uploaded(layout.strides.tobytes(), device)
    with torch.cuda.device(device.index):
        solve[(layout.trees,)](
            *(strides, schedule.on(device), *inputs, totals, best, weights, *rest, chart),
            *(len(layout.strides), *layout.sizes, log, rows, width),
            num_warps=max(1, min(16, rows * width // _PER_WARP)),
        )


@lru_cache(maxsize=1 << 14)
def _uploaded(strides: bytes, device: torch.device) -> Tensor:
    padded = bytearray(strides + bytes(8))  # `frombuffer` refuses an empty buffer
    return torch.frombuffer(padded, dtype=torch.int64).to(device, non_blocking=True)
