"""A distribution over the states of a given tree's nodes."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor
from torch.distributions import Distribution, constraints

from mc_latent.errors import InputError
from mc_latent.struct import max_product, semirings
from mc_latent.struct.eager import eager
from mc_latent.struct.passes import Chart, upward
from mc_latent.struct.potentials import Potentials
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.sum_product import SumProduct
from mc_latent.struct.topk import best_k

R = TypeVar("R")


def _lazy(compute: Callable[["TreeCRF"], R]) -> Callable[["TreeCRF"], R]:
    """Compute once with gradients on and once with them off: neither result serves the other."""

    @wraps(compute)
    def cached(crf: "TreeCRF") -> R:
        key = (compute.__name__, torch.is_grad_enabled())
        if key not in crf._cache:
            with crf._potentials.working_mode():
                crf._cache[key] = compute(crf)
        return crf._cache[key]

    return eager(cached)


class TreeCRF(Distribution):
    """Exact inference over one state in 0..K-1 for each node of a given tree or forest.

    An assignment z scores `sum_n node[n, z[n]] + edge[n, z[heads[n]], z[n]]`, and its probability
    is proportional to the exponential of that. Batch dimensions broadcast.

    Args:
        node: `[..., N, K]`; -inf forbids a state.
        edge: `[..., N, K, K]`, head's state then node's; ignored at roots. Size-1 or missing batch
            and node dimensions share a matrix without copying it.
        heads: `[..., N]`, the index of each node's head, -1 at a root; or a `Schedule`.
        mask: `[..., N]`, False at padding, where the other three may hold anything.

    A tree with no allowed assignment has `max` and `log_partition` -inf, marginals and entropy 0,
    and zero gradients. Its `argmax` and samples are in range, and score -inf like any other.

    Examples:
        >>> node = torch.tensor([[0.0, 1.0], [3.0, 0.0], [0.0, 0.0]])
        >>> crf = TreeCRF(node, 2 * torch.eye(2), heads=torch.tensor([-1, 0, 0]))
        >>> crf.max, crf.argmax
        (tensor(7.), tensor([0, 0, 0]))
        >>> crf.max_marginals[0]
        tensor([7., 6.])
    """

    arg_constraints: ClassVar[dict[str, constraints.Constraint]] = {}

    @eager
    def __init__(
        self, node: Tensor, edge: Tensor, heads: Tensor | Schedule, mask: Tensor | None = None
    ) -> None:
        if not isinstance(heads, Schedule):
            heads = Schedule(heads, mask)
        elif mask is not None:
            raise InputError("mask: a Schedule has its own, so pass it as Schedule(heads, mask)")
        self._potentials = Potentials(node, edge, heads)
        self._plan = self._potentials.plan
        self._states = node.shape[-1]
        self._cache: dict[tuple[str, bool], Any] = {}
        self._viterbi: Chart | None = None
        super().__init__(self._plan.batch_shape, node.shape[-2:-1], validate_args=False)

    @property
    @_lazy
    def max(self) -> Tensor:
        """`[...]`, the best score. Its gradient is the indicator of `argmax`, ties or not."""
        best = self._per_tree(max_product.best_scores(self._best()))
        if self._potentials.tracked():
            best = self._with_gradient_of(self.argmax, best)
        return self._potentials.result(best)

    @property
    @_lazy
    def argmax(self) -> Tensor:
        """`[..., N]`, a best assignment, -1 at padding. Low states win ties, heads first."""
        with torch.no_grad():
            return self._plan.unsort(max_product.best_states(self._best()), -1)

    @property
    def support(self) -> constraints.Constraint:
        """A state, or -1 at padding, for each node."""
        return constraints.independent(constraints.integer_interval(-1, self._states - 1), 1)

    @property
    def mode(self) -> Tensor:
        """`argmax`, under the name that `torch.distributions` uses."""
        return self.argmax

    @property
    @_lazy
    def max_marginals(self) -> Tensor:
        """`[..., N, K]`, the best score with node n in state k; -inf at padding."""
        chart = self._max_pass() if self._potentials.tracked() else self._best()
        levels = max_product.max_marginals(chart)
        return self._potentials.result(self._plan.unsort(levels, -torch.inf))

    @property
    @_lazy
    def log_partition(self) -> Tensor:
        """`[...]`, the log of the sum of exp(score) over all assignments."""
        return self._potentials.result(self._per_tree(self._sums().log_partition))

    @property
    @_lazy
    def marginals(self) -> Tensor:
        """`[..., N, K]`, the probability of node n being in state k; 0 at padding."""
        return self._potentials.result(self._plan.unsort(self._sums().marginals(), 0))

    @property
    @_lazy
    def edge_marginals(self) -> Tensor:
        """`[..., N, K, K]`, p(n's head in state p, n in state k); 0 at roots and padding."""
        return self._potentials.result(self._plan.unsort(self._sums().edge_marginals(), 0))

    @property
    @_lazy
    def entropy(self) -> Tensor:  # type: ignore[override]
        """`[...]`, in nats. A property, as in torch-struct."""
        return self._potentials.result(self._per_tree(self._sums().entropy()))

    def perplexity(self) -> Tensor:
        """`[...]`, exp(entropy)."""
        return self.entropy.exp()

    @eager
    def score(self, states: Tensor) -> Tensor:
        """The scores of assignments `[*samples, ..., N]`; -inf if a real node has state -1."""
        return self._potentials.result(self._potentials.score(states))

    @eager
    def log_prob(self, value: Tensor) -> Tensor:
        """The log-probabilities of assignments `[*samples, ..., N]`."""
        scores = self._potentials.score(value)
        log_probs = scores - self._per_tree(self._sums().log_partition)
        return self._potentials.result(log_probs.masked_fill(scores == -torch.inf, -torch.inf))

    @eager
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """`[*sample_shape, ..., N]`, independent assignments, -1 at padding."""
        shape = self._extended_shape(torch.Size(sample_shape))
        with torch.no_grad():
            levels = self._sums().sample(torch.Size(sample_shape).numel())
        return self._plan.unsort([level.T for level in levels], -1).movedim(-1, 0).reshape(shape)

    @eager
    def topk(self, k: int) -> tuple[Tensor, Tensor]:
        """Scores `[k, ...]` and states `[k, ..., N]` of the k best assignments, best first.

        Places beyond the number of allowed assignments hold a score of -inf and states of -1.
        """
        if k < 1:
            raise InputError(f"k: expected at least 1, got {k}")
        with torch.no_grad():
            regret, states = best_k(self._best(), k)
            scores = (max_product.best_scores(self._best()) - regret.T).reshape(
                k, *self.batch_shape
            )
        states = states.transpose(0, 1).reshape(self._extended_shape(torch.Size([k])))
        if self._potentials.tracked():
            scores = self._with_gradient_of(states, scores)
        return self._potentials.result(scores), states

    @eager
    def reduce(self, semiring: Any) -> Tensor:
        """`[...]`, a torch-struct semiring's sum, over assignments, of their potentials' product.

        The potentials are read as the semiring reads them, and -inf is its zero.
        """
        # An unknown semiring's values cannot be rescaled, and in float32 the entropy of a chain of
        # 5,000 nodes comes out 7% high. Apple GPUs have no float64.
        dtype = torch.float32 if self._plan.slots.is_mps else torch.float64
        with self._potentials.working_mode():
            totals = semirings.reduce(semiring, *self._potentials.sorted(dtype), self._plan)
        return self._potentials.result(totals.reshape(totals.shape[:-1] + self.batch_shape))

    def _max_pass(self) -> Chart:
        return upward(max_product.MaxAlgebra(), *self._potentials.sorted(), self._plan)

    def _best(self) -> Chart:
        """The max-product chart. It has no graph, so one serves with gradients on and off."""
        if self._viterbi is None:
            with torch.no_grad():
                self._viterbi = self._max_pass()
        return self._viterbi

    @_lazy
    def _sums(self) -> SumProduct:
        return SumProduct(*self._potentials.sorted(), self._plan)

    def _per_tree(self, values: Tensor) -> Tensor:
        return values.view(self._plan.batch_shape)

    def _with_gradient_of(self, states: Tensor, value: Tensor) -> Tensor:
        """Exactly `value`, with the gradient of `score(states)`, or none if that is -inf."""
        scores = self._potentials.score(states, check=False)
        return value + (scores - scores.detach()).nan_to_num()
