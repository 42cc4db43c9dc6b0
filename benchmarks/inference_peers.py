"""The libraries that `inference.py` times TreeCRF against, each given its best footing.

Every function takes TreeCRF's inputs, converts and compiles outside the timed region, and returns
the call to time together with a function that puts its result in TreeCRF's layout. Each imports
its own library, since they do not all fit in one environment.
"""

import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

warnings.filterwarnings("ignore", ".*does not define `arg_constraints`")
warnings.filterwarnings("ignore", "where received a uint8")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes most of a GPU

Peer = tuple[Callable[[], Any], Callable[[Any], Tensor]]


class Problem(NamedTuple):
    node: Tensor
    edge: Tensor
    heads: Tensor
    labels: Tensor
    """The loss is minus their summed log-probabilities, and its result the gradient of `node`."""


def torch_struct_chain(quantity: str, problem: Problem) -> Peer:
    """`LinearChainCRF`, whose potentials are `[batch, N - 1, next state, previous state]`."""
    import torch_struct

    node, edge, _, _ = problem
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


def jax_scan_chain(quantity: str, problem: Problem) -> Peer:
    """A jitted `lax.scan` on time-major inputs. Marginals and means are derivatives of log Z."""
    import jax
    import jax.numpy as jnp

    add_up = jnp.max if quantity in ("max", "argmax") else jax.nn.logsumexp
    trees, shared = np.arange(len(problem.node)), problem.edge.ndim == 2

    def upward(nodes: Any, edges: Any) -> tuple[Any, Any]:
        def step(belief: Any, inputs: Any) -> tuple[Any, Any]:
            edge = edges if shared else inputs[1]
            return inputs[0] + add_up(edge + belief[:, None, :], axis=-1), belief

        return jax.lax.scan(step, nodes[-1], (nodes[:-1], None if shared else edges), reverse=True)

    def total(nodes: Any, edges: Any, *_: Any) -> Any:
        return add_up(upward(nodes, edges)[0], axis=-1)

    def backtrack(nodes: Any, edges: Any, choose: Callable) -> Any:
        def step(above: Any, n: Any) -> tuple[Any, Any]:
            state = choose((edges[above] if shared else edges[n, trees, above]) + beliefs[n], n + 1)
            return state, state

        root, beliefs = upward(nodes, edges)
        first = choose(root, 0)
        return jnp.vstack([first, jax.lax.scan(step, first, jnp.arange(len(beliefs)))[1]])

    def sample(nodes: Any, edges: Any, draws: Any) -> Any:
        def invert(scores: Any, n: Any) -> Any:
            return (jax.nn.softmax(scores).cumsum(-1)[:, :-1] < 1 - draws[n, :, None]).sum(-1)

        return backtrack(nodes, edges, invert)

    def loss(nodes: Any, edges: Any, labels: Any) -> Any:
        pairs = edges[np.arange(len(edges))[:, None], trees, labels[:-1], labels[1:]]
        score = jnp.take_along_axis(nodes, labels[..., None], -1).sum() + pairs.sum()
        return total(nodes, edges).sum() - score

    def entropy(*scores: Any) -> Any:
        log_z, mean = jax.jvp(total, scores, scores)
        return log_z - mean

    def kl(nodes: Any, edges: Any, other_nodes: Any, other_edges: Any) -> Any:
        log_z, mean = jax.jvp(total, (nodes, edges), (nodes - other_nodes, edges - other_edges))
        return mean - log_z + total(other_nodes, other_edges)

    marginals = jax.grad(lambda *inputs: total(*inputs).sum())
    scores = problem.node, problem.edge if shared else problem.edge[:, 1:]
    function, extra = {
        "argmax": (lambda *inputs: backtrack(*inputs, lambda x, _: x.argmax(-1)), ()),
        "marginals": (marginals, ()),
        "loss": (lambda *inputs: jax.value_and_grad(loss, (0, 1))(*inputs)[::-1], [problem.labels]),
        "entropy": (entropy, ()),
        "kl": (kl, [x / 2 for x in scores]),
        "marginals' gradient": (jax.grad(lambda *x: (marginals(*x) ** 2).sum(), (0, 1)), ()),
        "sample": (sample, [torch.rand(problem.labels.shape)]),
    }.get(quantity, (total, ()))
    compiled, device = jax.jit(function), jax.devices(problem.node.device.type)[0]
    tensors = [
        x if shared and x.shape == scores[1].shape else x.transpose(0, 1) for x in (*scores, *extra)
    ]
    inputs = [jax.device_put(x.contiguous().cpu().numpy(), device) for x in tensors]

    def run() -> Any:
        result = compiled(*inputs)
        while isinstance(result, tuple):
            result = result[0]
        return result.block_until_ready()

    def convert(result: Any) -> Tensor:
        return torch.tensor(np.asarray(result)).movedim(0, min(1, result.ndim - 1))

    return run, convert


def pytorch_crf_chain(quantity: str, problem: Problem) -> Peer:
    """Its `CRF` layer on time-major inputs, with one matrix for all edges."""
    from torchcrf import CRF

    layer = CRF(len(problem.edge)).to(problem.edge.device)
    with torch.no_grad():
        layer.transitions.copy_(problem.edge)
        layer.start_transitions.zero_()
        layer.end_transitions.zero_()
    node = problem.node.transpose(0, 1).contiguous().requires_grad_()
    labels = problem.labels.T.contiguous()

    def run() -> Any:
        if quantity == "loss":
            return torch.autograd.grad(-layer(node, labels), (node, layer.transitions))[0]
        with torch.no_grad():
            return layer.decode(node)

    return run, lambda x: x.transpose(0, 1) if quantity == "loss" else torch.tensor(x)


def pgmax_trees(quantity: str, problem: Problem) -> Peer:
    """Undamped max-product on the batch as one graph, for the fewest rounds that converge."""
    import jax
    from pgmax import fgraph, fgroup, infer, vgroup

    node, edge, heads, _ = problem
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
