"""The Kullback-Leibler divergence between two models on the same trees."""

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.struct.potentials import Potentials
from mc_latent.struct.schedule import HEADS
from mc_latent.struct.tracing import is_traced


def divergence(p: Potentials, q: Potentials) -> Tensor:
    """KL(p ‖ q), `[...]`."""
    batch_shape = _common_batch_shape(p, q)
    if (p.edge is None) != (q.edge is None):
        p, q = p.linked(), q.linked()
    dtype = torch.promote_types(p.working_dtype, q.working_dtype)
    (node, edge), (other_node, other_edge) = p.working(), q.working()
    node, other_node = (x.to(dtype).expand(*batch_shape, -1, -1) for x in (node, other_node))
    conflicts = None
    if edge is not None and other_edge is not None:
        edge, other_edge = edge.to(dtype), other_edge.to(dtype)
        conflicts = _conflicts(edge, other_edge)
    ours = Potentials(node, edge, p.schedule)
    value = ours.infer("divergence", other_node, other_edge)

    # Decided on the supports, since a probability that underflows to 0 still makes it infinite.
    most_conflicts = Potentials(_conflicts(node, other_node), conflicts, p.schedule).infer("max")
    value = value.masked_fill((most_conflicts > 0) & ~value.isnan(), torch.inf)
    if is_traced(node, edge):  # trees that cannot be read cannot be refused
        same = p.schedule.on(node.device) == q.schedule.on(node.device)
        value = value.where(same.flatten(-2).all(-1), torch.nan)
    return value.to(torch.promote_types(p.result_dtype, q.result_dtype))


def _conflicts(ours: Tensor, theirs: Tensor) -> Tensor:
    """Scores that forbid what `ours` forbids, and count what only `theirs` does."""
    return (theirs == -torch.inf).float().where(ours != -torch.inf, -torch.inf)


def _common_batch_shape(p: Potentials, q: Potentials) -> torch.Size:
    shapes = [[*each.batch_shape, *each.node.shape[-2:]] for each in (p, q)]
    pairs = zip(p.batch_shape[::-1], q.batch_shape[::-1], strict=False)
    if shapes[0][-2:] != shapes[1][-2:] or any(a != b and a != 1 and b != 1 for a, b in pairs):
        raise InputError(f"kl: the shapes [..., N, K] {shapes[0]} and {shapes[1]} do not match")
    if p.node.device != q.node.device:
        raise InputError(f"kl: one model is on {p.node.device} and the other on {q.node.device}")
    if p.schedule is not q.schedule and not is_traced(p.node, p.edge):
        differences = (p.schedule.on_host() != q.schedule.on_host())[..., HEADS:, :].any(-2)
        if differences.any():
            place = np.argwhere(differences)[0].tolist()
            raise InputError(f"kl: expected the same heads and mask, but they differ at {place}")
    return torch.broadcast_shapes(p.batch_shape, q.batch_shape)
