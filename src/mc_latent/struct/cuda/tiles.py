# mypy: ignore-errors
# ruff: noqa: ANN001, ANN201
"""Reading and reducing some rows of a matrix. `passes` says what `tree` holds."""

import triton
import triton.language as tl

INF = tl.constexpr(float("inf"))
# A tile is [ROWS, WIDTH / LANES, LANES]. That gives each row to a few neighbouring threads, where
# Triton would spread a row of [ROWS, WIDTH] over several warps.
LANES = tl.constexpr(8)


@triton.jit
def larger(left, right):
    return tl.maximum(left, right, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def peak(scores, axis: tl.constexpr):
    return tl.reduce(scores, axis, larger)


@triton.jit
def shift(top):
    return tl.where(top == -INF, 0.0, top)


@triton.jit
def head_of(tree, n):
    return -1 if tree[2] is None else tl.load(tree[0] + tree[3] + n)


@triton.jit
def by_column(vector):
    return tl.reshape(vector, (1, vector.shape[0] // LANES, LANES))


@triton.jit
def row_peaks(tile):
    return peak(peak(tile, 1), 1)


@triton.jit
def read_tile(tree, n, p, WIDTH: tl.constexpr):
    """Rows p of node n's matrix, each entry's place in it, and whether it has one."""
    k = tl.arange(0, WIDTH // LANES)[None, :, None] * LANES + tl.arange(0, LANES)[None, None, :]
    pair, inside = p[:, None, None] * tree[4] + k, (p[:, None, None] < tree[4]) & (k < tree[4])
    return tl.load(tree[2] + n * tree[5] + pair, inside, -INF), pair, inside


@triton.jit
def conditional(tile, centred):
    """exp(edge + belief) with each row over its peak, the rows' sums, and the peaks' logs.

    A row's own peak goes first, or a large offset would round the belief away.
    """
    offset = shift(row_peaks(tile))
    scores = (tile - offset[:, None, None]) + by_column(centred.to(tile.dtype))
    top = shift(row_peaks(scores))
    terms = tl.exp(scores - top[:, None, None])
    return terms, tl.sum(tl.sum(terms, 1), 1), offset.to(tl.float64) + top.to(tl.float64)


@triton.jit
def offsets(tree, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    """The peaks of the deepest node's scores and matrix, as a guess at any common offsets."""
    of_node, of_edge = tl.zeros((), tl.float64), tl.zeros((), tl.float64)
    n = tl.load(tree[0], tree[3] > 0, -1).to(tl.int64)
    if n >= 0:
        k = tl.arange(0, WIDTH)
        of_node += shift(peak(tl.load(tree[1] + n * tree[4] + k, k < tree[4], -INF), 0))
        if tree[2] is not None:  # noqa: SIM102 - the first test is made when compiling
            if head_of(tree, n) >= 0:
                top = tl.full((), -INF, tl.float64)
                for first in range(0, tree[4], ROWS):
                    tile = read_tile(tree, n, first + tl.arange(0, ROWS), WIDTH)[0]
                    top = larger(top, peak(row_peaks(tile), 0).to(tl.float64))
                of_edge += shift(top)
    return of_node, of_edge
