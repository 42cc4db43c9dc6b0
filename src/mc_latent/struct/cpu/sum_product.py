"""The Log semiring: log Z, marginals, log-probabilities and their gradients.

A step multiplies a matrix and a vector of exponentials. Each node's scores and each matrix lose
their peak first, and beliefs are float64, so neither a common offset nor depth costs precision.

    p(node = k | head = p) = matrix[p, k] weights[k] / messages[p]

A shared matrix is exponentiated once. If a message underflows, the node is redone `by_rows`: each
row takes in the belief and loses a peak of its own, which is exact at any scale.
"""

from math import inf, isnan, nan
from operator import add, mul

from numpy import float64, int64

from mc_latent.struct.cpu.elementary import exp, log
from mc_latent.struct.cpu.lanes import (
    WIDE,
    WIDTH,
    keep,
    largest,
    like,
    load,
    load_wide,
    load_within,
    maximum,
    store,
    summed,
)
from mc_latent.struct.cpu.passes import (
    Chart,
    Edge,
    Results,
    Tree,
    count,
    downward,
    head_of,
    spoil,
    upward,
)
from mc_latent.struct.cpu.primitives import (
    Pointer,
    address,
    at,
    compiled,
    inlined,
    never_inline,
    pointer,
    prefetch,
)
from mc_latent.struct.cpu.rows import (
    add_scaled,
    fill,
    matrix_peak,
    matrix_times_vector,
    peak,
    vector_times_matrix,
)
from mc_latent.struct.shapes import IGNORED

# The square root of the least float32: terms that underflow are no more than this part of the sum.
_LEAST_MESSAGE = 1e-19


@inlined
def solve(tree: Tree, chart: Chart, spare: Chart, out: Results) -> None:
    """Fill in what `out` asks for. `spare` is for the passes over partial labels."""
    if not out.resumed:
        chart.total[0] = log_mass(tree, chart, pointer(0, 0, int64))
    mass = chart.total[0]
    if address(out.nodes):
        fill(out.nodes, tree.slots * chart.states, 0.0)

    weight = 1.0
    if address(tree.labels):
        weight = _condition(tree, chart, spare, out)
    elif address(out.weights):
        weight = out.weights[0]
    elif address(out.totals):
        out.totals[0] = mass + _peaks(tree, chart)
    if address(out.nodes):
        _spread(tree, chart, out, mass, weight)


@inlined
def _condition(tree: Tree, chart: Chart, spare: Chart, out: Results) -> float:
    """Each sample's log-probability, or its numerator's gradient. Returns the weight of log Z."""
    mass, weight = chart.total[0], 0.0
    for sample in range(tree.samples):
        labels = at(tree.labels, sample * tree.slots)
        lowest = highest = 0
        for place in range(tree.size):
            label = labels[tree.order[place]]
            lowest, highest = min(lowest, -1 if label == IGNORED else label), max(highest, label)
        if lowest < -1 or highest >= chart.states:
            kept = nan
        elif lowest < 0:
            kept = log_mass(tree, spare, labels)
        else:
            kept = _score(tree, chart, labels)

        if address(out.totals):
            log_prob = -inf if kept == -inf and not isnan(mass) else kept - mass
            out.totals[sample] = 0.0 if log_prob > 0 else log_prob
        elif kept != -inf:
            weight -= out.weights[sample]
            if lowest < 0 or isnan(kept):
                _spread(tree, spare, out, kept, float64(out.weights[sample]))
            else:
                count(tree, chart.states, labels, out, out.weights[sample])
    return weight


@compiled
def log_mass(tree: Tree, chart: Chart, labels: Pointer) -> float:
    """log Z without `_peaks`, over the assignments that agree with the labels, if any."""
    never_inline()
    size = chart.states
    for place in range(tree.size):
        n = tree.order[place]
        scores, belief = at(tree.node, n * size), at(chart.beliefs, n * chart.width)
        top = chart.node_peaks[n] = shift(peak(scores, size))
        for k in range(0, size, WIDTH):
            store(belief, k, like(load_within(scores, k, size, -inf), belief) - top)
        if address(labels) and labels[n] >= 0:
            fill(belief, size, -inf)
            belief[labels[n]] = scores[labels[n]] - top
    return upward(_send, _close, tree, chart)


