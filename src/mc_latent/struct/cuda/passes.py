# mypy: ignore-errors
# ruff: noqa: ANN001, ANN201
"""The passes over one tree. Triton reads annotations as its own types, so there are none.

`tree` is (table, node, edge, N, K, edge_stride, node_offset, edge_offset), and `out` is (nodes,
edges, shared_edges), as in `cpu.passes`. A matrix is read ROWS rows at a time, each padded to
WIDTH. Beliefs and marginals live in global memory, so a barrier follows each node. Log beliefs are
float64, and Log totals leave out the offsets.
"""

import triton
import triton.language as tl

BLOCK = tl.constexpr(512)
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


@triton.jit
def upward(tree, labels, beliefs, LOG: tl.constexpr, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    """The best score or log Z, over the assignments that agree with `labels` if there are any."""
    table, node, slots, size = tree[0], tree[1], tree[3], tree[4]
    tl.debug_barrier()
    for start in range(0, slots * size, BLOCK):
        entry = start + tl.arange(0, BLOCK)
        inside = entry < slots * size
        scores = tl.load(node + entry, inside)
        if LOG:
            scores = scores.to(tl.float64) - tree[6]
        if labels is not None:
            label = tl.load(labels + entry // size, inside)
            scores = tl.where((label < 0) | (label == entry % size), scores, -INF)
        tl.store(beliefs + entry, scores, inside)
    tl.debug_barrier()

    k = tl.arange(0, WIDTH)
    total = tl.zeros((), tl.float64)
    for place in range(slots):
        n = tl.load(table + place).to(tl.int64)
        if n >= 0:
            head = head_of(tree, n)
            belief = tl.load(beliefs + n * size + k, k < size, -INF)
            if LOG:
                top = peak(belief, 0)
                total += top
                belief -= shift(top)
            if head < 0:
                if LOG:
                    mass = tl.sum(tl.exp(belief.to(node.dtype.element_ty)), 0)
                    total += tl.log(mass.to(tl.float64))
                else:
                    total += peak(belief, 0).to(tl.float64)
            elif tree[2] is not None:
                for first in range(0, size, ROWS):
                    p = first + tl.arange(0, ROWS)
                    above = tl.load(beliefs + head * size + p, p < size)
                    tile = read_tile(tree, n, p, WIDTH)[0]
                    if LOG:
                        _, masses, shifts = conditional(tile, belief)
                        message = (shifts - tree[7]) + tl.log(masses).to(tl.float64)
                    else:
                        message = row_peaks(tile + by_column(belief))
                    tl.store(beliefs + head * size + p, above + message, p < size)
                tl.debug_barrier()
    return total


@triton.jit
def add_to_edges(tree, out, n, pair, values, inside):
    if out[1] is not None:
        tl.atomic_add(out[1] + n * tree[4] * tree[4] + pair, values, inside, sem="relaxed")
    if out[2] is not None:
        tl.atomic_add(out[2] + n * tree[5] + pair, values.to(tl.float64), inside, sem="relaxed")


@triton.jit
def downward(
    tree, beliefs, out, total, weight, LOG: tl.constexpr, ROWS: tl.constexpr, WIDTH: tl.constexpr
):
    """Store max-marginals, or add `weight` times the marginals. A NaN total makes them NaN."""
    table, slots, size = tree[0], tree[3], tree[4]
    real = tree[1].dtype.element_ty
    marginals = beliefs + slots * size
    k = tl.arange(0, WIDTH)
    for back in range(slots):
        n = tl.load(table + slots - 1 - back).to(tl.int64)
        if (n >= 0) & (total != -INF):
            head = head_of(tree, n)
            belief = tl.load(beliefs + n * size + k, k < size, -INF)
            if LOG:
                centred = belief - shift(peak(belief, 0))
                marginal = tl.exp(centred.to(real)) + (total - total).to(real)
            else:
                marginal = belief + (total.to(real) - peak(belief, 0))
            if tree[2] is not None:  # noqa: SIM102 - the first test is made when compiling
                if head >= 0:
                    marginal = tl.full((WIDTH,), 0.0 if LOG else -INF, real)
                    for first in range(0, size, ROWS):
                        p = first + tl.arange(0, ROWS)
                        above = tl.load(marginals + head * size + p, p < size, 0.0).to(real)
                        tile, pair, inside = read_tile(tree, n, p, WIDTH)
                        if LOG:
                            terms, masses, _ = conditional(tile, centred)
                            joint = terms * (above / tl.maximum(masses, 0.5))[:, None, None]
                            marginal += tl.reshape(tl.sum(joint, 0), (WIDTH,))
                            add_to_edges(tree, out, n, pair, joint * weight, inside)
                        else:
                            others = above - shift(row_peaks(tile + by_column(belief)))
                            best = peak(tile + others[:, None, None], 0)
                            marginal = larger(marginal, tl.reshape(best, (WIDTH,)) + belief)
            if LOG:
                marginal /= tl.sum(marginal, 0)
                tl.atomic_add(out[0] + n * size + k, marginal * weight, k < size, sem="relaxed")
            else:
                tl.store(out[0] + n * size + k, marginal, k < size)
            tl.store(marginals + n * size + k, marginal, k < size)
            tl.debug_barrier()


@triton.jit
def backtrack(tree, beliefs, states, WIDTH: tl.constexpr):
    """A best assignment. A tie goes to the lowest state."""
    table, slots, size = tree[0], tree[3], tree[4]
    k = tl.arange(0, WIDTH)
    for back in range(slots):
        n = tl.load(table + slots - 1 - back).to(tl.int64)
        if n >= 0:
            head = head_of(tree, n)
            scores = tl.load(beliefs + n * size + k, k < size, -INF)
            if tree[2] is not None:  # noqa: SIM102
                if head >= 0:
                    row = tree[2] + n * tree[5] + tl.load(states + head) * size
                    scores += tl.load(row + k, k < size, -INF)
            # Bounded, since it is an index and a NaN can win in any lane.
            tl.store(states + n, tl.minimum(tl.argmax(scores, 0, tie_break_left=True), size - 1))
            tl.debug_barrier()


@triton.jit
def look_up(tree, states, out, weight):
    """The score of a whole assignment. With a `weight`, add its gradient too."""
    table, slots, size = tree[0], tree[3], tree[4]
    terms = tl.zeros((BLOCK,), tl.float64)
    for start in range(0, slots, BLOCK):
        n = start + tl.arange(0, BLOCK).to(tl.int64)
        used = tl.load(table + 2 * slots + n, n < slots, -1) >= 0
        state = tl.load(states + n, used, 0)
        terms += tl.where(used, tl.load(tree[1] + n * size + state, used) - tree[6], 0.0)
        if weight is not None:
            weights = tl.zeros((BLOCK,), tree[1].dtype.element_ty) + weight
            tl.atomic_add(out[0] + n * size + state, weights, used, sem="relaxed")
        if tree[2] is not None:
            head = tl.load(table + slots + n, used, -1)
            pair = tl.load(states + head, head >= 0, 0) * size + state
            scores = tl.load(tree[2] + n * tree[5] + pair, head >= 0)
            terms += tl.where(head >= 0, scores - tree[7], 0.0)
            if weight is not None:
                add_to_edges(tree, out, n, pair, weights, head >= 0)
    return tl.sum(terms, 0)
