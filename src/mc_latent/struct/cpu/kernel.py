"""The compiled loop over a batch of trees, for one semiring and one precision."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mc_latent.struct.cpu import likelihood, max_step
from mc_latent.struct.cpu.compiling import compile_cached
from mc_latent.struct.cpu.lanes import WIDE
from mc_latent.struct.cpu.memory import Results, Tree, chart_words, make_chart, scratch_words
from mc_latent.struct.cpu.primitives import at, compiled, pointer
from mc_latent.struct.cpu.rows import fill


@cache
def kernel(log: bool, double: bool) -> Callable[..., None]:
    """Solves trees `first` to `last` of a batch.

    `strides` and `sizes` are a `Layout`'s, and `table` is a `Schedule`'s. `inputs` and `outputs`
    are addresses of contiguous tensors, 0 if absent, in the order of `Tree` and `Results`. The
    last output has `chart_words` for each tree, which a pass fills and its gradient then reads.
    """
    solve = likelihood.solve if log else max_step.solve
    real = np.float64 if double else np.float32
    belief, itemsize = np.float64 if log else real, 8 if double else 4

    def run(strides, sizes, table, inputs, outputs, first, last):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        slots, states = sizes[:2]
        square = states * states + WIDE if log and inputs[1] else 0
        words = 2 * chart_words(slots, states, itemsize) + scratch_words(slots, states, square)
        memory, shape = np.empty(words, np.float64), (slots, states, itemsize, square)
        batch = strides, sizes, table, inputs, outputs
        _solve_each(solve, real, belief, memory, shape, batch, first, last)

    name = f"{'log' if log else 'max'}_{real.__name__}"
    inputs = "i8[:, ::1], UniTuple(i8, 4), i4[::1], UniTuple(i8, 3), UniTuple(i8, 7), i8, i8"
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
    totals, best, weights, nodes, edges, shared_edges, kept = outputs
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
            kept != 0 and weights != 0,
        )
        if edges:  # here, where it leaves them in the cache
            fill(out.edges, slots * states * states, 0.0)
        if weights and samples == 1 and out.weights[0] == 0:  # as for most of a perceptron's trees
            fill(out.nodes, slots * states, 0.0)
        else:
            start = kept + index * room if kept else own
            solve(tree, make_chart(start, own + 2 * room, shape, real, belief), spare, out)
