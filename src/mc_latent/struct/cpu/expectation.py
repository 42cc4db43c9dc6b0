"""Means and covariances of a sum f of node and edge terms, and samples, on top of the Log step.

    inside[n][k] = f's term for (n, k) + the `mean` of each of n's children at k
    mean[n][p]   = Σ_k p(n = k | head = p) (f's term for (n, p, k) + inside[n][k])

With f the score less a second model's, KL = E[f] - log Z + log Z', and without a second model that
is minus the entropy. Its gradient is f's covariance with the indicator of each state and pair. With
f the gradient by the marginals, the same covariance is the gradient through them.

These sums cancel, so they are float64, and each row's probabilities are normalised again in it.
"""

from math import inf, isnan, nan
from typing import NamedTuple

from mc_latent.struct.cpu.elementary import exp
from mc_latent.struct.cpu.lanes import WIDTH, like, load, load_within, maximum, store, summed
from mc_latent.struct.cpu.passes import Chart, Results, Tree, edge_of, head_of, spoil
from mc_latent.struct.cpu.primitives import Pointer, address, at, compiled, inlined, never_inline
from mc_latent.struct.cpu.rows import add_scaled, fill, peak
from mc_latent.struct.cpu.sum_product import add_joint, log_mass, recall, shift, weigh

_FORBIDDEN = -1e30  # for a term of -inf, whose product with its probability must be 0
_LARGEST_MASS = 1e7  # beyond this, the rounding of float64 would show in the difference


class _Rows(NamedTuple):
    """One node's."""

    inside: Pointer
    mean: Pointer
    scale: Pointer  # what normalises each row of its matrix
    marginal: Pointer
    covariance: Pointer


@inlined
def solve(tree: Tree, chart: Chart, spare: Chart, out: Results) -> None:
    """Fill in what `out` asks for. `spare` is for the second model."""
    if not out.resumed:
        chart.total[0] = log_mass(tree, chart, tree.labels)
    mass, other_mass, sign = chart.total[0], 0.0, -1.0
    if address(tree.draws):
        _sample(tree, chart, out.states, isnan(mass))
        return
    if address(tree.other_node):
        scores = tree.other_node, tree.other_edge
        other_mass, sign = log_mass(Tree(*(scores + tree[2:])), spare, tree.labels), 1.0
    mean = _upward(tree, chart, spare, out.direction)
    if address(out.totals):
        value = sign * (mean - mass + other_mass)
        exact = abs(mass) + abs(other_mass) < _LARGEST_MASS and abs(value) < inf
        out.totals[0] = max(value, 0.0) if exact else nan
        return
    fill(out.nodes, tree.slots * chart.states, 0.0)
    if isnan(mass):
        spoil(tree, chart.states, out)
    elif mass > -inf:
        _downward(tree, chart, spare, out, sign * out.weights[0] if address(out.weights) else 1.0)


@inlined
def _rows(chart: Chart, n: int) -> _Rows:
    width = chart.width
    start = at(chart.sums, 5 * n * width)
    return _Rows(
        start, at(start, width), at(start, 2 * width), at(start, 3 * width), at(start, 4 * width)
    )


@compiled
def _upward(tree: Tree, chart: Chart, spare: Chart, direction: Pointer) -> float:
    """E[f], with every score less its peak as in `log_mass`."""
    never_inline()
    size, total, made = chart.states, 0.0, 0
    for place in range(tree.size):
        n = tree.order[place]
        inside = _rows(chart, n).inside
        if address(direction):
            for k in range(0, size, WIDTH):
                store(inside, k, load_within(at(direction, n * size), k, size, 0.0))
        else:
            peaks = chart.node_peaks[n], spare.node_peaks[n]
            _contrast(tree.node, tree.other_node, n * size, size, peaks, inside)
    for place in range(tree.size):
        n = tree.order[place]
        own, head = _rows(chart, n), head_of(tree, n)
        if head < 0:
            weigh(chart, n)
            weights = terms = like(0.0, own.mean)
            for k in range(0, size, WIDTH):
                weight = like(load(chart.weights, k), own.mean)
                weights, terms = weights + weight, terms + weight * load(own.inside, k)
            own.scale[0] = 1 / summed(weights)
            own.mean[0] = summed(terms) * own.scale[0]
            total += own.mean[0]
            continue
        made = _read_edge(tree, chart, spare, direction, n, min(place + 1, tree.size - 1), made)
        above = _rows(chart, head).inside
        for p in range(size):
            weights = terms = like(0.0, own.mean)
            for k in range(0, size, WIDTH):
                weight, term = _entries(chart, own, p, k)
                weights, terms = weights + weight, terms + weight * term
            scale = own.scale[p] = 1 / max(summed(weights), 1e-30)
            mean = own.mean[p] = summed(terms) * scale
            above[p] += mean
    return total


