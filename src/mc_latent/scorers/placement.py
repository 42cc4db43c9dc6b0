"""Exact inference over where each word goes, on plain tensors. Every latent scorer runs this."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from mc_latent.struct import Schedule, TreeCRF


@dataclass(frozen=True, eq=False)
class Placement:
    """The best places for W words, held by N variables of K states each. -1 is padding.

    Usually N = W. Where N = 1, one state places all the words at once. Each quantity is computed on
    first use, and all come from one pass over the trees.
    """

    node: Tensor
    """[..., N, K]; -inf forbids a state."""
    edge: Tensor | None
    """[..., N, K, K], the head's state first, or any shape that broadcasts to it."""
    schedule: Schedule
    size: Tensor | None
    """[...]: what each tree's score is divided by, such as its number of words."""
    candidates: Tensor
    """[..., W, K]: the place, out of `place_count`, where each state puts each word."""
    place_count: int

    @cached_property
    def scores(self) -> Tensor:
        """[...]: the best score, which is `distribution.max`."""
        return self._per_word(self._crf.max)

    @cached_property
    def distribution(self) -> TreeCRF:
        """The distribution over all placements."""
        if self.size is None:
            return self._crf
        edge = None if self.edge is None else self._per_word(self.edge, 3)
        return TreeCRF(self._per_word(self.node, 2), edge, self.schedule)

    @cached_property
    def places(self) -> Tensor:
        """[..., W]: each word's best place."""
        return self.at_best(self.candidates)

    @cached_property
    def max_marginals(self) -> Tensor:
        """[..., W, places]: the best score with the word in each place, or -inf."""
        by_state, candidates = torch.broadcast_tensors(
            self._per_word(self._crf.max_marginals, 2), self.candidates
        )
        by_place = by_state.new_full((*by_state.shape[:-1], self.place_count), -torch.inf)
        by_state = by_state.masked_fill(candidates < 0, -torch.inf)
        return by_place.scatter_reduce(-1, candidates.clamp(min=0), by_state, "amax")

    @cached_property
    def word_scores(self) -> Tensor:
        """[..., N]: each variable's share of `scores`."""
        return self._per_word(self.at_best(self.node).where(self._crf.argmax >= 0, 0), 1)

    @cached_property
    def arc_scores(self) -> Tensor:
        """[..., N]: the share of the arc from each variable's head. They complete `word_scores`."""
        if self.edge is None:
            return torch.zeros_like(self.word_scores)
        states = self._crf.argmax
        heads = self.schedule.heads.expand_as(states)
        below = (heads >= 0) & (states >= 0)
        of_head = states.gather(-1, heads.where(below, 0).long()).clamp(min=0)
        edges = self.edge.expand(*states.shape, *[self.node.shape[-1]] * 2)
        rows = edges.take_along_dim(of_head[..., None, None], -2).squeeze(-2)
        return self._per_word(self.at_best(rows).where(below, 0), 1)

    def at_best(self, values: Tensor) -> Tensor:
        """[..., W, K] values of states, read at the best ones: [..., W]."""
        values, states = torch.broadcast_tensors(values, self._crf.argmax.clamp(min=0)[..., None])
        return values.gather(-1, states[..., :1]).squeeze(-1)

    @cached_property
    def _crf(self) -> TreeCRF:
        """Undivided: dividing a maximum is cheaper than dividing every potential."""
        return TreeCRF(self.node, self.edge, self.schedule)

    def _per_word(self, values: Tensor, own_axes: int = 0) -> Tensor:
        return values if self.size is None else values / self.size[(..., *[None] * own_axes)]
