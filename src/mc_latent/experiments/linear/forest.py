"""Several scorers' trees in one `TreeCRF`: a forest's best score is the sum of its trees' best."""

from collections.abc import Sequence
from math import prod

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from mc_latent.experiments.linear.enumeration import Backward
from mc_latent.experiments.linear.scorer import LinearScorer
from mc_latent.experiments.linear.states import States
from mc_latent.features.batch import Batch
from mc_latent.struct import Schedule, TreeCRF


class Forest:
    """Finds each option's best z under each row of weights, which may change between calls.

    `node` and `edge` hold the weights of the scorers' potentials of each kind, side by side.
    """

    def __init__(
        self, scorers: Sequence[LinearScorer], batch: Batch, node: Tensor, edge: Tensor
    ) -> None:
        members = [States(scorer, batch) for scorer in scorers]
        distinct = [states.distinct() for states in members]
        real = np.concatenate([kept[..., 0] for kept in distinct], 1)
        self._states = max(1, *(int(kept.sum(-1).max()) for kept in distinct))
        shape = (*real.shape, self._states)
        nodes, edges, heads, first = [], [], [], 0
        for states, kept in zip(members, distinct, strict=True):
            renumbered = kept.cumsum(-1) - 1
            tree, variable, state = places = kept.nonzero()
            slots = np.ravel_multi_index((tree, first + variable, renumbered[places]), shape)
            nodes.append((slots, states.features(states.scorer.nodes, places)))

            # Each of those states, with each state of its variable's head.
            head = states.heads[tree, variable]
            child, of_head = (kept[tree, head] & (head >= 0)[:, None]).nonzero()
            tree, variable, state, head = tree[child], variable[child], state[child], head[child]
            index = (
                tree,
                first + variable,
                renumbered[tree, head, of_head],
                slots[child] % self._states,
            )
            slots = np.ravel_multi_index(index, (*shape, self._states))
            edges.append(
                (slots, states.features(states.scorer.edges, (tree, variable, of_head, state)))
            )

            heads.append(np.where(states.heads < 0, -1, first + states.heads))
            first += kept.shape[1]
        all_heads = torch.from_numpy(np.concatenate(heads, 1))
        self._schedule = Schedule(all_heads, torch.from_numpy(real))
        self._heads = all_heads.clamp(min=0).to(node.device).expand(len(node), -1, -1)
        self._nodes = _Potentials(nodes, shape, node)
        self._edges = _Potentials(edges, (*shape, self._states), edge)

    def __call__(self) -> tuple[Tensor, Backward]:
        """The best scores, [R, T], and the way to their features."""
        crf = TreeCRF(self._nodes.padded(-torch.inf), self._edges.padded(0), self._schedule)

        def backward(signs: Tensor) -> list[Tensor]:
            best = crf.argmax.clamp(min=0)
            pairs = best.add(best.gather(-1, self._heads), alpha=self._states)
            signs = signs.unsqueeze(-1).expand(*best.shape, 1)
            return [self._nodes.features(best, signs), self._edges.features(pairs, signs)]

        return crf.max, backward


class _Potentials:
    """Features for only the real entries of a padded tensor, and the slot of each."""

    def __init__(
        self, scorers: list[tuple[np.ndarray, np.ndarray]], shape: tuple[int, ...], weights: Tensor
    ) -> None:
        slots, blocks = zip(*scorers, strict=True)
        runs = len(weights)
        self._weights = weights
        self._shape, self._flat = (runs, *shape), (runs, prod(shape))
        self._columns = torch.block_diag(*map(torch.from_numpy, blocks)).to(weights).T
        self._slots = torch.from_numpy(np.concatenate(slots)).to(weights.device).expand(runs, -1)

    def padded(self, padding: float) -> Tensor:
        scores = self._weights.mm(self._columns)
        potentials = scores.new_full(self._flat, padding).scatter_(1, self._slots, scores)
        return potentials.view(self._shape)

    def features(self, chosen: Tensor, signs: Tensor) -> Tensor:
        """[R, F]: the features of the entry that each variable has chosen, times its sign."""
        used = signs.new_zeros(self._flat)
        used.view(*chosen.shape, -1).scatter_(-1, chosen.unsqueeze(-1), signs)
        return linear(used.gather(1, self._slots), self._columns)
