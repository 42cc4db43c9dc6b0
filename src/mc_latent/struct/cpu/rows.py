"""Loops over one row or matrix. The products take a semiring's `plus`, `times` and `zero`.

Matrices are K by K without padding. Vectors are padded with `zero` to a whole number of lanes.
"""

from collections.abc import Callable
from math import inf, nan
from typing import Any

from mc_latent.struct.cpu.lanes import (
    WIDE,
    WIDTH,
    evens,
    highs,
    keep,
    largest,
    like,
    load,
    load_wide,
    load_within,
    lows,
    maximum,
    nan_lanes,
    odds,
    store,
)
from mc_latent.struct.cpu.primitives import Pointer, at, compiled, inlined, never_inline, prefetch


@inlined
def matrix_times_vector(
    plus: Callable,
    times: Callable,
    zero: float,
    matrix: Pointer,
    vector: Pointer,
    size: int,
    out: Pointer,
    ahead: Pointer,
) -> bool:
    """`out[p] = ⊕_k matrix[p, k] ⊗ vector[k]`. Returns whether a term was NaN.

    Meanwhile the matrix at `ahead` is brought into the cache.
    """
    nans = 0
    for p in range(0, size, WIDTH):
        top, found = _four_rows(plus, times, zero, matrix, vector, size, p, ahead)
        bottom = top
        nans |= found
        if p + 4 < size:
            bottom, found = _four_rows(plus, times, zero, matrix, vector, size, p + 4, ahead)
            nans |= found
        store(out, p, keep(plus(lows(top, bottom), highs(top, bottom)), size - p, zero))
    return nans != 0


@inlined
def _four_rows(
    plus: Callable,
    times: Callable,
    zero: float,
    matrix: Pointer,
    vector: Pointer,
    size: int,
    p: int,
    ahead: Pointer,
) -> tuple[Any, int]:
    """Row p + i sums to lane i plus lane i + 4. Rows share the shuffles that add up lanes."""
    first, second, third, fourth = _rows_from(matrix, size, p)
    a = b = c = d = like(zero, matrix)
    nans = 0
    for k in range(0, size, WIDTH):
        prefetch(ahead, p * size + 4 * k)
        prefetch(ahead, p * size + 4 * k + WIDE)
        factor = load(vector, k)
        w = times(load_within(first, k, size, 0.0), factor)
        x = times(load_within(second, k, size, 0.0), factor)
        y = times(load_within(third, k, size, 0.0), factor)
        z = times(load_within(fourth, k, size, 0.0), factor)
        a, b, c, d = plus(a, w), plus(b, x), plus(c, y), plus(d, z)
        nans |= nan_lanes(w, x) | nan_lanes(y, z)
    a, c = plus(evens(a, b), odds(a, b)), plus(evens(c, d), odds(c, d))
    return plus(evens(a, c), odds(a, c)), nans


@inlined
def vector_times_matrix(
    plus: Callable,
    times: Callable,
    zero: float,
    vector: Pointer,
    matrix: Pointer,
    size: int,
    out: Pointer,
) -> None:
    """`out[k] = ⊕_p vector[p] ⊗ matrix[p, k]`."""
    for p in range(0, size, 4):
        first, second, third, fourth = _rows_from(matrix, size, p)
        a, b, c, d = vector[p], vector[p + 1], vector[p + 2], vector[p + 3]
        for k in range(0, size, WIDTH):
            w = times(load_within(first, k, size, zero), a)
            x = times(load_within(second, k, size, zero), b)
            y = times(load_within(third, k, size, zero), c)
            z = times(load_within(fourth, k, size, zero), d)
            terms = plus(plus(w, x), plus(y, z))
            store(out, k, plus(terms, load(out, k)) if p else terms)


@inlined
def _rows_from(matrix: Pointer, size: int, p: int) -> tuple[Pointer, Pointer, Pointer, Pointer]:
    """Four rows, with the last one standing in for those beyond it."""
    start, last = p * size, (size - 1) * size
    return (
        at(matrix, start),
        at(matrix, min(start + size, last)),
        at(matrix, min(start + 2 * size, last)),
        at(matrix, min(start + 3 * size, last)),
    )


@inlined
def peak(row: Pointer, size: int) -> float:
    """The largest entry, or NaN if there is one."""
    best, nans = like(-inf, row), 0
    for k in range(0, size, WIDTH):
        scores = load_within(row, k, size, -inf)
        best, nans = maximum(best, scores), nans | nan_lanes(scores, scores)
    return nan if nans else largest(best)


@inlined
def matrix_peak(matrix: Pointer, entries: int) -> float:
    """`peak`, for many entries."""
    a = b = load_wide(matrix, 0, entries, -inf)
    nans = nan_lanes(a, a)
    for k in range(WIDE, entries, 2 * WIDE):
        x, y = load_wide(matrix, k, entries, -inf), load_wide(matrix, k + WIDE, entries, -inf)
        a, b, nans = maximum(a, x), maximum(b, y), nans | nan_lanes(x, y)
    return nan if nans else largest(maximum(a, b))


@compiled
def fill(out: Pointer, size: int, value: float) -> None:
    never_inline()
    for k in range(size):
        out[k] = value


@compiled
def add_scaled(out: Pointer, row: Pointer, size: int, weight: float) -> None:
    whole = size - size % WIDTH
    for k in range(0, whole, WIDTH):
        store(out, k, load(out, k) + load(row, k) * weight)
    for k in range(whole, size):
        out[k] += row[k] * weight
