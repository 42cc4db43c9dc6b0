"""What the Log step gives for one tree: log Z, marginals, log-probabilities and gradients."""

from math import inf, isnan, nan

from numpy import float64, int64

from mc_latent.struct.cpu.lanes import WIDTH, like, load_within, store
from mc_latent.struct.cpu.log_step import close, descend, root_marginal, send, shift
from mc_latent.struct.cpu.memory import Chart, Results, Tree
from mc_latent.struct.cpu.passes import count, downward, head_of, spoil, upward
from mc_latent.struct.cpu.primitives import (
    Pointer,
    address,
    at,
    compiled,
    inlined,
    never_inline,
    pointer,
)
from mc_latent.struct.cpu.rows import fill, peak


@inlined
def solve(tree: Tree, chart: Chart, spare: Chart, out: Results) -> None:
    """Fill in what `out` asks for. `spare` is for the passes over partial labels."""
    if not out.resumed:
        chart.total[0] = _log_mass(tree, chart, pointer(0, 0, int64))
    log_mass = chart.total[0]
    if address(out.nodes):
        fill(out.nodes, tree.slots * chart.states, 0.0)

    weight = 1.0
    if address(tree.labels):
        weight = _condition(tree, chart, spare, out)
    elif address(out.weights):
        weight = out.weights[0]
    elif address(out.totals):
        out.totals[0] = log_mass + _peaks(tree, chart)
    if address(out.nodes):
        _spread(tree, chart, out, log_mass, weight)


@inlined
def _condition(tree: Tree, chart: Chart, spare: Chart, out: Results) -> float:
    """Each sample's log-probability, or its numerator's gradient. Returns the weight of log Z."""
    log_mass, weight = chart.total[0], 0.0
    for sample in range(tree.samples):
        labels = at(tree.labels, sample * tree.slots)
        lowest = highest = 0
        for place in range(tree.size):
            label = labels[tree.order[place]]
            lowest, highest = min(lowest, label), max(highest, label)
        if lowest < -1 or highest >= chart.states:
            kept = nan
        elif lowest < 0:
            kept = _log_mass(tree, spare, labels)
        else:
            kept = _score(tree, chart, labels)

        if address(out.totals):
            log_prob = -inf if kept == -inf and not isnan(log_mass) else kept - log_mass
            out.totals[sample] = 0.0 if log_prob > 0 else log_prob
        elif kept != -inf:
            weight -= out.weights[sample]
            if lowest < 0 or isnan(kept):
                _spread(tree, spare, out, kept, float64(out.weights[sample]))
            else:
                count(tree, chart.states, labels, out, out.weights[sample])
    return weight


@compiled
def _log_mass(tree: Tree, chart: Chart, labels: Pointer) -> float:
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
    return upward(send, close, tree, chart)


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
def _spread(tree: Tree, chart: Chart, out: Results, log_mass: float, weight: float) -> None:
    """Add `weight` times the marginals of the last upward pass."""
    never_inline()
    if isnan(log_mass):
        spoil(tree, chart.states, out)
    elif log_mass > -inf:
        downward(root_marginal, descend, tree, chart, out, weight)
