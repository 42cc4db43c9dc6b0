"""What the kernel reads and writes, and the recurrence with a semiring's steps as parameters."""

from collections.abc import Callable
from math import nan
from typing import NamedTuple

from numpy import float64, int64

from mc_latent.struct.cpu.lanes import WIDTH
from mc_latent.struct.cpu.primitives import (
    Pointer,
    address,
    at,
    compiled,
    inlined,
    never_inline,
    pointer,
)
from mc_latent.struct.cpu.rows import fill

_CACHED_STATES = 160  # up to this K, a few matrices fit in a 512 kB cache


class Tree(NamedTuple):
    """One tree of the batch, and its part of the inputs among `Operands`. Absent ones are null."""

    node: Pointer
    edge: Pointer  # null if nodes are independent
    edge_stride: int  # 0 if they share a matrix
    slots: int  # N, with padding
    size: int  # real nodes
    order: Pointer  # real nodes, children before their heads
    heads: Pointer
    samples: int
    labels: Pointer
    draws: Pointer
    other_node: Pointer
    other_edge: Pointer


class Edge(NamedTuple):
    """The matrix between a node and its head."""

    scores: Pointer
    offset: int  # from `Tree.edge`
    ahead: Pointer  # what to prefetch meanwhile: the processor cannot guess the next node


class Results(NamedTuple):
    """One tree's part of the other `Operands`."""

    weights: Pointer
    direction: Pointer
    totals: Pointer
    states: Pointer
    nodes: Pointer
    edges: Pointer
    shared_edges: Pointer
    resumed: bool  # the chart holds the upward pass already


class Chart(NamedTuple):
    """Working memory. A row has `width` entries: K, then padding. Max needs only some of it."""

    states: int  # K
    width: int
    # What the upward pass leaves behind.
    beliefs: Pointer  # a row per node
    messages: Pointer  # a row per node
    node_peaks: Pointer  # one per node
    edge_peaks: Pointer  # one per node
    by_rows: Pointer  # a flag per node
    total: Pointer
    # Scratch.
    marginals: Pointer  # a row per node
    best: Pointer  # a state per node
    row: Pointer
    weights: Pointer  # a row
    row_peaks: Pointer  # a row
    matrix: Pointer  # [K, K]
    joint: Pointer  # [K, K]
    source: Pointer  # the address of the scores that `matrix` was made from
    source_peak: Pointer
    terms: Pointer  # [K, K], for expectations
    sums: Pointer  # five rows per node, for expectations


