"""A layer that aligns words to places along a tree: tensors in, tensors out."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from mc_latent.errors import InputError
from mc_latent.scorers.placement import Placement
from mc_latent.struct import Schedule

_SCALE = 20.0
"""A mean of cosines differs too little between options for a softmax to learn from."""
_PULL = 2.0
"""Chosen by cross-validation on MC500 train+dev, with the model of examples/own_aligner.py."""


class TreeAligner(nn.Module):
    """Gives each word one place, a sentence or a token, and keeps a word near its head's place.

    A word scores a learned cosine with its place, and an arc a learned weight for the distance
    between its two ends. The score is the exact maximum over all alignments, per word, and is
    scaled to serve as a logit. `mc_latent.draw` shows the result.

    Args:
        width: The size of the states.
        max_distance: Distances from this one on share a weight. Raise it where places are tokens.
        node: Replaces the cosine: from `(words, places)` to `[..., N, S]`.
        edge: Replaces the distance weights: from `(words, places)` to `[..., N or 1, S, S]`.

    Examples:
        >>> sentences = torch.eye(3)
        >>> aligned = TreeAligner(3)(sentences[[2, 0]], sentences, heads=torch.tensor([-1, 0]))
        >>> aligned.places, aligned.max_marginals.shape
        (tensor([2, 0]), torch.Size([2, 3]))
    """

    def __init__(
        self,
        width: int,
        *,
        max_distance: int = 8,
        node: Callable[[Tensor, Tensor], Tensor] | None = None,
        edge: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> None:
        super().__init__()
        self.width = width
        self.node = _Cosine(width) if node is None else node
        self.edge = _Distance(max_distance) if edge is None else edge

    def reset_parameters(self) -> None:
        """Give the potentials their first weights, as a layer made on the meta device needs."""
        for potential in self.children():
            if reset := getattr(potential, "reset_parameters", None):
                reset()

    def forward(
        self,
        words: Tensor,
        places: Tensor,
        heads: Tensor,
        word_mask: Tensor | None = None,
        place_mask: Tensor | None = None,
    ) -> Placement:
        """Align each tree. Leading dimensions broadcast.

        Args:
            words: `[..., N, width]`, the states of the words to align.
            places: `[..., S, width]`, the states of the passage's sentences or tokens.
            heads: `[..., N]`, each word's head. A root has -1, or its own index as in spaCy.
            word_mask: `[..., N]`, False or 0 at padding.
            place_mask: `[..., S]`, likewise.
        """
        if (*words.shape[-2:], *places.shape[-1:]) != (*heads.shape[-1:], self.width, self.width):
            raise InputError(
                f"expected words [..., N, {self.width}], places [..., S, {self.width}] and heads "
                f"[..., N], got {list(words.shape)}, {list(places.shape)} and {list(heads.shape)}"
            )
        is_word, is_place = _real(words, word_mask), _real(places, place_mask)
        words, places = words.where(is_word[..., None], 0), places.where(is_place[..., None], 0)
        allowed = is_word[..., None] & is_place[..., None, :]
        count = places.shape[-2]
        heads = heads.masked_fill(heads == torch.arange(words.shape[-2], device=heads.device), -1)
        return Placement(
            self.node(words, places).where(allowed, -torch.inf),
            self.edge(words, places),
            Schedule(heads, is_word),
            is_word.sum(-1).clamp(min=1),
            torch.arange(count, device=words.device).where(allowed, -1),
            count,
        )


class _Cosine(nn.Module):
    """Starts as a scaled cosine, so that a pretrained encoder's states align before training."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projection = nn.Parameter(torch.empty(width, width))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        self.projection.copy_(_SCALE * torch.eye(len(self.projection)))

    def forward(self, words: Tensor, places: Tensor) -> Tensor:
        unit = nn.functional.normalize
        return unit(words, dim=-1) @ self.projection @ unit(places, dim=-1).mT


class _Distance(nn.Module):
    """Starts as a pull that grows with the logarithm of the distance."""

    def __init__(self, max_distance: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(max_distance + 1))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        self.weight.copy_(-_PULL * torch.arange(len(self.weight)).log1p())

    def forward(self, words: Tensor, places: Tensor) -> Tensor:
        positions = torch.arange(places.shape[-2], device=places.device)
        return self.weight[(positions[:, None] - positions).abs().clamp(max=len(self.weight) - 1)]


def _real(states: Tensor, mask: Tensor | None) -> Tensor:
    return torch.ones_like(states[..., 0], dtype=torch.bool) if mask is None else mask.bool()
