"""Running the kernel on tensors, with as many threads as torch is set to use.

Numba's own thread pools are each unsafe either after a fork or when called from several threads.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from mc_latent.struct.cpu.kernel import kernel
from mc_latent.struct.cpu.memory import chart_words
from mc_latent.struct.layout import Layout
from mc_latent.struct.schedule import Schedule

# Scores for which waking another thread pays in the Max kernel: about 0.1 ms of work.
GRAIN = 1 << 20
# Measured, in the same unit: what a node costs beyond its scores, and Log against Max.
_PER_NODE, _LOG_FACTOR = 100, 3

Tensors = tuple[Tensor | None, ...]


def room_for_edges(shape: tuple[int, ...], node: Tensor) -> Tensor:
    """From NumPy, which asks the system for huge pages: page faults would take most of the time."""
    return torch.from_numpy(np.empty(shape, f"f{node.element_size()}"))


def room_for_charts(layout: Layout, node: Tensor) -> Tensor:
    """In which a Log pass leaves what its gradient needs: about three times the node scores."""
    size, states, _, _ = layout.sizes
    words = layout.trees * chart_words(size, states, node.element_size())
    return node.new_empty(words, dtype=torch.float64)


def launch(log: bool, layout: Layout, schedule: Schedule, inputs: Tensors, out: Tensors) -> None:
    """`inputs` and `out` are contiguous, and ordered as `kernel` takes them."""
    node, edge, _ = inputs
    run = kernel(log, node.dtype is torch.float64)  # type: ignore[union-attr]
    given = layout.strides, layout.sizes, schedule.on_host().ravel(), _addresses(inputs)
    size, states, _, _ = layout.sizes
    work = layout.trees * size * (_PER_NODE + (states if edge is None else states**2))
    threads = work * (_LOG_FACTOR if log else 1) // GRAIN
    if threads < 2 or (threads := min(threads, layout.trees, torch.get_num_threads())) < 2:
        run(*given, _addresses(out), 0, layout.trees)
        return

    def run_part(bounds: tuple[int, int], out: Tensors, _alive: Tensors = inputs) -> None:
        run(*given, _addresses(out), *bounds)

    # Each thread adds up the gradient of shared edges apart, so that the sum is repeatable.
    *own, shared, charts = out
    sums = [shared, *(shared if shared is None else shared.clone() for _ in range(threads - 1))]
    bounds = pairwise(layout.trees * thread // threads for thread in range(threads + 1))
    first, *parts = (
        (part, (*own, total, charts)) for part, total in zip(bounds, sums, strict=True)
    )
    futures = [_pool().submit(run_part, *part) for part in parts]
    run_part(*first)
    for future, part, total in zip(futures, parts, sums[1:], strict=True):
        if future.cancel():
            run_part(*part)
        else:
            future.result()
        if shared is not None and total is not None:
            shared += total


def _addresses(tensors: Tensors) -> tuple[int, ...]:
    return tuple([0 if tensor is None else tensor.data_ptr() for tensor in tensors])


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="TreeCRF")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its threads
