"""The Log semiring: the partition function, marginals, entropy, divergence and samples.

Each belief is shifted to a maximum of 0 before it is sent, and the shifts are added back at the
end. Messages then stay small however deep the tree is, and marginals keep their precision.
"""

from collections.abc import Callable
from functools import cached_property
from math import e, log2

import torch
from torch import Tensor

from mc_latent.struct.general.forest import Forest
from mc_latent.struct.general.passes import Edges, backtrack, downward, map_level, upward


class SumProduct:
    """One upward pass in the Log semiring, and all that follows from it."""

    def __init__(self, node: Tensor, edges: Edges, forest: Forest) -> None:
        self._forest = forest
        self._chart = upward(_send, node, edges, forest)
        roots, *below = self._chart.beliefs
        shifts = [_peak(torch.cat(below)).squeeze(1)] if below else []
        total = forest.sum_by_tree(torch.cat([_logsumexp(roots), *shifts]))
        self._impossible = total == -torch.inf
        # The fill changes no value; it stops the gradient of a tree that has no assignment.
        self.log_partition = total.masked_fill(self._impossible, -torch.inf)

    def marginals(self) -> Tensor:
        """`[..., N, K]`."""
        return self._forest.unsort(self._marginals, 0)

    def edge_marginals(self) -> Tensor:
        """`[..., N, K, K]`; 0 at the roots."""

        def joint(edge: Tensor, above: Tensor, belief: Tensor) -> Tensor:
            return above.unsqueeze(2) * _exp(_log_conditional(edge, belief))

        roots = self._chart.beliefs[0]
        at_roots = roots.new_zeros((*roots.shape, roots.shape[1]))
        return self._forest.unsort([at_roots, *self._given_heads(joint)], 0)

    def entropy(self) -> Tensor:
        """By the chain rule: a sum of non-negative terms, where log Z - E[score] would cancel."""

        def given_head(edge: Tensor, above: Tensor, belief: Tensor) -> Tensor:
            log_probs = _log_conditional(edge, belief)
            return (above * _mean(log_probs, -log_probs)).sum(1)

        roots = _mean(self._log_roots, -self._log_roots)
        return self._forest.sum_by_tree(torch.cat([roots, *self._given_heads(given_head)]))

    def divergence(self, other: "SumProduct") -> Tensor:
        """KL(self ‖ other) by the chain rule, if `other` allows all that this allows."""

        def given_head(
            edge: Tensor, other_edge: Tensor, above: Tensor, belief: Tensor, other_belief: Tensor
        ) -> Tensor:
            ours = _log_conditional(edge, belief)
            return (above * _mean(ours, ours - _log_conditional(other_edge, other_belief))).sum(1)

        roots = _mean(self._log_roots, self._log_roots - other._log_roots)
        return self._forest.sum_by_tree(torch.cat([roots, *self._given_heads(given_head, other)]))

    def sample(self, uniform: Tensor) -> Tensor:
        """States `[..., N, samples]`, from numbers in [0, 1) of that shape."""
        draws = self._forest.sort(uniform).T.unsqueeze(2).split_with_sizes(self._forest.sizes, 1)

        def invert_cdf(scores: Tensor, depth: int) -> Tensor:
            weights = _exp(_centred(scores))
            mass = weights.cumsum(-1).masked_fill(weights == 0, 0)
            return (mass >= (1 - draws[depth]) * _peak(mass)).byte().argmax(-1)

        states = self._forest.unsort([level.T for level in backtrack(invert_cdf, self._chart)], -1)
        return states.masked_fill(self.log_partition.isnan()[..., None, None], -1)

    @cached_property
    def _log_roots(self) -> Tensor:
        impossible = self._forest.at_roots(self._impossible).unsqueeze(1)
        spoilt = self._forest.at_roots(self.log_partition.isnan()).unsqueeze(1)
        log_probs = _log_softmax(self._chart.beliefs[0])
        return log_probs.masked_fill(impossible, -torch.inf).masked_fill(spoilt, torch.nan)

    @cached_property
    def _marginals(self) -> list[Tensor]:
        def descend(edge: Tensor, above: Tensor, message: Tensor, belief: Tensor) -> Tensor:
            return (above.unsqueeze(2) * _exp(_log_conditional(edge, belief))).sum(1)

        return downward(descend, self._log_roots.exp(), self._chart)

    def _given_heads(self, step: Callable, *others: "SumProduct") -> list[Tensor]:
        """`step(*edges, head's marginal, *beliefs)` for each level, over this and other models."""
        charts = [model._chart for model in (self, *others)]
        edges = [chart.edges for chart in charts]
        results = []
        for level, above in zip(self._forest.levels, self._marginals, strict=False):
            beliefs = (chart.beliefs[level.depth] for chart in charts)
            results.append(map_level(step, level, edges, level.from_heads(above), *beliefs))
        return results


def _send(edge: Tensor, belief: Tensor) -> Tensor:
    """In torch-struct's `LogSemiring`, exact at any scale and with finite gradients at -inf."""
    return _logsumexp(edge + _centred(belief).unsqueeze(1))


def _exp(scores: Tensor) -> Tensor:
    """By way of exp2, which torch computes up to four times as fast on CPUs."""
    return (scores * log2(e)).exp2_()


def _peak(scores: Tensor) -> Tensor:
    # A shift cancels out of every result, so it needs no gradient.
    return scores.detach().amax(-1, keepdim=True)


def _centred(scores: Tensor, peak: Tensor | None = None) -> Tensor:
    """Each row minus its maximum. A row of -inf stays so."""
    peak = _peak(scores) if peak is None else peak
    return scores - peak.clamp(min=torch.finfo(scores.dtype).min)


def _log_mass(centred: Tensor) -> Tensor:
    # The sum is at least 1, or 0 for a row of -inf, whose gradient the clamp makes 0, not NaN.
    return _exp(centred).sum(-1, keepdim=True).clamp(min=0.5).log()


def _logsumexp(scores: Tensor) -> Tensor:
    peak = _peak(scores)
    return (_log_mass(_centred(scores, peak)) + peak).squeeze(-1)


def _log_softmax(scores: Tensor) -> Tensor:
    centred = _centred(scores)
    return centred - _log_mass(centred)


def _log_conditional(edge: Tensor, belief: Tensor) -> Tensor:
    """log p(node = k | head = p)."""
    return _log_softmax(edge + _centred(belief).unsqueeze(1))


def _mean(log_probs: Tensor, values: Tensor) -> Tensor:
    """The expectation of the finite values. A NaN in `log_probs` still shows."""
    return (_exp(log_probs) * values.nan_to_num(0, 0, 0)).sum(-1)