@compiled
def chart_words(slots: int, states: int, itemsize: int) -> int:
    """How many times 8 bytes an upward pass leaves behind."""
    return slots * (_width(states) * (8 + itemsize) // 8 + 3) + 1


@compiled
def scratch_words(slots: int, states: int, square: int) -> int:
    """`square` is the room for a matrix."""
    return (6 * slots + 3) * _width(states) + slots + 3 * square + 2


@inlined
def make_chart(start: int, scratch: int, shape: tuple, real: type, belief: type) -> Chart:
    """Cut up `chart_words` at `start`, and `scratch_words` at `scratch`."""
    slots, states, itemsize, square = shape
    width = _width(states)
    rows = slots * width
    per_node, single = start + rows * (8 + itemsize), scratch + 8 * (rows + slots)
    matrices = single + 24 * width
    return Chart(
        states=states,
        width=width,
        beliefs=pointer(start, 0, belief),
        messages=pointer(start + 8 * rows, 0, real),
        node_peaks=pointer(per_node, 0, float64),
        edge_peaks=pointer(per_node, slots, float64),
        by_rows=pointer(per_node, 2 * slots, int64),
        total=pointer(per_node, 3 * slots, float64),
        marginals=pointer(scratch, 0, real),
        best=pointer(scratch, rows, int64),
        row=pointer(single, 0, real),
        weights=pointer(single + 16 * width, 0, real),
        row_peaks=pointer(single, width, float64),
        matrix=pointer(matrices, 0, real),
        joint=pointer(matrices + 8 * square, 0, real),
        source=pointer(matrices, 2 * square, int64),
        source_peak=pointer(matrices, 2 * square + 1, float64),
        terms=pointer(matrices, 2 * square + 2, float64),
        sums=pointer(matrices, 3 * square + 2, float64),
    )


@inlined
def _width(states: int) -> int:
    return (states + WIDTH - 1) // WIDTH * WIDTH


@inlined
def head_of(tree: Tree, n: int) -> int:
    """Without edge scores, every node is as good as a root."""
    return tree.heads[n] if address(tree.edge) else -1


@inlined
def edge_of(tree: Tree, chart: Chart, n: int, next_place: int) -> Edge:
    offset, ahead = n * tree.edge_stride, tree.order[next_place] * tree.edge_stride
    if chart.states > _CACHED_STATES:
        ahead = offset + 8 * chart.states
    return Edge(at(tree.edge, offset), offset, at(tree.edge, ahead))


@inlined
def upward(send: Callable, close: Callable, tree: Tree, chart: Chart) -> float:
    """From the leaves to the roots (Algorithm 1 of Li, Wu and Lan, 2018). Returns the total.

    The beliefs start as the node scores. `send` multiplies a node's message into its head's
    belief, and returns any constant that it took out. `close` sums a root's belief.
    """
    if chart.width == WIDTH:
        return _upward(send, close, tree, _narrow(chart, WIDTH))
    if chart.width == 2 * WIDTH:
        return _upward(send, close, tree, _narrow(chart, 2 * WIDTH))
    return _upward(send, close, tree, chart)


@inlined
def _narrow(chart: Chart, width: int) -> Chart:
    """The same chart, written so that the compiler knows its width and unrolls the loops."""
    sizes = width - WIDTH + ((chart.states - 1) & (WIDTH - 1)) + 1, width
    return Chart(*(sizes + chart[2:]))


@inlined
def _upward(send: Callable, close: Callable, tree: Tree, chart: Chart) -> float:
    total = 0.0
    for place in range(tree.size):
        n = tree.order[place]
        head = head_of(tree, n)
        if head < 0:
            total += close(chart, n)
        else:
            total += send(chart, n, head, edge_of(tree, chart, n, min(place + 1, tree.size - 1)))
    return total


@inlined
def downward(
    at_root: Callable, descend: Callable, tree: Tree, chart: Chart, out: Results, value: float
) -> None:
    """Visit each node after its head. `value` is handed on to the steps."""
    for place in range(tree.size - 1, -1, -1):
        n = tree.order[place]
        head = head_of(tree, n)
        if head < 0:
            at_root(chart, n, out, value)
        else:
            descend(chart, n, head, edge_of(tree, chart, n, max(place - 1, 0)), out, value)


@compiled
def count(tree: Tree, size: int, states: Pointer, out: Results, weight: float) -> None:
    """Add `weight` to the gradient of each score that the assignment `states` uses."""
    never_inline()
    for place in range(tree.size):
        n = tree.order[place]
        head = head_of(tree, n)
        out.nodes[n * size + states[n]] += weight
        if head >= 0:
            pair = states[head] * size + states[n]
            if address(out.edges):
                out.edges[n * size * size + pair] += weight
            elif address(out.shared_edges):
                out.shared_edges[n * tree.edge_stride + pair] += weight


@compiled
def spoil(tree: Tree, size: int, out: Results) -> None:
    """NaN at every real node and edge, so that a NaN among the scores cannot go unseen."""
    never_inline()
    for place in range(tree.size):
        n = tree.order[place]
        fill(at(out.nodes, n * size), size, nan)
        if head_of(tree, n) >= 0:
            if address(out.edges):
                fill(at(out.edges, n * size * size), size * size, nan)
            elif address(out.shared_edges):
                fill(at(out.shared_edges, n * tree.edge_stride), size * size, nan)
