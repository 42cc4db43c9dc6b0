"""Each quantity by the tensor recurrence, as a function of `(schedule, node, edge, *extra)`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mc_latent.struct.general import max_product, semirings
from mc_latent.struct.general.edges import Edges
from mc_latent.struct.general.passes import Chart, upward
from mc_latent.struct.general.plan import Plan, plan_for
from mc_latent.struct.general.sum_product import SumProduct
from mc_latent.struct.general.topk import best_k
from mc_latent.struct.layout import batch_shape_of
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.scoring import score, with_gradient_of


def widest(tensor: Tensor) -> Tensor:
    """In float64, which Apple GPUs do not have."""
    return tensor if tensor.is_mps else tensor.double()


def reduce(schedule: Schedule, node: Tensor, edge: Tensor | None, semiring: Any) -> Tensor:
    """In a torch-struct semiring. Its values cannot be rescaled, so they need float64: in float32
    the entropy of a chain of 5,000 nodes comes out 7% high."""
    inputs = _sorted(schedule, widest(node), None if edge is None else widest(edge))
    totals = semirings.reduce(semiring, *inputs)
    return totals.reshape(totals.shape[:-1] + inputs[2].batch_shape).to(node.dtype)


def _sorted(schedule: Schedule, node: Tensor, edge: Tensor | None) -> tuple[Tensor, Edges, Plan]:
    batch_shape = batch_shape_of(schedule.table.shape, node.shape, _shape(edge))
    plan = plan_for(schedule, batch_shape, node.device, linked=edge is not None)
    return plan.sort(node), Edges(node.new_zeros(1, 1) if edge is None else edge, plan), plan


def _shape(edge: Tensor | None) -> torch.Size | None:
    return None if edge is None else edge.shape


def _viterbi(schedule: Schedule, node: Tensor, edge: Tensor | None) -> Chart:
    return upward(max_product.MaxAlgebra(), *_sorted(schedule, node, edge))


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
    states = best_k(chart, places.shape[-2]).view(chart.plan.batch_shape + places.shape[-2:])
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
    dtype, states = node.dtype, node.shape[-1]
    batch_shape = batch_shape_of(schedule.table.shape, node.shape, _shape(edge), labels.shape)
    labels = labels.expand(batch_shape + labels.shape[-2:]).movedim(-2, 0).unsqueeze(-1)
    node = _lowered(widest(node), (-1,))
    edge = None if edge is None else _lowered(widest(edge), (-2, -1))
    agrees = (labels == -1) | (labels == torch.arange(states, device=node.device))
    observed = node.where(agrees, -torch.inf).where((labels >= -1) & (labels < states), torch.nan)
    kept, total = _log_partition(schedule, observed, edge), _log_partition(schedule, node, edge)
    ruled_out = (kept == -torch.inf) & ~total.isnan()
    log_probs = (kept - total).masked_fill(ruled_out, -torch.inf)
    return _at_most_zero(log_probs).movedim(0, -1).to(dtype)


def _divergence(
    schedule: Schedule, node: Tensor, edge: Tensor | None, *other: Tensor | None
) -> Tensor:
    other_node, other_edge = other
    assert other_node is not None
    ours, theirs = _sums(schedule, node, edge), _sums(schedule, other_node, other_edge)
    divergence = -_at_most_zero(-ours.divergence(theirs))
    return divergence.masked_fill(theirs.log_partition.isnan(), torch.nan)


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