@inlined
def _peaks(tree: Tree, chart: Chart) -> float:
    total = 0.0
    for place in range(tree.size):
        n = tree.order[place]
        total += chart.node_peaks[n] + (chart.edge_peaks[n] if head_of(tree, n) >= 0 else 0.0)
    return total


@inlined
def _score(tree: Tree, chart: Chart, states: Pointer) -> float:
    """The score of an assignment without `_peaks`."""
    total = 0.0
    for place in range(tree.size):
        n = tree.order[place]
        head = head_of(tree, n)
        total += tree.node[n * chart.states + states[n]] - chart.node_peaks[n]
        if head >= 0:
            pair = states[head] * chart.states + states[n]
            total += tree.edge[n * tree.edge_stride + pair] - chart.edge_peaks[n]
    return total


@compiled
def _spread(tree: Tree, chart: Chart, out: Results, mass: float, weight: float) -> None:
    """Add `weight` times the marginals of the last upward pass."""
    never_inline()
    if isnan(mass):
        spoil(tree, chart.states, out)
    elif mass > -inf:
        downward(_root_marginal, _descend, tree, chart, out, weight)


@inlined
def shift(peak: float) -> float:
    """What to subtract from scores with this peak: a row of -inf stays so, and +inf is NaN."""
    return 0.0 if peak == -inf else peak + (peak - peak)


@inlined
def _send(chart: Chart, n: int, head: int, edge: Edge) -> float:
    size, start = chart.states, n * chart.width
    weights, message = chart.weights, at(chart.messages, start)
    top = _centre(chart, n)
    weigh(chart, n)
    if address(edge.scores) != chart.source[0]:
        _exponentiate(chart, edge, shift(matrix_peak(edge.scores, size * size)))
    edge_peak = chart.edge_peaks[n] = chart.source_peak[0]
    matrix_times_vector(add, mul, 0.0, chart.matrix, weights, size, message, chart.matrix)

    shortfall = like(-inf, message)
    for p in range(0, size, WIDTH):
        shortfall = maximum(shortfall, keep(load(message, p) * -1.0, size - p, -inf))
    by_rows = chart.by_rows[n] = largest(shortfall) > -_LEAST_MESSAGE
    if by_rows:
        _exponentiate_by_rows(chart, n, edge)

    above = at(chart.beliefs, head * chart.width)
    for p in range(0, size, WIDTH):
        belief = load(above, p) + log(load(message, p))
        store(above, p, belief + load(chart.row_peaks, p) if by_rows else belief)
    return top + (edge_peak - edge_peak)


@inlined
def _close(chart: Chart, n: int) -> float:
    top = _centre(chart, n)
    weigh(chart, n)
    mass = _sum(chart.weights, chart.width)
    return top + largest(log(like(mass, chart.beliefs)))


@inlined
def _root_marginal(chart: Chart, n: int, out: Results, weight: float) -> None:
    marginal = at(chart.marginals, n * chart.width)
    for k in range(0, chart.states, WIDTH):
        store(marginal, k, 1.0)
    weigh(chart, n)
    _finish_marginal(chart, n, out, weight)


@inlined
def _descend(chart: Chart, n: int, head: int, edge: Edge, out: Results, weight: float) -> None:
    size, start = chart.states, n * chart.width
    recall(chart, n, edge)
    above, message = at(chart.marginals, head * chart.width), at(chart.messages, start)
    for p in range(0, size, WIDTH):
        store(chart.row, p, load(above, p) / maximum(load(message, p), _LEAST_MESSAGE))
    vector_times_matrix(add, mul, 0.0, chart.row, chart.matrix, size, at(chart.marginals, start))
    _finish_marginal(chart, n, out, weight)

    if address(out.edges) or address(out.shared_edges):
        for p in range(size):
            # A row's last lanes spill into the next row, which then overwrites them.
            row, joint, factor = at(chart.matrix, p * size), at(chart.joint, p * size), chart.row[p]
            for k in range(0, size, WIDTH):
                store(joint, k, load(row, k) * factor * load(chart.weights, k))
        add_joint(chart, n, edge.offset, out, weight)


