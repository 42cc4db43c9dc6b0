"""The recurrence on one tree, with a semiring's steps as its parameters."""

from collections.abc import Callable
from math import nan

from mc_latent.struct.cpu.memory import Chart, Edge, Results, Tree
from mc_latent.struct.cpu.primitives import Pointer, address, at, compiled, inlined, never_inline
from mc_latent.struct.cpu.rows import fill

_CACHED_STATES = 160  # up to this K, a few matrices fit in a 512 kB cache


@inlined
def head_of(tree: Tree, n: int) -> int:
    """Without edge scores, every node is as good as a root."""
    return tree.heads[n] if address(tree.edge) else -1


@inlined
def _edge(tree: Tree, chart: Chart, n: int, next_place: int) -> Edge:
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
    total = 0.0
    for place in range(tree.size):
        n = tree.order[place]
        head = head_of(tree, n)
        if head < 0:
            total += close(chart, n)
        else:
            total += send(chart, n, head, _edge(tree, chart, n, min(place + 1, tree.size - 1)))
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
            descend(chart, n, head, _edge(tree, chart, n, max(place - 1, 0)), out, value)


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
