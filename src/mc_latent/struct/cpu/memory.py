"""What the kernel reads and writes."""

from typing import NamedTuple

from numpy import float64, int64

from mc_latent.struct.cpu.lanes import WIDTH
from mc_latent.struct.cpu.primitives import Pointer, compiled, inlined, pointer


class Tree(NamedTuple):
    """The inputs for one tree of the batch."""

    slots: int  # N, with padding
    size: int  # real nodes
    order: Pointer  # real nodes, children before their heads
    heads: Pointer
    node: Pointer
    edge: Pointer  # null if nodes are independent
    edge_stride: int  # 0 if they share a matrix
    labels: Pointer  # [samples, N]
    samples: int


class Edge(NamedTuple):
    """The matrix between a node and its head."""

    scores: Pointer
    offset: int  # from `Tree.edge`
    ahead: Pointer  # what to prefetch meanwhile: the processor cannot guess the next node


class Results(NamedTuple):
    """Where one tree's results go. Those not asked for are null."""

    totals: Pointer  # one, or one for each sample
    states: Pointer  # [N]
    weights: Pointer  # the gradients of `totals`; with them, the next three get gradients too
    nodes: Pointer  # [N, K]
    edges: Pointer  # [N, K, K]
    shared_edges: Pointer  # float64, zeroed, and laid out like `Tree.edge`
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


@compiled
def chart_words(slots: int, states: int, itemsize: int) -> int:
    """How many times 8 bytes an upward pass leaves behind."""
    return slots * (_width(states) * (8 + itemsize) // 8 + 3) + 1


@compiled
def scratch_words(slots: int, states: int, square: int) -> int:
    """`square` is the room for a matrix."""
    return (slots + 3) * _width(states) + slots + 2 * square + 2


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
    )


@inlined
def _width(states: int) -> int:
    return (states + WIDTH - 1) // WIDTH * WIDTH