@inlined
def recall(chart: Chart, n: int, edge: Edge) -> None:
    """Make `matrix` and `weights` again, as `_send` had them."""
    if chart.by_rows[n]:
        _exponentiate_by_rows(chart, n, edge)
    else:
        weigh(chart, n)
        if address(edge.scores) != chart.source[0]:
            _exponentiate(chart, edge, chart.edge_peaks[n])


@inlined
def add_joint(chart: Chart, n: int, offset: int, out: Results, weight: float) -> None:
    """Add `weight` times `joint` to the results for n's edge, whose scores are at `offset`."""
    entries = chart.states * chart.states
    if address(out.edges):
        add_scaled(at(out.edges, n * entries), chart.joint, entries, weight)
    elif address(out.shared_edges):
        add_scaled(at(out.shared_edges, offset), chart.joint, entries, weight)


@inlined
def _finish_marginal(chart: Chart, n: int, out: Results, weight: float) -> None:
    """Multiply by the node's weights and normalise, which also stops errors adding up by depth."""
    marginal = at(chart.marginals, n * chart.width)
    for k in range(0, chart.states, WIDTH):
        store(marginal, k, load(marginal, k) * load(chart.weights, k))
    mass = _sum(marginal, chart.width)
    for k in range(0, chart.states, WIDTH):
        store(marginal, k, load(marginal, k) / mass)
    add_scaled(at(out.nodes, n * chart.states), marginal, chart.states, weight)


@inlined
def _centre(chart: Chart, n: int) -> float:
    """Take the peak out of a belief, and return it."""
    belief = at(chart.beliefs, n * chart.width)
    top = peak(belief, chart.width)
    for k in range(0, chart.states, WIDTH):
        store(belief, k, load(belief, k) - (0.0 if top == -inf else top))
    return top


@inlined
def weigh(chart: Chart, n: int) -> None:
    belief = at(chart.beliefs, n * chart.width)
    for k in range(0, chart.states, WIDTH):
        store(chart.weights, k, exp(like(load(belief, k), chart.weights)))


@inlined
def _exponentiate(chart: Chart, edge: Edge, edge_peak: float) -> None:
    entries = chart.states * chart.states
    for k in range(0, entries, WIDE):
        prefetch(edge.ahead, k)
        store(chart.matrix, k, exp(load_wide(edge.scores, k, entries, -inf) - edge_peak))
    chart.source[0], chart.source_peak[0] = address(edge.scores), edge_peak


@compiled
def _exponentiate_by_rows(chart: Chart, n: int, edge: Edge) -> None:
    never_inline()
    size, start = chart.states, n * chart.width
    belief, edge_peak = at(chart.beliefs, start), chart.edge_peaks[n]
    for p in range(size):
        scores, row = at(edge.scores, p * size), at(chart.matrix, p * size)
        best = like(-inf, belief)
        for k in range(0, size, WIDTH):
            centred = like(load_within(scores, k, size, -inf), belief) - edge_peak
            best = maximum(best, centred + load(belief, k))
        top = chart.row_peaks[p] = shift(largest(best))
        mass = like(0.0, row)
        for k in range(0, size, WIDTH):
            centred = like(load_within(scores, k, size, -inf), belief) - edge_peak
            terms = exp(like(centred + load(belief, k) - top, row))
            store(row, k, terms)
            mass = mass + terms
        chart.messages[start + p] = summed(mass)
    for k in range(0, size, WIDTH):
        store(chart.weights, k, keep(like(1.0, chart.weights), size - k, 0.0))
    chart.source[0] = 0


@inlined
def _sum(row: Pointer, width: int) -> float:
    total = like(0.0, row)
    for k in range(0, width, WIDTH):
        total = total + load(row, k)
    return summed(total)
