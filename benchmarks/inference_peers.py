"""The libraries that `inference.py` times TreeCRF against, each given its best footing.

Every function takes TreeCRF's inputs, converts and compiles outside the timed region, and returns
the call to time together with a function that puts its result in TreeCRF's layout.
"""

import warnings
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch_struct
from pgmax import fgraph, fgroup, infer, vgroup
from torch import Tensor

warnings.filterwarnings("ignore", ".*does not define `arg_constraints`")

Peer = tuple[Callable[[], Any], Callable[[Any], Tensor]]


def torch_struct_chain(quantity: str, node: Tensor, edge: Tensor, heads: Tensor) -> Peer:
    """`LinearChainCRF`, whose potentials are `[batch, N - 1, next state, previous state]`."""
    potentials = (edge[:, 1:] + node[:, 1:, None, :]).mT.contiguous()
    potentials[:, 0] += node[:, 0, None, :]

    def run() -> Tensor:
        if quantity in ("argmax", "marginals"):
            return getattr(torch_struct.LinearChainCRF(potentials.detach()), quantity)
        # Its lazy properties switch gradients on, which a score does not need.
        semiring = torch_struct.MaxSemiring if quantity == "max" else torch_struct.LogSemiring
        with torch.no_grad():
            return torch_struct.LinearChain(semiring).sum(potentials)

    def convert(result: Tensor) -> Tensor:
        if result.ndim == 1:
            return result
        by_node = torch.cat([result[:, :1].sum(2), result.sum(3)], 1).detach()
        return by_node.argmax(-1) if quantity == "argmax" else by_node

    return run, convert


def jax_scan_chain(quantity: str, node: Tensor, edge: Tensor, heads: Tensor) -> Peer:
    """A jitted `lax.scan` on time-major inputs; marginals are the gradient of log Z."""
    add_up = jnp.max if quantity == "max" else jax.nn.logsumexp

    def total(nodes: jax.Array, edges: jax.Array) -> jax.Array:
        def step(belief: jax.Array, inputs: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
            return inputs[0] + add_up(inputs[1] + belief[:, None, :], axis=-1), None

        root, _ = jax.lax.scan(step, nodes[-1], (nodes[:-1], edges), reverse=True)
        return add_up(root, axis=-1)

    compiled = jax.jit(total if quantity == "max" else jax.grad(lambda *x: total(*x).sum()))
    inputs = [jnp.array(x.transpose(0, 1).contiguous().numpy()) for x in (node, edge[:, 1:])]

    def convert(result: jax.Array) -> Tensor:
        return torch.tensor(np.asarray(result)).transpose(0, -2 if result.ndim > 1 else 0)

    return lambda: compiled(*inputs).block_until_ready(), convert


def pgmax_trees(quantity: str, node: Tensor, edge: Tensor, heads: Tensor) -> Peer:
    """Undamped max-product on the batch as one graph, for the fewest rounds that converge."""
    batch, size, states = node.shape
    variables = vgroup.NDVarArray(num_states=states, shape=(batch, size))
    graph = fgraph.FactorGraph(variable_groups=variables)
    pairs = [
        [variables[tree, heads[tree, n].item()], variables[tree, n]]
        for tree, n in (heads >= 0).nonzero().tolist()
    ]
    graph.add_factors(
        fgroup.PairwiseFactorGroup(
            variables_for_factors=pairs, log_potential_matrix=edge[heads >= 0].numpy()
        )
    )
    propagation = infer.BP(graph.bp_state, temperature=0.0)
    arrays = propagation.init(evidence_updates={variables: node.numpy()})
    changes = propagation.run_with_diffs(arrays, num_iters=size, damping=0.0)[1]
    rounds = int((changes > 1e-5).sum())

    @jax.jit
    def beliefs(arrays: infer.BPArrays) -> jax.Array:
        converged = propagation.run(arrays, num_iters=rounds, damping=0.0)
        return propagation.get_beliefs(converged)[variables]

    return lambda: beliefs(arrays).block_until_ready(), lambda x: torch.tensor(np.asarray(x))
