"""Time TreeCRF beside torch-struct, PGMax and JAX on the same inputs; print Markdown tables.

docs/tree-crf.md has the command. Each result is checked against the peer's before it is timed.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from inference_peers import Peer, jax_scan_chain, pgmax_trees, torch_struct_chain
from torch import Tensor

from mc_latent.struct import Schedule, TreeCRF

Size = tuple[int, int, int]

SMALL, MEDIUM, LARGE, WIDE = (4, 10, 20), (256, 10, 20), (256, 32, 32), (32, 64, 100)
UNTUNED = [(48, 23, 7), (19, 17, 45)]
CHAIN_QUANTITIES = ["max", "argmax", "log_partition", "marginals"]
COMPARISONS: dict[str, tuple[Callable[..., Peer], bool, list[str], list[Size]]] = {
    # At WIDE, torch-struct's first product alone has 32 * 32 * 100^3 entries, or 4 GB.
    "torch-struct": (torch_struct_chain, True, CHAIN_QUANTITIES, [SMALL, MEDIUM, LARGE, *UNTUNED]),
    "PGMax": (pgmax_trees, False, ["max_marginals"], [SMALL, (64, 10, 20), MEDIUM, *UNTUNED]),
    "JAX": (jax_scan_chain, True, ["max", "marginals"], [SMALL, MEDIUM, LARGE, WIDE, *UNTUNED]),
}


def make_inputs(size: Size, chains: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Normal scores on chains, or on trees in which each node's head is a random earlier node."""
    batch, nodes, states = size
    torch.manual_seed(0)
    heads = (torch.rand(batch, nodes) * torch.arange(nodes)).long()
    if chains:
        heads[:] = torch.arange(nodes) - 1
    heads[:, 0] = -1
    return torch.randn(batch, nodes, states), torch.randn(batch, nodes, states, states), heads


def infer(quantity: str, node: Tensor, edge: Tensor, trees: Tensor | Schedule) -> Tensor:
    return getattr(TreeCRF(node, edge, trees), quantity)


def milliseconds(clock: Callable[[], float], *calls: Callable[[], Any]) -> list[float]:
    """The best time of each call, taking turns so that all meet the same machine."""
    best = [float("inf")] * len(calls)
    for _ in range(3):
        for index, call in enumerate(calls):
            stop = time.perf_counter() + 0.08
            while True:
                start = clock()
                call()
                best[index] = min(best[index], 1e3 * (clock() - start))
                if time.perf_counter() > stop:
                    break
    return best


def check(quantity: str, ours: Tensor, theirs: Tensor) -> None:
    if quantity == "max_marginals":
        # Belief propagation knows them only up to a constant for each node.
        ours, theirs = (x - x.amax(-1, keepdim=True) for x in (ours, theirs))
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-4)


def against(name: str, clock: Callable[[], float]) -> Iterator[list[str]]:
    peer, chains, quantities, sizes = COMPARISONS[name]
    yield ["size", "quantity", name, "TreeCRF", "speed-up", "with schedule", "speed-up", "one read"]
    for size in sizes:
        node, edge, heads = make_inputs(size, chains)
        for quantity in quantities:
            run, convert = peer(quantity, node, edge, heads)
            reused = partial(infer, quantity, node, edge, Schedule(heads))
            rebuilt = partial(infer, quantity, node, edge, heads)
            check(quantity, reused(), convert(run()))
            theirs, *ours, read = milliseconds(clock, run, reused, rebuilt, edge.sum)
            cells = [cell for ms in ours for cell in (f"{ms:.3f}", f"{theirs / ms:.1f}x")]
            yield [str(size), quantity, f"{theirs:.3f}", *cells, f"{read:.3f}"]


def on_random_trees(clock: Callable[[], float]) -> Iterator[list[str]]:
    quantities = [*CHAIN_QUANTITIES, "max_marginals"]
    yield ["size", *quantities, "max, with schedule", "one read"]
    for size in [SMALL, MEDIUM, LARGE, WIDE, *UNTUNED, (2560, 32, 32)]:
        node, edge, heads = make_inputs(size, chains=False)
        calls = [partial(infer, quantity, node, edge, Schedule(heads)) for quantity in quantities]
        times = milliseconds(clock, *calls, partial(infer, "max", node, edge, heads), edge.sum)
        yield [str(size), *(f"{ms:.3f}" for ms in times)]


def print_table(title: str, rows: Iterator[list[str]]) -> None:
    header = next(rows)
    print(f"\n{title}, in milliseconds:\n")
    print("|", " | ".join(header), "|\n" + "| --- " * len(header) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)


def main() -> None:
    tables = [*COMPARISONS, "trees"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    print(f"torch {torch.__version__}, threads: {torch.get_num_threads()}, clock: {clock.__name__}")
    for name in arguments.tables:
        if name == "trees":
            print_table("TreeCRF on random trees", on_random_trees(clock))
        else:
            shape = "chains" if COMPARISONS[name][1] else "random trees"
            print_table(f"Against {name} on {shape}", against(name, clock))


if __name__ == "__main__":
    main()
