"""Each quantity by the tensor recurrence, as a function of `(schedule, node, edge, *extra)`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mc_latent.struct.general import max_product, semirings
from mc_latent.struct.general.forest import Forest, forest_of
from mc_latent.struct.general.passes import Chart, Edges, upward
from mc_latent.struct.general.sum_product import SumProduct
from mc_latent.struct.schedule import DEPTHS, HEADS, Schedule
from mc_latent.struct.shapes import IGNORED, batch_shape_of


def score(schedule: Schedule, node: Tensor, edge: Tensor | None, states: Tensor) -> Tensor:
    """The total score of each assignment `[*samples, ..., N]`.

    It is -inf if all states are -1, and NaN if only some are out of range.
    """
    table, count = schedule.on(node.device), node.shape[-1]
    heads, real = table[..., HEADS, :], table[..., DEPTHS, :] >= 0
    own = states.clamp(0, count - 1)
    terms = _look_up(node, node.shape[:-1], count, own)
    if edge is not None:
        own, above = torch.broadcast_tensors(own, heads.long().clamp(min=0))
        pairs = own.gather(-1, above) * count + own
        terms = terms + _look_up(edge, edge.shape[:-2], count**2, pairs).where(heads >= 0, 0)
    absent = ((states == -1) | ~real).all(-1, keepdim=True)
    terms = terms.where(states == own, torch.nan).where(~absent, -torch.inf)
    return terms.where(real, 0).sum(-1)


def with_gradient_of(scores: Tensor, value: Tensor) -> Tensor:
    """Exactly `value`, with the gradient of `scores`, or none where those are -inf."""
    return value + (scores - scores.detach()).nan_to_num()


def _look_up(scores: Tensor, leading: torch.Size, entries: int, entry: Tensor) -> Tensor:
    # From the flattened scores: `gather` on a broadcast view would expand its gradient.
    starts = torch.arange(0, scores.numel(), entries, device=scores.device).view(leading)
    index = starts + entry
    return scores.flatten().index_select(0, index.flatten()).view(index.shape)


def restricted(node: Tensor, states: Tensor) -> Tensor:
    """With -inf outside each node's label or set of states, and NaN for a label out of range."""
    if states.dtype != torch.bool:
        labels, every = states.unsqueeze(-1), torch.arange(node.shape[-1], device=node.device)
        states = (labels == every) | (labels == -1) | (labels == IGNORED)
        node = node.where(states.any(-1, keepdim=True), torch.nan)
    return node.where(states | node.isnan(), -torch.inf)


def log_share(kept: Tensor, total: Tensor) -> Tensor:
    """The log-probability of some assignments, from their log Z and that of all."""
    ruled_out = (kept == -torch.inf) & ~total.isnan()
    return _at_most_zero((kept - total).masked_fill(ruled_out, -torch.inf))


def widest(tensor: Tensor | None) -> Any:
    """In float64, which Apple GPUs do not have."""
    return tensor if tensor is None or tensor.is_mps else tensor.double()


def reduce(schedule: Schedule, node: Tensor, edge: Tensor | None, semiring: Any) -> Tensor:
    """In a torch-struct semiring. Its values cannot be rescaled, so they need float64: in float32
    the entropy of a chain of 5,000 nodes comes out 7% high."""
    inputs = _sorted(schedule, widest(node), widest(edge))
    totals = semirings.reduce(semiring, *inputs)
    return totals.reshape(totals.shape[:-1] + inputs[2].batch_shape).to(node.dtype)


def _sorted(schedule: Schedule, node: Tensor, edge: Tensor | None) -> tuple[Tensor, Edges, Forest]:
    batch_shape = batch_shape_of(schedule.table.shape, node.shape, _shape(edge))
    forest = forest_of(schedule, batch_shape, node.device, linked=edge is not None)
    return forest.sort(node), Edges(node.new_zeros(1, 1) if edge is None else edge, forest), forest


def _shape(edge: Tensor | None) -> torch.Size | None:
    return None if edge is None else edge.shape


def _viterbi(schedule: Schedule, node: Tensor, edge: Tensor | None) -> Chart:
    return upward(max_product.send, *_sorted(schedule, node, edge))


