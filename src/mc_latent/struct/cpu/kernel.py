"""The compiled loop over a batch of trees, for one pass and one precision."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mc_latent.struct.cpu import expectation, max_product, sum_product
from mc_latent.struct.cpu.compiling import compile_cached
from mc_latent.struct.cpu.lanes import WIDE
from mc_latent.struct.cpu.passes import Results, Tree, chart_words, make_chart, scratch_words
from mc_latent.struct.cpu.primitives import at, compiled, pointer
from mc_latent.struct.cpu.rows import fill


@cache
def kernel(name: str, double: bool) -> Callable[..., None]:
    """Solves trees `first` to `last` of a batch.

    `strides` and `sizes` are a `Batching`'s, and `table` is a `Schedule`'s. `operands` are the
    addresses of `Operands`, 0 if absent. Their `charts` has `chart_words` for each tree.
    """
    solve = {"max": max_product, "log": sum_product, "expectation": expectation}[name].solve
    real, log = np.float64 if double else np.float32, name != "max"
    belief, itemsize = np.float64 if log else real, 8 if double else 4

    def run(strides, sizes, table, operands, first, last):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        slots, states = sizes[:2]
        square = states * states + WIDE if log and operands[1] else 0
        words = 2 * chart_words(slots, states, itemsize) + scratch_words(slots, states, square)
        memory, shape = np.empty(words, np.float64), (slots, states, itemsize, square)
        batch = strides, sizes, table, operands, first, last
        _solve_each(solve, real, belief, memory, shape, batch)

    signature = "void(i8[:, ::1], UniTuple(i8, 4), i4[::1], UniTuple(i8, 14), i8, i8)"
    return compile_cached(run, f"{name}_{real.__name__}", signature)


@compiled
def _solve_each(
    solve: Callable, real: type, belief: type, memory: np.ndarray, shape: tuple, batch: tuple
) -> None:
    """A function of its own, since Numba frees `memory` after the last line that names it."""
    strides, (slots, states, edge_stride, samples), table, operands, first, last = batch
    node, edge, labels, draws, other_node, other_edge, weights, direction = operands[:8]
    totals, chosen, nodes, edges, shared_edges, kept = operands[8:]
    own, room = int(np.int64(memory.ctypes.data)), 8 * chart_words(slots, states, shape[2])
    spare = make_chart(own + room, own + 2 * room, shape, real, belief)
    spare.source[0] = 0
    fill(spare.row_peaks, spare.width, 0.0)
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
            pointer(node, in_node, real),
            pointer(edge, in_edge, real),
            edge_stride,
            slots,
            size,
            order,
            at(order, slots),
            samples,
            pointer(labels, in_labels, np.int64),
            pointer(draws, in_labels, real),
            pointer(other_node, in_node, real),
            pointer(other_edge, in_edge, real),
        )
        out = Results(
            pointer(weights, index * samples, real),
            pointer(direction, index * slots * states, real),
            pointer(totals, index * samples, real),
            pointer(chosen, index * samples * slots, np.int64),
            pointer(nodes, index * slots * states, real),
            pointer(edges, index * slots * states * states, real),
            pointer(shared_edges, in_edge, np.float64),
            kept != 0 and (weights | direction) != 0,
        )
        if edges:  # here, where it leaves them in the cache
            fill(out.edges, slots * states * states, 0.0)
        if weights and samples == 1 and out.weights[0] == 0:  # as for most of a perceptron's trees
            fill(out.nodes, slots * states, 0.0)
        else:
            start = kept + index * room if kept else own
            solve(tree, make_chart(start, own + 2 * room, shape, real, belief), spare, out)
