"""Time TreeCRF beside its peers on the same inputs, and print Markdown tables.

docs/results.md has the command. Each result is checked against the peer's before it is timed.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import inference_peers as peers
import torch
from inference_peers import Peer, Problem
from torch import Tensor

from mc_latent.struct import Schedule, TreeCRF

Size = tuple[int, int, int]

SMALL, MEDIUM, LARGE, WIDE = (4, 10, 20), (256, 10, 20), (256, 32, 32), (32, 64, 100)
ODD, TAGGING = [(8, 14, 12), (48, 23, 7), (100, 20, 9)], (32, 50, 20)
UNTUNED = [(7, 41, 13), (30, 35, 11), (100, 15, 58)]
EXPECTATIONS = ["entropy", "kl", "marginals' gradient", "sample"]
QUANTITIES = ["max", "argmax", "log_partition", "marginals"]


class Comparison(NamedTuple):
    peer: Callable[[str, Problem], Peer]
    quantities: list[str]
    sizes: list[Size]
    chains: bool = True
    shared: bool = False


COMPARISONS = {
    "JAX": Comparison(peers.jax_scan_chain, [*QUANTITIES, "loss"], [SMALL, *ODD, LARGE, *UNTUNED]),
    "JAX-shared": Comparison(peers.jax_scan_chain, EXPECTATIONS, [TAGGING, *UNTUNED], shared=True),
    # At WIDE, torch-struct's first product alone has 32 * 32 * 100^3 entries, or 4 GB.
    "torch-struct": Comparison(peers.torch_struct_chain, QUANTITIES, [SMALL, *ODD, MEDIUM]),
    "pytorch-crf": Comparison(peers.pytorch_crf_chain, ["argmax", "loss"], [TAGGING], shared=True),
    "PGMax": Comparison(peers.pgmax_trees, ["max_marginals"], [SMALL, *ODD, MEDIUM], chains=False),
}


def make_problem(size: Size, chains: bool, shared: bool, device: str) -> Problem:
    """Normal scores on chains, or on trees in which each node's head is a random earlier node."""
    batch, nodes, states = size
    torch.manual_seed(0)
    heads = (torch.rand(batch, nodes) * torch.arange(nodes)).long()
    if chains:
        heads[:] = torch.arange(nodes) - 1
    heads[:, 0] = -1
    edge = torch.randn((states, states) if shared else (*size, states))
    tensors = torch.randn(size), edge, heads, torch.randint(states, (batch, nodes))
    return Problem(*(tensor.to(device) for tensor in tensors))


def ours(
    quantity: str, problem: Problem, trees: Tensor | Schedule, **options: bool
) -> Callable[[], Tensor]:
    node, edge, _, labels = problem
    inputs = node.detach().requires_grad_(), edge.detach().requires_grad_()
    halves = node / 2, edge / 2

    def loss() -> Tensor:
        log_probs = TreeCRF(*inputs, trees, **options).log_prob(labels)
        return torch.autograd.grad(-log_probs.sum(), inputs)[0]

    def through_marginals() -> Tensor:
        return torch.autograd.grad(TreeCRF(*inputs, trees).marginals.square().sum(), inputs)[0]

    return {
        "loss": loss,
        "marginals' gradient": through_marginals,
        "kl": lambda: TreeCRF(node, edge, trees).kl(TreeCRF(*halves, trees)),
        "sample": lambda: TreeCRF(node, edge, trees).sample(),
    }.get(quantity, lambda: getattr(TreeCRF(node, edge, trees), quantity))


def as_cuda_graph(call: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Without the host's share of the work, as `jax.jit` is."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        call()
    with torch.cuda.graph(graph, stream=stream):
        result = call()

    def replay(_alive: Callable = call) -> Tensor:
        graph.replay()
        return result

    return replay


def milliseconds(device: str, *calls: Callable[[], Any]) -> list[float]:
    """The median time of each call, taking turns so that all meet the same machine."""
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(3):
        for own, call in zip(times, calls, strict=True):
            for _ in range(3):  # untimed: the first calls after another's get cold memory
                call()
            wait()
            stop, least = time.perf_counter() + 0.04, len(own) + 3
            while (start := time.perf_counter()) < stop or len(own) < least:
                call()
                wait()
                own.append(1e3 * (time.perf_counter() - start))
    return [median(own) for own in times]


def check(quantity: str, found: Tensor, theirs: Tensor) -> None:
    if quantity == "sample":  # from the same draws, where rounding moves a few
        assert (found.cpu() == theirs).float().mean() > 0.99
        return
    if quantity == "max_marginals":
        # Belief propagation knows them only up to a constant for each node.
        found, theirs = (x - x.amax(-1, keepdim=True) for x in (found, theirs))
    torch.testing.assert_close(found.cpu(), theirs.cpu(), atol=2e-4, rtol=1e-4, check_dtype=False)


def against(name: str, device: str) -> Iterator[list[str]]:
    peer, quantities, sizes, chains, shared = COMPARISONS[name]
    ways = ["from heads", "from a Schedule", *["as a CUDA graph"] * (device == "cuda")]
    yield ["size", "quantity", name, *(cell for way in ways for cell in (way, "speed-up"))]
    for size in sizes:
        problem = make_problem(size, chains, shared, device)
        for quantity in quantities:
            torch.manual_seed(1)
            run, convert = peer(quantity, problem)
            schedule, expected = Schedule(problem.heads), convert(run())
            calls = [ours(quantity, problem, trees) for trees in (problem.heads, schedule)]
            if device == "cuda":
                calls.append(as_cuda_graph(ours(quantity, problem, schedule, validate_args=False)))
            for call in calls:
                torch.manual_seed(1)
                check(quantity, call(), expected)
            theirs, *times = milliseconds(device, run, *calls)
            cells = [cell for ms in times for cell in (f"{ms:.3f}", f"{theirs / ms:.1f}x")]
            yield [str(size), quantity, f"{theirs:.3f}", *cells]


def on_random_trees(device: str) -> Iterator[list[str]]:
    quantities = [*QUANTITIES, "max_marginals", "loss"]
    yield ["size", *quantities, "one read"]
    for size in [SMALL, MEDIUM, LARGE, WIDE, (2560, 32, 32)]:
        problem = make_problem(size, chains=False, shared=False, device=device)
        calls = [ours(quantity, problem, problem.heads) for quantity in quantities]
        yield [str(size), *(f"{ms:.3f}" for ms in milliseconds(device, *calls, problem.edge.sum))]


def print_table(title: str, rows: Iterator[list[str]]) -> None:
    header = next(rows)
    print(f"\n{title}:\n")
    print("|", " | ".join(header), "|\n" + "| --- " * len(header) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def print_timings(names: list[str], device: str) -> None:
    for name in names:
        rows = on_random_trees if name == "trees" else partial(against, name)
        title = "TreeCRF on random trees" if name == "trees" else f"Against {name}"
        print_table(f"{title}, in milliseconds", rows(device))


def main() -> None:
    tables = [*COMPARISONS, "trees"]
    parser = argparse.ArgumentParser(description=__doc__)
    default = [name for name in tables if name != "PGMax"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=default)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    print(f"torch {torch.__version__}, threads: {torch.get_num_threads()}")
    print_timings(arguments.tables, arguments.device)


if __name__ == "__main__":
    main()