def _max(schedule: Schedule, node: Tensor, edge: Tensor | None) -> Tensor:
    tracked = node.requires_grad or (edge is not None and edge.requires_grad)
    with torch.no_grad():
        chart = _viterbi(schedule, node, edge)
        best = max_product.best_scores(chart)
    if not (tracked and torch.is_grad_enabled()):
        return best
    # The gradient of `amax` would be shared out among ties.
    scores = score(schedule, node, edge, max_product.best_states(chart))
    return with_gradient_of(scores, best)


def _topk(schedule: Schedule, node: Tensor, edge: Tensor | None, places: Tensor) -> Tensor:
    chart = _viterbi(schedule, node, edge)
    states = max_product.best_k(chart, places.shape[-2]).view(
        chart.forest.batch_shape + places.shape[-2:]
    )
    return states.masked_fill(max_product.best_scores(chart).isnan()[..., None, None], -1)


def _lowered(scores: Tensor | None, dims: tuple[int, ...]) -> Any:
    """Each node's or edge's scores less their peak: the same model without a common offset."""
    if scores is None:
        return None
    peaks = scores.detach().amax(dims, keepdim=True)
    return scores - peaks.masked_fill(peaks == -torch.inf, 0)


def _sums(schedule: Schedule, node: Tensor, edge: Tensor | None) -> SumProduct:
    """For all that an offset does not change, which is everything but log Z."""
    return SumProduct(*_sorted(schedule, _lowered(node, (-1,)), _lowered(edge, (-2, -1))))


def _log_partition(schedule: Schedule, node: Tensor, edge: Tensor | None) -> Tensor:
    return SumProduct(*_sorted(schedule, node, edge)).log_partition


def _log_prob(schedule: Schedule, node: Tensor, edge: Tensor | None, labels: Tensor) -> Tensor:
    """log Z over the assignments that agree with the labels, less log Z over all."""
    batch_shape = batch_shape_of(schedule.table.shape, node.shape, _shape(edge), labels.shape)
    labels = labels.expand(batch_shape + labels.shape[-2:]).movedim(-2, 0)
    wide, edge = _lowered(widest(node), (-1,)), _lowered(widest(edge), (-2, -1))
    kept, total = (_log_partition(schedule, x, edge) for x in (restricted(wide, labels), wide))
    return log_share(kept, total).movedim(0, -1).to(node.dtype)


def _divergence(
    schedule: Schedule, node: Tensor, edge: Any, other_node: Tensor, other_edge: Any
) -> Tensor:
    ours, theirs = _sums(schedule, node, edge), _sums(schedule, other_node, other_edge)
    value = -_at_most_zero(-ours.divergence(theirs))
    value = value.masked_fill(theirs.log_partition.isnan(), torch.nan)
    # Decided on the supports, since a probability that underflows to 0 still makes it infinite.
    conflicts = _conflicts(node, other_node), edge if edge is None else _conflicts(edge, other_edge)
    return value.masked_fill((_max(schedule, *conflicts) > 0) & ~value.isnan(), torch.inf)


def _conflicts(ours: Tensor, theirs: Tensor) -> Tensor:
    """Scores that forbid what `ours` forbids, and count what only `theirs` does."""
    return (theirs == -torch.inf).float().where(ours != -torch.inf, -torch.inf)


def _at_most_zero(values: Tensor) -> Tensor:
    """Undo rounding that crossed 0, and keep the gradient."""
    return values - values.detach().clamp(min=0)


QUANTITIES: dict[str, Callable[..., Tensor]] = {
    "max": _max,
    "argmax": lambda *inputs: max_product.best_states(_viterbi(*inputs)),
    "max_marginals": lambda *inputs: max_product.max_marginals(_viterbi(*inputs)),
    "topk": _topk,
    "log_partition": _log_partition,
    "log_prob": _log_prob,
    "marginals": lambda *inputs: _sums(*inputs).marginals(),
    "edge_marginals": lambda *inputs: _sums(*inputs).edge_marginals(),
    "entropy": lambda *inputs: _sums(*inputs).entropy(),
    "divergence": _divergence,
    "sample": lambda *inputs: _sums(*inputs[:3]).sample(inputs[3].mT).mT,
}
