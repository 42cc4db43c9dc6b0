"""A tagging layer: learned transitions on top of any encoder's scores."""

from typing import Literal

import torch
from torch import Tensor, nn

from mc_latent.errors import InputError
from mc_latent.struct.layout import batch_shape_of
from mc_latent.struct.schedule import HEADS, Schedule, describe
from mc_latent.struct.tree_crf import TreeCRF


class CRFLayer(nn.Module):
    """A CRF over chains or given trees, with one learned matrix for all edges.

    Every method takes `emissions` `[..., N, states]`, and `heads` and `mask` as `TreeCRF` does.
    Without `heads`, the real nodes form a chain from left to right, passing over any padding.

    Examples:
        >>> layer, emissions = CRFLayer(3), torch.tensor([[[5.0, 0, 0], [0, 0, 5]]])
        >>> layer(emissions, labels=torch.tensor([[0, 2]])).backward()
        >>> layer.decode(emissions)
        tensor([[0, 2]])
    """

    def __init__(self, states: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(states, states))
        """The head's state, then the node's."""
        self.root = nn.Parameter(torch.zeros(states))
        """Added at each root: the start of a chain."""
        self.leaf = nn.Parameter(torch.zeros(states))
        """Added at each node without children: the end of a chain."""

    def forward(
        self,
        emissions: Tensor,
        labels: Tensor,
        heads: Tensor | Schedule | None = None,
        mask: Tensor | None = None,
        reduction: Literal["mean", "sum", "none"] = "mean",
    ) -> Tensor:
        """Minus the log-probability of each tree's `labels` `[..., N]`, where -1 is unobserved."""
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
        """`[..., N]`, the best labels; -1 at padding."""
        return self.distribution(emissions, heads, mask).argmax

    def distribution(
        self, emissions: Tensor, heads: Tensor | Schedule | None = None, mask: Tensor | None = None
    ) -> TreeCRF:
        """For marginals, samples, the k best and the rest."""
        states = len(self.root)
        if not isinstance(emissions, Tensor) or emissions.ndim < 2 or emissions.shape[-1] != states:
            raise InputError(f"emissions: expected [..., N, {states}], got {describe(emissions)}")
        schedule = Schedule.of(_chain(emissions.shape[-2], mask) if heads is None else heads, mask)
        batch_shape_of(schedule.table.shape, emissions.shape, None)  # refuses a misfit by name
        above = schedule.on(emissions.device)[..., HEADS, :].long()
        # Column 0 collects the -1 of roots and padding.
        leaves = above.new_ones((*above.shape[:-1], above.shape[-1] + 1)).scatter(-1, above + 1, 0)
        ends = self.root.where(above[..., None] < 0, 0) + self.leaf.where(
            leaves[..., 1:, None] > 0, 0
        )
        return TreeCRF(emissions + ends, self.transitions, schedule)

    def extra_repr(self) -> str:
        return f"states={len(self.root)}"


def _chain(size: int, mask: Tensor | None) -> Tensor:
    """Each node's head is the last real node before it."""
    if not isinstance(mask, Tensor) or mask.shape[-1:] != (size,):  # `Schedule` refuses a bad one
        return torch.arange(-1, size - 1, device="cpu")
    last_real = torch.arange(size, device=mask.device).where(mask != 0, -1).cummax(-1).values
    return nn.functional.pad(last_real, (1, 0), value=-1)[..., :-1]
