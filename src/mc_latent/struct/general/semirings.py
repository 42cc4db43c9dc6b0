"""Any torch-struct semiring as the algebra of the recurrence.

torch-struct writes the log-space zero as -1e5, which real scores can fall below, and its sums give
NaN on rows of -inf. So every value here carries a flag that says whether it is allowed. A forbidden
value holds the semiring's one, which is harmless in products, and becomes its zero only inside a
sum that has an allowed term.

A value is `[rows, size + 1, ...]`: the semiring's own components, then the flag.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.struct.general.forest import Forest, Level, upload
from mc_latent.struct.general.passes import Edges, upward

# A component of a semiring's zero at least this large stands for an infinity.
_STAND_IN = 1e5


class SemiringAlgebra:
    """Needs a semiring's `size`, `convert`, `unconvert`, `sum`, `mul`, and its zero and one."""

    def __init__(self, semiring: Any, like: Tensor) -> None:
        self._semiring = semiring
        if not hasattr(semiring, "convert"):
            raise InputError(f"semiring: expected a torch-struct semiring, got {semiring!r}")
        probe = semiring.convert(like.new_zeros(3, 5))
        if probe.shape != (semiring.size(), 3, 5):
            raise InputError(f"semiring: {semiring!r} does not take one tensor of potentials")
        self._one, self._zero = (_constant(semiring, name, like) for name in ("one", "zero"))
        self._infinite = self._zero.abs() >= _STAND_IN
        # KMax fills every rank but the first with its zero.
        self._filler = self._infinite & (probe[:, 0, :1] == self._zero)
        # Finite, since 0 * inf is NaN, and with room left for sums of many.
        far = self._zero.sign() * torch.finfo(like.dtype).max ** 0.8
        self._zero = torch.where(self._infinite, far, self._zero)
        self._one = torch.where(self._filler, far, self._one)

    def lift(self, potentials: Tensor) -> Tensor:
        """Potentials as values of the semiring; -inf is its zero."""
        allowed = potentials != -torch.inf
        values = self._semiring.convert(potentials.masked_fill(~allowed, 0))
        values = torch.where(_along(self._filler, values), _along(self._zero, values), values)
        return self._pack(values, allowed)

    def send(self, edge: Tensor, belief: Tensor) -> Tensor:
        return self._sum(self._mul(self.lift(edge), belief.unsqueeze(2)))

    def absorb(self, level: Level, belief: Tensor, messages: Tensor) -> Tensor:
        return self._product_into(belief, messages, level.host_parents)

    def total(self, roots: Tensor, forest: Forest) -> Tensor:
        """The value of each tree, from the beliefs of its roots."""
        one = self._one.expand(-1, forest.batch_shape.numel())
        empty = self._pack(one, torch.ones_like(one[0], dtype=torch.bool))
        product = self._product_into(empty, self._sum(roots), forest.host_root_trees)
        values, allowed = _unpack(product)
        zero = torch.where(self._infinite, self._zero * torch.inf, self._zero)
        return self._semiring.unconvert(torch.where(allowed, values, zero))

    def _mul(self, left: Tensor, right: Tensor) -> Tensor:
        (left, left_allowed), (right, right_allowed) = _unpack(left), _unpack(right)
        return self._pack(self._semiring.mul(left, right), left_allowed & right_allowed)

    def _sum(self, terms: Tensor) -> Tensor:
        values, allowed = _unpack(terms)
        some = allowed.any(-1)
        values = torch.where(~allowed & some.unsqueeze(-1), _along(self._zero, values), values)
        return self._pack(self._semiring.sum(values.contiguous(), dim=-1), some)

    def _pack(self, values: Tensor, allowed: Tensor) -> Tensor:
        values = torch.where(allowed, values, _along(self._one, values))
        return torch.cat([values, allowed.unsqueeze(0).to(values.dtype)]).movedim(0, 1)

    def _product_into(self, targets: Tensor, factors: Tensor, owners: np.ndarray) -> Tensor:
        """Multiply each target by the factors that it owns, pairing them off in log rounds.

        The pairs are worked out on the host, so that no round waits for the device.
        """

        def index(rows: np.ndarray) -> Tensor:
            return upload(rows, targets.device)

        values = torch.cat([targets, factors])
        owners = np.concatenate([np.arange(len(targets)), owners])
        rows = owners.argsort(kind="stable")
        while len(rows) > len(targets):
            groups = owners[rows]
            rank = np.arange(len(rows)) - groups.searchsorted(groups)
            second = np.flatnonzero(rank % 2)
            left, right = index(rows[second - 1]), index(rows[second])
            values = values.index_copy(0, left, self._mul(values[left], values[right]))
            rows = np.delete(rows, second)
        return values[: len(targets)]


def reduce(semiring: Any, node: Tensor, edges: Edges, forest: Forest) -> Tensor:
    """The semiring's sum, over all assignments, of the product of their potentials."""
    algebra = SemiringAlgebra(semiring, node)
    chart = upward(algebra.send, algebra.lift(node), edges, forest, algebra.absorb)
    return algebra.total(chart.beliefs[0], forest)


def _constant(semiring: Any, name: str, like: Tensor) -> Tensor:
    """`[size, 1]`. torch-struct 0.5 on PyPI has `one_(tensor)`; in its repository it has `one`."""
    constant = like.new_empty(semiring.size(), 1)
    if hasattr(semiring, f"{name}_"):
        getattr(semiring, f"{name}_")(constant)
        return constant
    if not hasattr(semiring, name):
        raise InputError(f"semiring: {semiring!r} has neither `{name}` nor `{name}_`")
    return constant.copy_(torch.as_tensor(getattr(semiring, name)).reshape(-1, 1))


def _unpack(packed: Tensor) -> tuple[Tensor, Tensor]:
    return packed[:, :-1].movedim(1, 0), packed[:, -1] != 0


def _along(constant: Tensor, values: Tensor) -> Tensor:
    """A constant of the semiring, shaped to broadcast against `values`."""
    return constant.view(-1, *[1] * (values.ndim - 1))
