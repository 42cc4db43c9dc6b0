"""A distribution over the states of a given tree's nodes."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.distributions import Distribution, constraints, register_kl

from mc_latent.errors import InputError
from mc_latent.struct.general import quantities
from mc_latent.struct.internals import no_torch_function, validates_by_default
from mc_latent.struct.potentials import Potentials
from mc_latent.struct.schedule import Schedule
from mc_latent.struct.shapes import common_shape


class CallableTensor(Tensor):
    """Returns its value when called. Operations, copies and pickles give plain tensors."""

    __torch_function__ = no_torch_function

    def __call__(self) -> Tensor:
        return self.as_subclass(Tensor)

    def __repr__(self) -> str:  # type: ignore[override]
        return repr(self())

    def __format__(self, spec: str) -> str:
        return format(self(), spec)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict) -> Tensor:
        return self().__deepcopy__(memo)


class TreeCRF(Distribution):
    """Exact inference over one state in 0..K-1 for each node of a given tree or forest.

    An assignment z scores `sum_n node[n, z[n]] + edge[n, z[heads[n]], z[n]]`, and its probability
    is proportional to the exponential of that. Batch dimensions broadcast.

    Args:
        node: `[..., N, K]`; -inf forbids a state.
        edge: `[..., N, K, K]`, head's state then node's; ignored at roots. Size-1 or missing batch
            and node dimensions share a matrix without copying it. None makes nodes independent.
        heads: `[..., N]`, the index of each node's head, -1 at a root; or a `Schedule`.
        mask: `[..., N]`, False or 0 at padding, where the other three may hold anything.
        validate_args: True also refuses NaN and +inf among the scores. False does not check the
            given states, which on a GPU makes the host wait; wrong ones then score NaN, as they do
            under `torch.compile` and `torch.func`.

    A tree with no allowed assignment has `max` and `log_partition` -inf, marginals and entropy 0,
    and zero gradients. Its `argmax` and samples are in range, and score -inf like any other.
    A tree with a NaN among its scores gives NaN, and states of -1. One with no real node scores 0.

    The scores are not copied. After a change to them in place, a result that is not kept yet is
    refused. As in autograd, writes to `.data` and to tensors made in `inference_mode` go unseen.

    Examples:
        >>> node = torch.tensor([[0.0, 1.0], [3.0, 0.0], [0.0, 0.0]])
        >>> crf = TreeCRF(node, 2 * torch.eye(2), heads=torch.tensor([-1, 0, 0]))
        >>> crf.max, crf.argmax
        (tensor(7.), tensor([0, 0, 0]))
        >>> crf.max_marginals[0]
        tensor([7., 6.])
    """

    arg_constraints: ClassVar[dict[str, constraints.Constraint]] = {}

    def __init__(
        self,
        node: Tensor,
        edge: Tensor | None,
        heads: Tensor | Schedule,
        mask: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._potentials = Potentials(node, edge, Schedule.of(heads, mask))
        self._cache: dict[tuple[str, bool], Tensor] = {}
        super().__init__(self._potentials.batch_shape, node.shape[-2:-1], validate_args=False)
        self._validate_args = validates_by_default() if validate_args is None else validate_args
        if validate_args:
            self._potentials.refuse_nan()

    @property
    def max(self) -> Tensor:
        """`[...]`, the best score. Its gradient is the indicator of `argmax`, ties or not."""
        return self._lazy("max")

    @property
    def argmax(self) -> Tensor:
        """`[..., N]`, a best assignment, -1 at padding. Low states win ties, heads first.

        Scores closer than the rounding of the total are ties: 0.02 at 250,000 in float32.
        """
        return self._lazy("argmax")

    @property
    def mode(self) -> Tensor:
        """`argmax`, under the name that `torch.distributions` uses."""
        return self.argmax

    @property
    def support(self) -> constraints.Constraint:
        """A state, or -1, for each node."""
        last = self._potentials.node.shape[-1] - 1
        return constraints.independent(constraints.integer_interval(-1, last), 1)

    @property
    def max_marginals(self) -> Tensor:
        """`[..., N, K]`, the best score with node n in state k; -inf at padding."""
        return self._lazy("max_marginals")

    @property
    def log_partition(self) -> Tensor:
        """`[...]`, the log of the sum of exp(score) over all assignments."""
        return self._lazy("log_partition")

    @property
    def marginals(self) -> Tensor:
        """`[..., N, K]`, the probability of node n being in state k; 0 at padding."""
        return self._lazy("marginals")

    @property
    def edge_marginals(self) -> Tensor:
        """`[..., N, K, K]`, p(n's head in state p, n in state k); 0 at roots and padding."""
        if self._potentials.edge is None:
            linked = self._potentials.linked()
            return linked.result(linked.infer("edge_marginals"))
        return self._lazy("edge_marginals")

    @property
    def entropy(self) -> CallableTensor:
        """`[...]`, in nats. `crf.entropy`, as in torch-struct, and `crf.entropy()` both work."""
        entropy: Any = self._lazy("entropy")
        # The compiler can trace neither the call nor, across a graph break, the subclass.
        return entropy if torch.compiler.is_compiling() else entropy.as_subclass(CallableTensor)

    def perplexity(self) -> Tensor:
        """`[...]`, exp(entropy)."""
        return self._lazy("entropy").exp()

    def kl(self, other: "TreeCRF") -> Tensor:
        """`[...]`, KL(self ‖ other) on the same trees; inf if `other` forbids what this allows."""
        return self._potentials.divergence(other._potentials)

    def cross_entropy(self, other: "TreeCRF") -> Tensor:
        """`[...]`, the mean of `-other.log_prob` under this distribution."""
        return self._lazy("entropy") + self.kl(other)

    def given(self, states: Tensor) -> "TreeCRF":
        """The distribution over the assignments that agree with `states`, at their own scores.

        `states` is `[..., N]`, with -1 or -100 where unknown, or bool `[..., N, K]`: the states
        that each node may take. The perceptron's loss is `crf.max - crf.given(states).max`.
        """
        potentials = self._potentials
        states = potentials.read_states(states, self._validate_args)
        return self._with_node(quantities.restricted(potentials.node, states))

    def score(self, states: Tensor) -> Tensor:
        """The scores of whole assignments `[*samples, ..., N]`. For partial ones, see `given`.

        All -1, which `topk` gives where there is no assignment, scores -inf.
        """
        potentials = self._potentials
        states = potentials.read_states(states, self._validate_args, whole=True)
        return potentials.result(
            quantities.score(potentials.schedule, *potentials.working(), states)
        )

    def log_prob(self, value: Tensor) -> Tensor:
        """The log-probabilities of assignments `[*samples, ..., N]`, never above 0.

        Unknown states and sets of states, written as for `given`, are summed over.
        """
        potentials = self._potentials
        states = potentials.read_states(value, self._validate_args)
        if states.dtype == torch.bool:
            node, edge = map(quantities.widest, potentials.working())
            kept, total = (
                Potentials(each, edge, potentials.schedule).infer("log_partition")
                for each in (quantities.restricted(node, states), node)
            )
            return potentials.result(quantities.log_share(kept, total))
        dims = states.ndim - 1 - len(self.batch_shape)
        if dims <= 0:
            return potentials.result(
                potentials.infer("log_prob", states.unsqueeze(-2), squeeze=True)
            )
        log_probs = potentials.infer("log_prob", states.flatten(0, dims - 1).movedim(0, -2))
        log_probs = log_probs.movedim(-1, 0)
        return potentials.result(log_probs.reshape(states.shape[:dims] + log_probs.shape[1:]))

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """`[*sample_shape, ..., N]`, independent assignments, -1 at padding."""
        samples, device = torch.Size(sample_shape), self._potentials.node.device
        shape = *self.batch_shape, samples.numel(), *self.event_shape
        uniform = torch.rand(shape, dtype=self._potentials.working_dtype, device=device)
        states = self._potentials.infer("sample", uniform).movedim(-2, 0)
        return states.reshape(samples + states.shape[1:])

    def topk(self, k: int) -> tuple[Tensor, Tensor]:
        """Scores `[k, ...]` and states `[k, ..., N]` of the k best assignments, best first.

        Places beyond the number of allowed assignments hold a score of -inf and states of -1.
        """
        if k < 1:
            raise InputError(f"k: expected at least 1, got {k}")
        potentials = self._potentials
        places = potentials.node.new_zeros((k, *self.event_shape), dtype=torch.int64)
        states = potentials.infer("topk", places).movedim(-2, 0)
        scores = quantities.score(potentials.schedule, *potentials.working(), states)
        # Rounding must neither unsort the scores nor part the first from `max`.
        best, plain = potentials.infer("max").detach(), scores.detach()
        regret = (plain[0] - plain).nan_to_num(torch.inf, torch.inf).cummax(0).values
        empty = (states < 0).all(-1)
        regret = torch.cat([regret[:1], regret[1:].masked_fill(empty[1:], torch.inf)])
        return potentials.result(quantities.with_gradient_of(scores, best - regret)), states

    def reduce(self, semiring: Any) -> Tensor:
        """`[...]`, a torch-struct semiring's sum, over assignments, of their potentials' product.

        The potentials are read as the semiring reads them, in float64, and -inf is its zero. It
        needs `size`, `convert`, `unconvert`, `sum`, `mul`, and `zero_` and `one_` or `zero` and
        `one`. For semirings over two models, use `kl` and `cross_entropy`.
        """
        potentials, run = self._potentials, quantities.reduce
        run = torch.compiler.disable(run) if torch.compiler.is_compiling() else run
        return potentials.result(run(potentials.schedule, *potentials.working(), semiring))

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> "TreeCRF":
        """The same distribution with a larger batch shape. Edge scores are not copied."""
        shape = torch.Size(batch_shape)
        if common_shape(self.batch_shape, shape) != shape:
            raise InputError(f"cannot expand {list(self.batch_shape)} to {list(shape)}")
        node = self._potentials.unchanged()[0].expand(*shape, -1, -1)
        return self._with_node(node, self._get_checked_instance(TreeCRF, _instance))

    def _with_node(self, node: Tensor, crf: "TreeCRF | None" = None) -> "TreeCRF":
        crf = TreeCRF.__new__(TreeCRF) if crf is None else crf
        TreeCRF.__init__(crf, node, self._potentials.edge, self._potentials.schedule)
        crf._validate_args = self._validate_args
        return crf

    def _lazy(self, name: str) -> Tensor:
        """Computed once with gradients on and once with them off: neither serves the other."""
        key = name, torch.is_grad_enabled()
        if key not in self._cache:
            value = self._potentials.infer(name)
            self._cache[key] = value if name == "argmax" else self._potentials.result(value)
        return self._cache[key]


register_kl(TreeCRF, TreeCRF)(TreeCRF.kl)
