# mypy: ignore-errors
# ruff: noqa: ANN001, ANN202, ANN201
"""The kernel: what `cpu.kernel` does for one tree. Outputs that are None are compiled away."""

import triton
import triton.language as tl

from mc_latent.struct import shapes
from mc_latent.struct.cuda.passes import BLOCK, INF, backtrack, downward, look_up, offsets, upward

IGNORED = tl.constexpr(shapes.IGNORED)


@triton.jit
def _fill(start, count, value):
    for first in range(0, count, BLOCK):
        entry = first + tl.arange(0, BLOCK)
        tl.store(start + entry, value, entry < count)


@triton.jit
def _label_range(tree, labels):
    """The lowest and highest label of the real nodes."""
    slots = tree[3]
    lowest, highest = tl.zeros((BLOCK,), tl.int64), tl.zeros((BLOCK,), tl.int64)
    for start in range(0, slots, BLOCK):
        n = start + tl.arange(0, BLOCK)
        label = tl.load(labels + n, tl.load(tree[0] + 2 * slots + n, n < slots, -1) >= 0, 0)
        label = tl.where(label == IGNORED, -1, label)
        lowest, highest = tl.minimum(lowest, label), tl.maximum(highest, label)
    return tl.min(lowest, 0), tl.max(highest, 0)


@triton.jit
def _observe(tree, labels, beliefs, out, weight, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    """log Z given the labels. With a `weight`, add its gradient too."""
    lowest, highest = _label_range(tree, labels)
    if (lowest < -1) | (highest >= tree[4]):
        kept = tl.full((), float("nan"), tl.float64)
    elif lowest < 0:
        kept = upward(tree, labels, beliefs, True, ROWS, WIDTH)
        if weight is not None:
            downward(tree, beliefs, out, kept, weight, True, ROWS, WIDTH)
    else:
        kept = look_up(tree, labels, out, None)
        if weight is not None:  # noqa: SIM102 - the first test is made when compiling
            if kept != -INF:
                look_up(tree, labels, out, weight)
    return kept


# One build serves all sizes and addresses, which lets `launch` keep it.
@triton.jit(
    do_not_specialize=["dims", "slots", "size", "edge_stride", "samples"],
    do_not_specialize_on_alignment=range(12),
)
def solve(
    strides,
    table,
    node,
    edge,
    labels,
    totals,
    states,
    weights,
    nodes,
    edges,
    shared,
    beliefs,
    dims,
    slots,
    size,
    edge_stride,
    samples,
    LOG: tl.constexpr,
    ROWS: tl.constexpr,
    WIDTH: tl.constexpr,
):
    index = tl.program_id(0).to(tl.int64)
    rest = index
    for dim in range(dims):
        row = strides + 5 * dim
        place, rest = rest % tl.load(row), rest // tl.load(row)
        table += place * tl.load(row + 1)
        node += place * tl.load(row + 2)
        if edge is not None:
            edge += place * tl.load(row + 3)
        if shared is not None:
            shared += place * tl.load(row + 3)
        if labels is not None:
            labels += place * tl.load(row + 4)
    beliefs += 2 * index * slots * size
    if nodes is not None:
        nodes += index * slots * size
        _fill(nodes, slots * size, 0.0 if LOG or weights is not None else -INF)
    if edges is not None:
        edges += index * slots * size * size
    tl.debug_barrier()
    of_node, of_edge = tl.zeros((), tl.float64), tl.zeros((), tl.float64)
    if labels is not None:  # they cancel out of a log-probability, and would cost it digits
        of_node, of_edge = offsets((table, node, edge, slots, size, edge_stride), ROWS, WIDTH)
    tree = (table, node, edge, slots, size, edge_stride, of_node, of_edge)
    out = (nodes, edges, shared)

    weight = tl.full((), 1.0 if labels is None else 0.0, node.dtype.element_ty)
    if weights is not None:
        if labels is None:
            weight = tl.load(weights + index)
        else:
            for sample in range(samples):
                own = tl.load(weights + index * samples + sample)
                kept = _observe(tree, labels + sample * slots, beliefs, out, own, ROWS, WIDTH)
                weight -= tl.where(kept == -INF, 0.0, tl.where(kept == kept, own, float("nan")))

    total = upward(tree, None, beliefs, LOG, ROWS, WIDTH)
    if totals is not None:
        if labels is None:
            tl.store(totals + index, total)
        else:
            for sample in range(samples):
                kept = _observe(tree, labels + sample * slots, beliefs, out, None, ROWS, WIDTH)
                log_prob = tl.where((kept == -INF) & (total == total), -INF, kept - total)
                tl.store(totals + index * samples + sample, tl.where(log_prob > 0, 0.0, log_prob))
    elif states is not None:
        states += index * slots
        _fill(states, slots, -1)
        tl.debug_barrier()
        if (total == total) | (weights is not None):
            backtrack(tree, beliefs, states, WIDTH)
        if weights is not None:  # noqa: SIM102
            if total != -INF:
                look_up(tree, states, out, tl.where(total == total, weight, float("nan")))
    else:
        downward(tree, beliefs, out, total, weight, LOG, ROWS, WIDTH)