@compiled
def _downward(tree: Tree, chart: Chart, spare: Chart, out: Results, factor: float) -> None:
    """Add `factor` times the covariances."""
    never_inline()
    size, made = chart.states, 0
    for place in range(tree.size - 1, -1, -1):
        n = tree.order[place]
        own, head = _rows(chart, n), head_of(tree, n)
        if head < 0:
            weigh(chart, n)
            for k in range(0, size, WIDTH):
                marginal = like(load(chart.weights, k), own.mean) * own.scale[0]
                store(own.marginal, k, marginal)
                store(own.covariance, k, marginal * (load(own.inside, k) - own.mean[0]))
        else:
            made = _read_edge(tree, chart, spare, out.direction, n, max(place - 1, 0), made)
            above = _rows(chart, head)
            fill(own.marginal, 2 * chart.width, 0.0)
            for p in range(size):
                share = above.marginal[p] * own.scale[p]
                offset = above.covariance[p] * own.scale[p] - share * own.mean[p]
                for k in range(0, size, WIDTH):
                    weight, term = _entries(chart, own, p, k)
                    joint = weight * (term * share + offset)
                    store(own.marginal, k, load(own.marginal, k) + weight * share)
                    store(own.covariance, k, load(own.covariance, k) + joint)
                    store(chart.joint, p * size + k, joint)
            add_joint(chart, n, n * tree.edge_stride, out, factor)
        add_scaled(at(out.nodes, n * size), own.covariance, size, factor)


@inlined
def _entries(chart: Chart, own: _Rows, p: int, k: int) -> tuple:
    """Of row p from column k on: probabilities before `scale`, and f's terms from there down."""
    size = chart.states
    weight = load_within(at(chart.matrix, p * size), k, size, 0.0) * load(chart.weights, k)
    return like(weight, own.inside), load(chart.terms, p * size + k) + load(own.inside, k)


@compiled
def _read_edge(
    tree: Tree, chart: Chart, spare: Chart, direction: Pointer, n: int, next_place: int, made: int
) -> int:
    """Make what `_entries` reads. Returns the address of the scores, which `made` was before."""
    never_inline()
    edge, entries = edge_of(tree, chart, n, next_place), chart.states * chart.states
    recall(chart, n, edge)
    if address(direction) and not made:
        fill(chart.terms, entries + WIDTH, 0.0)
    elif not address(direction) and made != address(edge.scores):
        peaks = chart.edge_peaks[n], spare.edge_peaks[n]
        fill(at(chart.terms, entries), WIDTH, 0.0)
        _contrast(tree.edge, tree.other_edge, edge.offset, entries, peaks, chart.terms)
    return address(edge.scores)


@inlined
def _contrast(
    ours: Pointer, theirs: Pointer, start: int, size: int, peaks: tuple, out: Pointer
) -> None:
    """What only `theirs` forbids gives +inf, and so a total that is not finite."""
    for k in range(0, size, WIDTH):
        terms = like(load_within(at(ours, start), k, size, 0.0), out) - peaks[0]
        if address(theirs):
            terms = terms - (like(load_within(at(theirs, start), k, size, 0.0), out) - peaks[1])
        store(out, k, maximum(terms, _FORBIDDEN))


@compiled
def _sample(tree: Tree, chart: Chart, states: Pointer, spoilt: bool) -> None:
    """From the roots down, each node inverts its distribution function given its head's state."""
    never_inline()
    size, scores, weights = chart.states, chart.sums, chart.row
    fill(states, tree.samples * tree.slots, -1.0)
    for place in range(-1 if spoilt else tree.size - 1, -1, -1):
        n = tree.order[place]
        head, belief = head_of(tree, n), at(chart.beliefs, n * chart.width)
        for start in range(0, tree.samples * tree.slots, tree.slots):
            row = at(tree.edge, n * tree.edge_stride + states[start + max(head, 0)] * size)
            for k in range(0, size, WIDTH):
                own = load(belief, k)
                store(scores, k, own if head < 0 else own + load_within(row, k, size, 0.0))
            top, mass, state = shift(peak(scores, chart.width)), 0.0, 0
            for k in range(0, size, WIDTH):
                store(weights, k, exp(like(load(scores, k) - top, weights)))
            for k in range(size):
                mass = scores[k] = mass + weights[k]
            for k in range(size - 1):
                state += scores[k] < (1 - tree.draws[start + n]) * mass
            states[start + n] = state
