"""Checking trees and sorting their nodes, deepest first."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mc_latent.struct.cpu.compiling import compile_cached
from mc_latent.struct.cpu.primitives import at, pointer

_OUT_OF_RANGE, _ON_PADDING, _OWN_HEAD, _IN_CYCLE = 1, 2, 3, 4
_UNKNOWN = -2


@cache
def sorter() -> Callable[[int, int, int, np.ndarray], tuple[int, int]]:
    return compile_cached(_sort, "sort", "UniTuple(i8, 2)(i8, i8, i8, i4[::1])")


def _sort(heads: int, mask: int, size: int, table: np.ndarray) -> tuple[int, int]:
    """Fill in a `Schedule`'s table, from the addresses of int64 heads and of any bool mask.

    Returns the first fault, or 0, and its index in `heads`.
    """
    padded, scratch = mask != 0, np.empty(2 * size + 1, np.int32)
    starts = pointer(scratch.ctypes.data, size, np.int32)
    for first in range(0, table.size // 3, max(size, 1)):
        given = pointer(heads, first, np.int64)
        real = pointer(mask, first, np.uint8)
        order = pointer(table.ctypes.data, 3 * first, np.int32)
        own_heads, depths = at(order, size), at(order, 2 * size)
        for n in range(size):
            head = given[n]
            order[n] = own_heads[n] = depths[n] = -1
            starts[n] = 0
            if padded and not real[n]:
                continue
            if head < -1 or head >= size or head == n:
                return _OWN_HEAD if head == n else _OUT_OF_RANGE, first + n
            if padded and head >= 0 and not real[head]:
                return _ON_PADDING, first + n
            own_heads[n], depths[n] = head, 0 if head < 0 else _UNKNOWN

        deepest = 0
        for n in range(size):
            length, above = 0, n
            while depths[above] == _UNKNOWN:
                if length == size:
                    return _IN_CYCLE, first + n
                scratch[length], above = above, own_heads[above]
                length += 1
            depth = depths[above]
            while length:
                length, depth = length - 1, depth + 1
                depths[scratch[length]] = depth
            if depth >= 0:
                starts[depth] += 1
                deepest = max(deepest, depth)

        # A counting sort is stable, so siblings' messages add up as in the tensor recurrence.
        placed = 0
        for depth in range(deepest, -1, -1):
            starts[depth], placed = placed, placed + starts[depth]
        for n in range(size):
            if depths[n] >= 0:
                order[starts[depths[n]]] = n
                starts[depths[n]] += 1
    return 0, 0
