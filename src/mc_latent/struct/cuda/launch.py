"""Running the kernel on tensors, without making the host wait."""

import warnings
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from mc_latent.struct.cuda.kernel import solve
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.shapes import Batching, Operands

# One multiprocessor works on a tree. Past these, the tensor recurrence's wider launches win.
_MOST_STATES, _MOST_INDEPENDENT_STATES = 512, 8192
# Matrix entries that a program holds in registers, and that one warp of it does.
_TILE, _PER_WARP, _MOST_WARPS = 1 << 14, 1 << 8, 16

PASSES = "max", "log"

# Triton takes longer to find the build for its arguments than most trees take to solve.
# False stands for one that failed.
_builds: dict[tuple, Any] = {}


def fits(node: Tensor, edge: Tensor | None) -> bool:
    """Gradients are added up in no fixed order, so not if torch must be deterministic."""
    size, states = node.shape[-2:]
    limit = _MOST_INDEPENDENT_STATES if edge is None else _MOST_STATES
    small = states <= limit and size * states < 1 << 30
    return small and not torch.are_deterministic_algorithms_enabled()


def room(shape: tuple[int, ...], dtype: torch.dtype, node: Tensor, zeroed: bool = False) -> Tensor:
    """Room for edges must be `zeroed`, since the kernel only adds to them."""
    return (node.new_zeros if zeroed else node.new_empty)(shape, dtype=dtype)


def room_for_charts(batching: Batching, node: Tensor) -> None:
    """None: the gradient runs the upward pass again, while the host is still busy."""


def launch(name: str, batching: Batching, schedule: Schedule, operands: Operands) -> bool:
    """Run one of `PASSES`, unless Triton cannot build it: with no C compiler, or for an old GPU."""
    node, edge, weights, best = operands.node, operands.edge, operands.weights, operands.states
    (size, states, _, _), device, log = batching.sizes, node.device, name == "log"
    if weights is not None and not log:
        best = node.new_empty((batching.trees, size), dtype=torch.int64)
    dtype = torch.float64 if log else node.dtype
    chart = node.new_empty(2 * batching.trees * size * states, dtype=dtype)
    width = max(8, 1 << (states - 1).bit_length())
    rows = 1 if edge is None else min(width, _TILE // width)
    strides = _uploaded(batching.strides.tobytes(), device)
    inputs = strides, schedule.on(device), node, edge, operands.labels
    outputs = operands.totals, best, weights, operands.nodes, operands.edges, operands.shared_edges
    arguments = *inputs, *outputs, chart, len(batching.strides), *batching.sizes, log, rows, width
    grid = batching.trees, 1, 1
    key = device, node.dtype, log, width, *[tensor is None for tensor in inputs + outputs]
    with torch.cuda.device(node.get_device()):
        if (build := _builds.get(key)) is None:
            warps = max(1, min(_MOST_WARPS, rows * width // _PER_WARP))
            try:
                _builds[key] = solve[grid](*arguments, num_warps=warps)
            except Exception as error:  # each stage of a build has errors of its own
                _builds[key] = False
                warnings.warn(f"TreeCRF runs without its GPU kernel: {error!r}", stacklevel=1)
        elif build is not False:
            build[grid](*arguments)
    return _builds[key] is not False


@lru_cache(maxsize=1 << 14)
def _uploaded(strides: bytes, device: torch.device) -> Tensor:
    padded = bytearray(strides + bytes(8))  # `frombuffer` refuses an empty buffer
    return torch.frombuffer(padded, dtype=torch.int64).to(device, non_blocking=True)
