"""The compiled loop over a batch of trees, for one semiring and one precision."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mc_latent.struct.cpu import likelihood, max_step
from mc_latent.struct.cpu.compiling import compile_cached
from mc_latent.struct.cpu.lanes import WIDE, WIDTH
from mc_latent.struct.cpu.memory import Chart, Results, Tree, at, compiled, inlined, pointer
from mc_latent.struct.cpu.rows import fill


@cache
def kernel(log: bool, double: bool) -> Callable[..., None]:
    """Solves trees `first` to `last` of a batch.

    `strides` and `sizes` are a `Layout`'s, and `table` is a `Schedule`'s. `inputs` and `outputs`
    are addresses of contiguous tensors, 0 if absent, in the order of `Tree` and `Results`.
    """
    solve = likelihood.solve if log else max_step.solve
    real = np.float64 if double else np.float32
    belief = np.float64 if log else real

    def run(strides, sizes, table, inputs, outputs, first, last):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        slots, states = sizes[:2]
        width = (states + WIDTH - 1) // WIDTH * WIDTH
        square = states * states + WIDE if log and inputs[1] else 0
        memory = np.empty((4 * width + 4) * slots + 2 * (width + square + 1), np.float64)
        shape = slots, states, width, square
        batch = strides, sizes, table, inputs, outputs
        _solve_each(solve, real, belief, memory, shape, batch, first, last)

    name = f"{'log' if log else 'max'}_{real.__name__}"
    inputs = "i8[:, ::1], UniTuple(i8, 4), i4[::1], UniTuple(i8, 3), UniTuple(i8, 6), i8, i8"
    return compile_cached(run, name, f"void({inputs})")


@compiled
def _solve_each(
    solve: Callable,
    real: type,
    belief: type,
    memory: np.ndarray,
    shape: tuple,
    batch: tuple,
    first: int,
    last: int,
) -> None:
    """A function of its own, since Numba frees `memory` after the last line that names it."""
    strides, (slots, states, edge_stride, samples), table, (node, edge, labels), outputs = batch
    totals, best, weights, nodes, edges, shared_edges = outputs
    chart = _chart(memory.ctypes.data, shape, real, belief)
    for index in range(first, last):
        in_table = in_node = in_edge = in_labels = 0
        rest = index
        for dim in range(len(strides)):
            place, rest = rest % strides[dim, 0], rest // strides[dim, 0]
            in_table += place * strides[dim, 1]
            in_node += place * strides[dim, 2]
            in_edge += place * strides[dim, 3]
            in_labels += place * strides[dim, 4]
        order = pointer(table.ctypes.data, in_table, np.int32)
        size = slots
        while size and order[size - 1] < 0:
            size -= 1
        tree = Tree(
            slots,
            size,
            order,
            at(order, slots),
            pointer(node, in_node, real),
            pointer(edge, in_edge, real),
            edge_stride,
            pointer(labels, in_labels, np.int64),
            samples,
        )
        out = Results(
            pointer(totals, index * samples, real),
            pointer(best, index * slots, np.int64),
            pointer(weights, index * samples, real),
            pointer(nodes, index * slots * states, real),
            pointer(edges, index * slots * states * states, real),
            pointer(shared_edges, in_edge, np.float64),
        )
        if weights and samples == 1 and out.weights[0] == 0:  # as for most of a perceptron's trees
            fill(out.nodes, slots * states, 0.0)
        else:
            solve(tree, chart, out)


@inlined
def _chart(start: int, shape: tuple, real: type, belief: type) -> Chart:
    """Cut the memory up, with eight bytes for each entry of any type."""
    slots, states, width, square = shape
    rows, row, each = 8 * slots * width, 8 * width, 8 * slots
    single_rows = np.int64(start) + 4 * rows
    matrices = single_rows + 2 * row
    per_node = matrices + 16 * square
    chart = Chart(
        states=states,
        width=width,
        beliefs=pointer(start, 0, belief),
        messages=pointer(single_rows - 3 * rows, 0, real),
        marginals=pointer(single_rows - 2 * rows, 0, real),
        weights=pointer(single_rows - rows, 0, real),
        row=pointer(single_rows, 0, real),
        row_peaks=pointer(single_rows + row, 0, np.float64),
        matrix=pointer(matrices, 0, real),
        joint=pointer(matrices + 8 * square, 0, real),
        best=pointer(per_node, 0, np.int64),
        node_peaks=pointer(per_node + each, 0, np.float64),
        edge_peaks=pointer(per_node + 2 * each, 0, np.float64),
        by_rows=pointer(per_node + 3 * each, 0, np.int64),
        source=pointer(per_node + 4 * each, 0, np.int64),
        source_peak=pointer(per_node + 4 * each, 1, np.float64),
    )
    chart.source[0] = 0
    for k in range(width):
        chart.row_peaks[k] = 0.0
    return chart
