"""A tagging layer: learned transitions on top of any encoder's scores."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from mc_latent.errors import InputError
from mc_latent.struct.chains import chain_heads, tagging_rules, viterbi
from mc_latent.struct.internals import is_transformed
from mc_latent.struct.schedule import HEADS, Schedule, describe
from mc_latent.struct.shapes import batch_shape_of
from mc_latent.struct.tree_crf import TreeCRF

# Each weight, and the buffer that says which of its entries are allowed.
_RULES = {"transitions": "allowed", "root": "allowed_roots", "leaf": "allowed_leaves"}


class CRFLayer(nn.Module):
    """A CRF over chains or given trees, with one learned matrix for all edges.

    Every method takes `emissions` `[..., N, states]`, and `heads` and `mask` as `TreeCRF` does.
    Without `heads`, the real nodes form a chain from left to right, passing over any padding.

    Args:
        states: K, the number of labels.
        allowed: `[K, K]` bool, the head's state then the node's. False forbids the pair.
        allowed_roots: `[K]` bool, the states of a root: the start of a chain.
        allowed_leaves: `[K]` bool, the states of a node without children: the end of a chain.

    Setting a weight to -inf also forbids. It is then stored as a very low finite number, since
    weight decay would turn -inf into NaN.

    Examples:
        >>> layer, emissions = CRFLayer(3), torch.tensor([[[5.0, 0, 0], [0, 0, 5]]])
        >>> layer(emissions, labels=torch.tensor([[0, 2]])).backward()
        >>> layer.decode(emissions)
        tensor([[0, 2]])
    """

    def __init__(
        self,
        states: int,
        allowed: Tensor | Sequence | None = None,
        allowed_roots: Tensor | Sequence | None = None,
        allowed_leaves: Tensor | Sequence | None = None,
    ) -> None:
        super().__init__()
        self.transitions = nn.Parameter(_Initial.like(torch.zeros(states, states)))
        """The head's state, then the node's."""
        self.root = nn.Parameter(_Initial.like(torch.zeros(states)))
        """Added at each root."""
        self.leaf = nn.Parameter(_Initial.like(torch.zeros(states)))
        """Added at each node without children."""
        self._rules: dict[str, Tensor] = {}
        given = allowed, allowed_roots, allowed_leaves
        for (weight, name), rule in zip(_RULES.items(), given, strict=True):
            if rule is not None:
                like = getattr(self, weight)
                rule = rule if isinstance(rule, Tensor) else torch.tensor(rule, device="cpu")
                if rule.dtype != torch.bool or rule.shape != like.shape:
                    raise InputError(
                        f"{name}: expected bool {list(like.shape)}, got {describe(rule)}"
                    )
                self._rules[name] = rule.clone()
                rule = _Initial.like(rule.to(like.device, copy=True), self._rules[name])
            self.register_buffer(name, rule)

    @classmethod
    def for_tags(cls, tags: Sequence[str]) -> Self:
        """A layer for chains, with state k for `tags[k]`, that allows only well-formed spans.

        The scheme is BIOES if any tag starts with E or S, and BIO otherwise.

        >>> CRFLayer.for_tags(["O", "B-X", "I-X"]).decode(torch.tensor([[0.0, 1, 9], [0, 1, 9]]))
        tensor([1, 2])
        """
        return cls(len(tags), *tagging_rules(list(tags)))

    def reset_parameters(self) -> None:
        """Back to weights of zero, and to what was allowed at construction."""
        for weight in _RULES:
            nn.init.zeros_(getattr(self, weight))
        for name, rule in self._rules.items():
            if not rule.is_meta:
                getattr(self, name).copy_(rule)

    def forward(
        self,
        emissions: Tensor,
        labels: Tensor,
        heads: Tensor | Schedule | None = None,
        mask: Tensor | None = None,
        reduction: Literal["mean", "sum", "none"] = "mean",
    ) -> Tensor:
        """Minus the log-probability of each tree's `labels`, or inf if they are forbidden.

        They are `[..., N]`, with -1 or -100 where unknown, or bool `[..., N, K]` for sets of them.
        """
        if reduction not in ("mean", "sum", "none"):
            raise InputError(f"reduction: expected 'mean', 'sum' or 'none', got {reduction!r}")
        losses = -self.distribution(emissions, heads, mask).log_prob(labels)
        if reduction == "none":
            return losses
        return losses.mean() if reduction == "mean" else losses.sum()

    @torch.no_grad()
    def decode(
        self, emissions: Tensor, heads: Tensor | Schedule | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """`[..., N]`, the best labels; -1 at padding. On chains, it can be exported to ONNX."""
        if heads is None and torch.compiler.is_exporting() and torch.onnx.is_in_onnx_export():
            return viterbi(emissions, mask, *(self._scores(name).detach() for name in _RULES))
        return self.distribution(emissions, heads, mask).argmax

    def distribution(
        self, emissions: Tensor, heads: Tensor | Schedule | None = None, mask: Tensor | None = None
    ) -> TreeCRF:
        """For marginals, samples, the k best and the rest."""
        states = len(self.root)
        if not isinstance(emissions, Tensor) or emissions.ndim < 2 or emissions.shape[-1] != states:
            raise InputError(f"emissions: expected [..., N, {states}], got {describe(emissions)}")
        schedule = Schedule.of(
            chain_heads(emissions.shape[-2], mask) if heads is None else heads, mask
        )
        batch_shape_of(schedule.table.shape, emissions.shape, None)  # refuses a misfit by name
        above = schedule.on(emissions.device)[..., HEADS, :].long()
        # Column 0 collects the -1 of roots and padding.
        leaves = above.new_ones((*above.shape[:-1], above.shape[-1] + 1)).scatter(-1, above + 1, 0)
        edge, root, leaf = (self._scores(name) for name in _RULES)
        ends = root.where(above[..., None] < 0, 0) + leaf.where(leaves[..., 1:, None] > 0, 0)
        return TreeCRF(emissions + ends, edge, schedule)

    def extra_repr(self) -> str:
        return f"states={len(self.root)}"

    def _scores(self, name: str) -> Tensor:
        """A new tensor, so a distribution outlives later changes to the layer."""
        weight, rule = getattr(self, name), getattr(self, _RULES[name])
        lowest = max(-1e15, torch.finfo(weight.dtype).min)  # Adam can still square it
        forbidden = weight.detach() < lowest / 2
        trained = type(weight) is nn.Parameter and torch.is_grad_enabled()
        if trained and not (is_transformed() or torch.compiler.is_exporting()):
            weight.data.masked_fill_(forbidden, lowest)  # and undo the last step's decay
        return weight.masked_fill(forbidden if rule is None else forbidden | ~rule, -torch.inf)


class _Initial(Tensor):
    """A tensor on the meta device that takes its first value as soon as it is given memory.

    Hugging Face's `from_pretrained` gives it by `empty_like`, and never calls `reset_parameters`.
    """

    value: Tensor | None = None  # for zeros

    @classmethod
    def like(cls, tensor: Tensor, value: Tensor | None = None) -> Tensor:
        if tensor.is_meta:
            tensor = tensor.as_subclass(cls)
            tensor.value = value
        return tensor

    def __deepcopy__(self, memo: dict) -> Tensor:
        copied = self.detach().requires_grad_(self.requires_grad)
        vars(copied).update(vars(self))
        return copied

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = super().__torch_function__(function, types, args, kwargs)
        if function is not torch.empty_like or result.is_meta:
            return result
        if (value := args[0].value) is not None and value.is_meta:
            raise InputError("allowed: made on the meta device, so pass lists or device='cpu'")
        result = result.as_subclass(Tensor)
        return result.zero_() if value is None else result.copy_(value)
