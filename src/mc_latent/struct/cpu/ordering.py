"""Checking trees and sorting their nodes, deepest first."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mc_latent.struct.cpu.compiling import compile_cached

OUT_OF_RANGE, ON_PADDING, IN_CYCLE = 1, 2, 3
FAULTS = {
    OUT_OF_RANGE: "is outside -1..{last}",
    ON_PADDING: "points at padding",
    IN_CYCLE: "leads into a cycle, never to a root (-1)",
}
_UNKNOWN = -2


@cache
def sorter() -> Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[int, int, int]]:
    return compile_cached(_sort, "sort", "UniTuple(i8, 3)(i8[:, ::1], b1[:, ::1], i4[:, :, ::1])")


def _sort(heads: np.ndarray, mask: np.ndarray, table: np.ndarray) -> tuple[int, int, int]:
    """Fill in a `Schedule`'s table. Returns the first fault, or 0, with its tree and node."""
    trees, size = heads.shape
    padded = mask.size > 0
    path, starts = np.empty(size, np.int32), np.empty(size + 1, np.int32)
    for tree in range(trees):
        order, own_heads, depths = table[tree, 0], table[tree, 1], table[tree, 2]
        for n in range(size):
            head = heads[tree, n]
            order[n] = own_heads[n] = depths[n] = -1
            starts[n] = 0
            if padded and not mask[tree, n]:
                continue
            if head < -1 or head >= size:
                return OUT_OF_RANGE, tree, n
            if padded and head >= 0 and not mask[tree, head]:
                return ON_PADDING, tree, n
            own_heads[n], depths[n] = head, 0 if head < 0 else _UNKNOWN

        deepest = 0
        for n in range(size):
            length, above = 0, n
            while depths[above] == _UNKNOWN:
                if length == size:
                    return IN_CYCLE, tree, n
                path[length], above = above, own_heads[above]
                length += 1
            for step in range(length):
                depths[path[step]] = depths[above] + length - step
            if depths[n] >= 0:
                starts[depths[n]] += 1
                deepest = max(deepest, depths[n])

        # A counting sort is stable, so siblings' messages add up as in the tensor recurrence.
        placed = 0
        for depth in range(min(deepest, size - 1), -1, -1):
            starts[depth], placed = placed, placed + starts[depth]
        for n in range(size):
            if depths[n] >= 0:
                order[starts[depths[n]]] = n
                starts[depths[n]] += 1
    return 0, 0, 0
