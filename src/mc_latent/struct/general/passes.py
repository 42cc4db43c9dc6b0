"""The recurrence in tensor operations, in any algebra, and the two walks back down the tree.

    belief[n][k]  = node[n][k] ⊗ the messages of n's children at k
    message[n][p] = ⊕_k edge[n][p][k] ⊗ belief[n][k]

Every tensor here has one row per node, and a list has one tensor per depth.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from mc_latent.struct.general.edges import Edges, Step, map_level
from mc_latent.struct.general.plan import Level, Plan


class Algebra(Protocol):
    """What the recurrence needs of a semiring."""

    def send(self, edge: Tensor, belief: Tensor) -> Tensor:
        """The matrix-vector step: the messages of nodes to their heads."""

    def absorb(self, belief: Tensor, messages: Tensor, level: Level) -> Tensor:
        """Multiply the beliefs of the level above by the messages of `level`."""


@dataclass(slots=True)
class Chart:
    """The result of the upward pass."""

    plan: Plan
    edges: Edges
    beliefs: list[Tensor]  # depths 0, 1, ...
    messages: list[Tensor]  # depths 1, 2, ...


def upward(algebra: Algebra, node: Tensor, edges: Edges, plan: Plan) -> Chart:
    """Pass messages from the leaves to the roots (Algorithm 1 of Li, Wu and Lan, 2018)."""
    beliefs = list(node.split_with_sizes(plan.sizes))
    messages = []
    for level in reversed(plan.levels):
        message = map_level(algebra.send, level, [edges], beliefs[level.depth])
        beliefs[level.depth - 1] = algebra.absorb(beliefs[level.depth - 1], message, level)
        messages.append(message)
    return Chart(plan, edges, beliefs, messages[::-1])


def downward(step: Step, roots: Tensor, chart: Chart) -> list[Tensor]:
    """Spread the roots' marginals down, by `step(edge, head's marginal, message, belief)`."""
    marginals = [roots]
    for level, message in zip(chart.plan.levels, chart.messages, strict=True):
        above = level.from_heads(marginals[-1])
        belief = chart.beliefs[level.depth]
        marginals.append(map_level(step, level, [chart.edges], above, message, belief))
    return marginals


def backtrack(choose: Callable[[Tensor, int], Tensor], chart: Chart) -> list[Tensor]:
    """Fix each node's state given its head's; `choose(scores [..., nodes, K], depth)` picks it.

    One row of each matrix is read again, which costs less than recording back-pointers for all.
    """
    states = [choose(chart.beliefs[0], 0)]
    for level in chart.plan.levels:
        rows = chart.edges.rows_at(level, level.from_heads(states[-1], dim=-1))
        states.append(choose(rows + chart.beliefs[level.depth], level.depth))
    return states
