"""The Max semiring: the best score, its gradient, a best assignment and max-marginals."""

from math import inf, isnan, nan
from operator import add

from mc_latent.struct.cpu.lanes import WIDTH, find, keep, load, load_within, maximum, store
from mc_latent.struct.cpu.passes import Chart, Edge, Results, Tree, count, downward, spoil, upward
from mc_latent.struct.cpu.primitives import Pointer, address, at, inlined
from mc_latent.struct.cpu.rows import fill, matrix_times_vector, peak, vector_times_matrix


@inlined
def solve(tree: Tree, chart: Chart, spare: Chart, out: Results) -> None:
    """Fill in what `out` asks for."""
    size = chart.states
    for place in range(tree.size):
        n = tree.order[place]
        scores, belief = at(tree.node, n * size), at(chart.beliefs, n * chart.width)
        for k in range(0, size, WIDTH):
            store(belief, k, load_within(scores, k, size, -inf))
    total = upward(_send, _close, tree, chart)
    if address(out.totals):
        out.totals[0] = total
    if address(out.nodes):
        fill(out.nodes, tree.slots * size, 0.0 if address(out.weights) else -inf)
    if address(out.states):
        fill(out.states, tree.slots, -1.0)

    if isnan(total):
        if address(out.nodes):
            spoil(tree, size, out)
    elif address(out.states) or address(out.weights):
        downward(_choose_root, _choose, tree, chart, out, total)
        if address(out.weights) and total > -inf:
            count(tree, size, chart.best, out, out.weights[0])
    elif address(out.nodes) and total > -inf:
        downward(_root_max_marginal, _max_marginal, tree, chart, out, total)


@inlined
def _send(chart: Chart, n: int, head: int, edge: Edge) -> float:
    belief, above = at(chart.beliefs, n * chart.width), at(chart.beliefs, head * chart.width)
    message = at(chart.messages, n * chart.width)
    has_nan = matrix_times_vector(
        maximum, add, -inf, edge.scores, belief, chart.states, message, edge.ahead
    )
    for p in range(0, chart.states, WIDTH):
        store(above, p, load(above, p) + load(message, p))
    return nan if has_nan else 0.0


@inlined
def _close(chart: Chart, n: int) -> float:
    return peak(at(chart.beliefs, n * chart.width), chart.width)


@inlined
def _choose_root(chart: Chart, n: int, out: Results, total: float) -> None:
    _take_first_best(chart, n, at(chart.beliefs, n * chart.width), out)


@inlined
def _choose(chart: Chart, n: int, head: int, edge: Edge, out: Results, total: float) -> None:
    """One row is read again, which costs less than recording back-pointers for all."""
    row = at(edge.scores, chart.best[head] * chart.states)
    belief = at(chart.beliefs, n * chart.width)
    for k in range(0, chart.states, WIDTH):
        store(chart.row, k, load_within(row, k, chart.states, -inf) + load(belief, k))
    _take_first_best(chart, n, chart.row, out)


@inlined
def _take_first_best(chart: Chart, n: int, scores: Pointer, out: Results) -> None:
    best, state = peak(scores, chart.width), 0
    for k in range(chart.width - WIDTH, -1, -WIDTH):
        lane = find(load(scores, k), best)
        state = k + lane if lane < WIDTH else state
    chart.best[n] = state
    if address(out.states):
        out.states[n] = state


@inlined
def _root_max_marginal(chart: Chart, n: int, out: Results, total: float) -> None:
    fill(at(chart.marginals, n * chart.width), chart.width, total - _close(chart, n))
    _add_belief(chart, n, out)


@inlined
def _max_marginal(chart: Chart, n: int, head: int, edge: Edge, out: Results, total: float) -> None:
    above, message = at(chart.marginals, head * chart.width), at(chart.messages, n * chart.width)
    for p in range(0, chart.states, WIDTH):
        # `maximum` turns the NaN of -inf minus -inf into -inf: a forbidden state stays forbidden.
        others = maximum(load(above, p) - load(message, p), -inf)
        store(chart.row, p, keep(others, chart.states - p, -inf))
    marginal = at(chart.marginals, n * chart.width)
    vector_times_matrix(maximum, add, -inf, chart.row, edge.scores, chart.states, marginal)
    _add_belief(chart, n, out)


@inlined
def _add_belief(chart: Chart, n: int, out: Results) -> None:
    marginal, belief = at(chart.marginals, n * chart.width), at(chart.beliefs, n * chart.width)
    for k in range(0, chart.states, WIDTH):
        store(marginal, k, load(marginal, k) + load(belief, k))
    for k in range(chart.states):
        out.nodes[n * chart.states + k] = marginal[k]
