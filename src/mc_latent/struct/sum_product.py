"""The log semiring: the partition function, marginals, entropy and samples.

Each belief is shifted to a maximum of 0 before it is sent, and the shifts are added back at the
end. Messages then stay small however deep the tree is, and marginals keep their precision.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from mc_latent.struct.edges import Block, Edges, exp
from mc_latent.struct.passes import Chart, backtrack, downward, upward
from mc_latent.struct.plan import Level, Plan, is_readable

# While edges are below this and messages above minus this, no float32 product of exponentials
# overflows, up to second derivatives, and what underflows is less than exp(-37) of its sum.
_SAFE_LOG = 25.0


class LogAlgebra:
    """torch-struct's `LogSemiring`, exact at any scale and with finite gradients at -inf."""

    def send(self, edge: Block, belief: Tensor) -> Tensor:
        return _logsumexp(edge.plus(_centred(belief).unsqueeze(1)))

    def absorb(self, belief: Tensor, messages: Tensor, level: Level) -> Tensor:
        return level.add_to_heads(belief, messages)

    def descend(self, edge: Block, above: Tensor, message: Tensor, belief: Tensor) -> Tensor:
        """A node's marginal from its head's."""
        return _times(above, exp(_log_conditional(edge, belief)))


class MatmulLogAlgebra(LogAlgebra):
    """The same steps as matrix products of exponentials: faster, and right within `_SAFE_LOG`.

    Its messages are exponentiated too.
    """

    def send(self, edge: Block, belief: Tensor) -> Tensor:
        return _times(exp(belief - _peak(belief)), edge.exp().mT)

    def absorb(self, belief: Tensor, messages: Tensor, level: Level) -> Tensor:
        return super().absorb(belief, messages.log(), level)

    def descend(self, edge: Block, above: Tensor, message: Tensor, belief: Tensor) -> Tensor:
        return _times(above / message, edge.exp()) * exp(belief - _peak(belief))


class SumProduct:
    """One upward pass in the log semiring, and all that follows from it."""

    def __init__(self, node: Tensor, edges: Edges, plan: Plan) -> None:
        self._algebra, self._chart = _fastest_exact_pass(node, edges, plan)
        self._edges = edges
        roots, *below = self._chart.beliefs
        shifts = [_peak(torch.cat(below)).squeeze(1)] if below else []
        total = plan.sum_by_tree(torch.cat([_logsumexp(roots), *shifts]))
        self._impossible = total == -torch.inf
        # The fill changes no value; it stops the gradient of a tree that has no assignment.
        self.log_partition = total.masked_fill(self._impossible, -torch.inf)
        self._marginals: list[Tensor] = []

    def marginals(self) -> list[Tensor]:
        """p(node = k), by level."""
        if not self._marginals:
            roots = self._root_log_marginals().exp()
            self._marginals = downward(self._algebra.descend, roots, self._chart)
        return self._marginals

    def edge_marginals(self) -> list[Tensor]:
        """p(head = p, node = k), by level; 0 at the roots."""

        def joint(edge: Block, above: Tensor, belief: Tensor) -> Tensor:
            return above.unsqueeze(2) * exp(_log_conditional(edge, belief))

        roots = self._chart.beliefs[0]
        levels = [self._edges.map(joint, *inputs) for inputs in self._with_head_marginals()]
        return [roots.new_zeros((*roots.shape, roots.shape[1])), *levels]

    def entropy(self) -> Tensor:
        """By the chain rule: a sum of non-negative terms, where log Z - E[score] would cancel."""

        def given_head(edge: Block, above: Tensor, belief: Tensor) -> Tensor:
            return (above * _entropy(_log_conditional(edge, belief))).sum(1)

        levels = [self._edges.map(given_head, *inputs) for inputs in self._with_head_marginals()]
        roots = _entropy(self._root_log_marginals())
        return self._chart.plan.sum_by_tree(torch.cat([roots, *levels]))

    def sample(self, count: int) -> list[Tensor]:
        """States `[count, nodes]`, by level."""

        def gumbel_argmax(scores: Tensor) -> Tensor:
            waits = scores.new_empty(scores.shape).exponential_()
            return (_centred(scores) - waits.clamp(min=1e-30).log()).argmax(-1)

        return backtrack(gumbel_argmax, self._chart.beliefs[0].expand(count, -1, -1), self._chart)

    def _root_log_marginals(self) -> Tensor:
        roots = self._chart.beliefs[0]
        impossible = self._impossible[self._chart.plan.trees[: len(roots)]]
        return _log_softmax(roots).masked_fill(impossible.unsqueeze(1), -torch.inf)

    def _with_head_marginals(self) -> Iterator[tuple[Level, Tensor, Tensor]]:
        for level, above in zip(self._chart.plan.levels, self.marginals(), strict=False):
            yield level, level.from_heads(above), self._chart.beliefs[level.depth]


def _fastest_exact_pass(node: Tensor, edges: Edges, plan: Plan) -> tuple[LogAlgebra, Chart]:
    """Try matrix products, and keep them only if the whole pass stayed in their range."""
    algebra: LogAlgebra = MatmulLogAlgebra()
    if plan.levels and is_readable(node):
        peaks = edges.matrices.detach().amax((1, 2))
        if peaks.index_select(0, plan.edge_rows).max() <= _SAFE_LOG:
            chart = upward(algebra, node, edges.for_products(), plan)
            if torch.cat(chart.messages).min().log() >= -_SAFE_LOG:
                return algebra, chart
    algebra = LogAlgebra()
    return algebra, upward(algebra, node, edges, plan)


def _times(vectors: Tensor, matrices: Tensor) -> Tensor:
    """Each row vector times its matrix, or all of them times the only one."""
    if matrices.shape[0] == 1:
        return vectors @ matrices.squeeze(0)
    return vectors.unsqueeze(1).bmm(matrices).squeeze(1)


def _peak(scores: Tensor) -> Tensor:
    # A shift cancels out of every result, so it needs no gradient.
    return scores.detach().amax(-1, keepdim=True)


def _centred(scores: Tensor, peak: Tensor | None = None) -> Tensor:
    """Each row minus its maximum. A row of -inf stays so."""
    peak = _peak(scores) if peak is None else peak
    return scores - peak.clamp(min=torch.finfo(scores.dtype).min)


def _log_mass(centred: Tensor) -> Tensor:
    # The sum is at least 1, or 0 for a row of -inf, whose gradient the clamp makes 0, not NaN.
    return exp(centred).sum(-1, keepdim=True).clamp(min=0.5).log()


def _logsumexp(scores: Tensor) -> Tensor:
    peak = _peak(scores)
    return (_log_mass(_centred(scores, peak)) + peak).squeeze(-1)


def _log_softmax(scores: Tensor) -> Tensor:
    centred = _centred(scores)
    return centred - _log_mass(centred)


def _log_conditional(edge: Block, belief: Tensor) -> Tensor:
    """log p(node = k | head = p)."""
    return _log_softmax(edge.plus(_centred(belief).unsqueeze(1)))


def _entropy(log_probs: Tensor) -> Tensor:
    probs = exp(log_probs)
    return -(probs * log_probs.masked_fill(probs == 0, 0)).sum(-1)
