"""The quantities and gradients that a device's kernel gives in one call."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import torch
from torch import Tensor

from mc_latent.struct.layout import Layout, lay_out
from mc_latent.struct.schedule import Schedule

IN_MAX = frozenset({"max", "argmax", "max_marginals"})
IN_LOG = frozenset({"log_partition", "log_prob", "marginals", "edge_marginals"})
WITH_GRADIENT = frozenset({"max", "log_partition", "log_prob"})


def kernel_for(node: Tensor, edge: Tensor | None) -> ModuleType | None:
    """The module whose `launch` serves these potentials, if there is one."""
    if node.is_cpu:
        return _load("cpu")
    kernel = _load("cuda") if node.is_cuda else None
    return kernel if kernel and kernel.fits(node, edge) else None


@cache
def _load(device: str) -> ModuleType | None:
    """On first use, since Numba and Triton are slow to import. Triton comes with torch on Linux."""
    if device == "cuda" and (torch.version.hip or not find_spec("triton")):
        return None
    return import_module(f"mc_latent.struct.{device}.launch")


def value(
    kernel: ModuleType,
    name: str,
    schedule: Schedule,
    node: Tensor,
    edge: Tensor | None,
    labels: Tensor | None = None,
    *,
    keep: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """One of `IN_MAX` and `IN_LOG`, and with `keep` any charts that would speed up `gradients`."""
    layout, inputs = _prepare(schedule, node, edge, labels)
    size, states, _, samples = layout.sizes
    totals = best = nodes = edges = charts = None
    if name in WITH_GRADIENT:
        shape = layout.batch_shape if labels is None else (*layout.batch_shape, samples)
        result = totals = node.new_empty(shape)
        if keep and name in IN_LOG:
            charts = kernel.room_for_charts(layout, node)
    elif name == "argmax":
        result = best = node.new_empty((*layout.batch_shape, size), dtype=torch.int64)
    else:
        result = nodes = node.new_empty((*layout.batch_shape, size, states))
        if name == "edge_marginals":
            result = edges = kernel.room_for_edges((*nodes.shape, states), node)
    kernel.launch(
        name in IN_LOG, layout, schedule, inputs, (totals, best, None, nodes, edges, None, charts)
    )
    return result, charts


def gradients(
    kernel: ModuleType,
    name: str,
    weights: Tensor,
    of_edge: bool,
    charts: Tensor | None,
    schedule: Schedule,
    node: Tensor,
    edge: Tensor | None,
    labels: Tensor | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Of one of `WITH_GRADIENT`. Without `charts`, the upward pass is run again."""
    layout, inputs = _prepare(schedule, node, edge, labels)
    size, states, _, _ = layout.sizes
    nodes = node.new_empty((*layout.batch_shape, size, states))
    edges = shared = None
    if edge is not None and of_edge:
        if edge.numel() == nodes.numel() * states:
            edges = kernel.room_for_edges(edge.shape, node)
        else:  # a sum over any number of nodes, which float32 would round away
            shared = node.new_zeros(edge.shape, dtype=torch.float64)
    out = None, None, weights.contiguous(), nodes, edges, shared, charts
    kernel.launch(name in IN_LOG, layout, schedule, inputs, out)
    return nodes.sum_to_size(node.shape), edges if shared is None else shared.to(node.dtype)


def _prepare(
    schedule: Schedule, node: Tensor, edge: Tensor | None, labels: Tensor | None
) -> tuple[Layout, tuple[Tensor | None, ...]]:
    edge_shape = labels_shape = None
    if edge is not None:
        edge, edge_shape = edge.contiguous(), edge.shape
    if labels is not None:
        labels, labels_shape = labels.contiguous(), labels.shape
    layout = lay_out(schedule.table.shape, node.shape, edge_shape, labels_shape)
    return layout, (node.contiguous(), edge, labels)
