"""Several scorers' trees in one `TreeCRF`: a forest's best score is the sum of its trees' best."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mc_latent.experiments.linear.enumeration import Found
from mc_latent.experiments.linear.scorer import LinearScorer
from mc_latent.experiments.linear.states import Rows, States
from mc_latent.features.batch import Batch
from mc_latent.struct import Schedule, TreeCRF


class Forest:
    """Finds each option's best z under each row of weights, which may change between calls.

    `node` and `edge` hold the weights of the scorers' potentials of each kind, side by side.
    """

    def __init__(
        self, scorers: Sequence[LinearScorer], batch: Batch, node: Tensor, edge: Tensor
    ) -> None:
        nodes, edges, heads, real, first = [], [], [], [], 0
        for scorer in scorers:
            states = States(scorer, batch)
            of_states, of_pairs = states.distinct_rows()
            nodes.append((first, of_states))
            edges.append((first, of_pairs))
            heads.append(np.where(states.heads < 0, -1, first + states.heads))
            real.append(states.allowed[..., 0])
            first += states.heads.shape[1]
        head, mask = (torch.from_numpy(np.concatenate(each, 1)) for each in (heads, real))
        self._schedule = Schedule(head, mask)
        self._heads = head.clamp(min=0).to(node.device).expand(node.shape[0], -1, -1)
        self._states = 1 + max(int(rows.places[-1].max(initial=0)) for _, rows in nodes)
        self._nodes = _Potentials(nodes, (*head.shape, self._states), node)
        self._edges = _Potentials(edges, (*head.shape, self._states, self._states), edge)

    def __call__(self) -> Found:
        crf = TreeCRF(self._nodes.padded(-torch.inf), self._edges.padded(0), self._schedule)

        def features() -> list[Tensor]:
            best = crf.argmax.clamp(min=0)
            with_head = best.add(best.gather(-1, self._heads), alpha=self._states)
            return [self._nodes.features(best), self._edges.features(with_head)]

        return crf.max, features


class _Potentials:
    """Features for only the real entries of a padded tensor [T, N, ...], a row for each.

    `scorers` holds each scorer's rows, and the index of its first variable along N.
    """

    def __init__(
        self, scorers: list[tuple[int, Rows]], shape: tuple[int, ...], weights: Tensor
    ) -> None:
        runs, width = weights.shape
        slots = np.concatenate(
            [
                np.ravel_multi_index((tree, first + variable, *states), shape)
                for first, ((tree, variable, *states), _) in scorers
            ]
        )
        # The first row is zeros, for the variables that are padding and the edges of roots.
        rows, row, column = np.zeros((1 + len(slots), width)), 1, 0
        for _, (_, block) in scorers:
            rows[row : row + len(block), column : column + block.shape[1]] = block
            row, column = row + len(block), column + block.shape[1]
        row_of = np.zeros(shape, np.int32).reshape(*shape[:2], -1)
        row_of.put(slots, np.arange(1, len(rows)))

        self._weights = weights
        self._shape, self._flat = (runs, *shape), (runs, row_of.size)
        self._rows = torch.from_numpy(rows).to(weights)
        self._columns = self._rows[1:].T
        self._slots = torch.from_numpy(slots).to(weights.device).expand(runs, -1)
        self._row_of = torch.from_numpy(row_of).to(weights.device).expand(runs, -1, -1, -1)

    def padded(self, padding: float) -> Tensor:
        """[R, T, N, ...]"""
        scores = self._weights.mm(self._columns)
        potentials = scores.new_full(self._flat, padding).scatter_(1, self._slots, scores)
        return potentials.view(self._shape)

    def features(self, chosen: Tensor) -> Tensor:
        """[R, T, F]: the sum over variables of the rows at their `chosen` entries, [R, T, N]."""
        rows = self._row_of.gather(-1, chosen.unsqueeze(-1))
        return torch.embedding(self._rows, rows).sum((2, 3))
