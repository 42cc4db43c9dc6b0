"""Running the kernel on tensors, with as many threads as torch is set to use.

Numba's own thread pools are each unsafe either after a fork or when called from several threads.
"""

import os
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from functools import cache, partial
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mc_latent.struct.cpu.kernel import kernel
from mc_latent.struct.cpu.passes import chart_words
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.shapes import Batching, Operands, refuse_if_freed

# Scores for which waking another thread pays in the Max pass: about 0.1 ms of work.
GRAIN = 1 << 20
# Measured, in the same unit: what a node costs beyond its scores, and each pass against Max.
_PER_NODE = 100
PASSES = {"max": 1, "log": 3, "expectation": 8}
_DTYPES = {torch.float32: np.float32, torch.float64: np.float64, torch.int64: np.int64}


def room(shape: tuple[int, ...], dtype: torch.dtype, node: Tensor, zeroed: bool = False) -> Tensor:
    """The kernel zeroes it. NumPy allocates faster than torch, and asks for huge pages."""
    return torch.from_numpy(np.empty(shape, _DTYPES[dtype]))


def room_for_charts(batching: Batching, node: Tensor) -> Tensor:
    """In which a Log pass leaves what its gradient needs: about three times the node scores."""
    size, states, _, _ = batching.sizes
    return torch.from_numpy(np.empty(batching.trees * chart_words(size, states, node.itemsize)))


def launch(name: str, batching: Batching, schedule: Schedule, operands: Operands) -> bool:
    """Run one of `PASSES`. An expectation that is infinite or would cancel is declined."""
    run = kernel(name, operands.node.dtype is torch.float64)
    given, trees = (batching.strides, batching.sizes, schedule.on_host().ravel()), batching.trees
    size, states, _, _ = batching.sizes
    work = trees * size * (_PER_NODE + (states if operands.edge is None else states**2))
    threads = work * PASSES[name] // GRAIN
    if threads < 2 or (threads := min(threads, trees, torch.get_num_threads())) < 2:
        run(*given, _addresses(operands), 0, trees)
    else:
        _share_out(partial(run, *given), operands, trees, threads)
    totals = operands.totals
    return name != "expectation" or totals is None or not np.isnan(totals.numpy()).any()


def _share_out(run: Callable, operands: Operands, trees: int, parts: int) -> None:
    """The caller runs whatever no thread has begun, so it never depends on getting one."""
    # Each part adds up the gradient of shared edges apart, so that the sum is repeatable.
    shared: Any = operands.shared_edges
    sums = [shared if shared is None or not n else shared.clone() for n in range(parts)]
    locks, done = [Lock() for _ in range(parts)], set()

    def run_once(n: int) -> None:
        with locks[n]:
            if n not in done:
                own = operands._replace(shared_edges=sums[n])
                run(_addresses(own), trees * n // parts, trees * (n + 1) // parts)
                done.add(n)

    with suppress(RuntimeError):  # once the main thread has ended, no work can be handed on
        for n in range(1, parts):
            _pool().submit(run_once, n)
    for n in range(parts):
        run_once(n)
        if n and shared is not None:
            shared.add_(sums[n])


def _addresses(operands: Operands) -> tuple[int, ...]:
    """Read at the last moment, while `operands` keeps the memory alive."""
    return tuple([0 if x is None else x.data_ptr() or refuse_if_freed(x) for x in operands])


@cache
def _pool() -> futures.Executor:
    return futures.ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="TreeCRF")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its threads
