"""Several scorers' trees in one `TreeCRF`: a forest's best score is the sum of its trees' best."""

from collections.abc import Sequence
from math import prod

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
        nodes, edges, heads, counts, first = [], [], [], [], 0
        for scorer in scorers:
            states = States(scorer, batch)
            count, of_states, of_pairs = states.distinct_rows()
            nodes.append((first, of_states))
            edges.append((first, of_pairs))
            heads.append(np.where(states.heads < 0, -1, first + states.heads))
            counts.append(count)
            first += count.shape[1]
        head, count = np.concatenate(heads, 1), np.concatenate(counts, 1)
        real, below = count > 0, head >= 0
        self._schedule = Schedule(torch.from_numpy(head), torch.from_numpy(real))
        width = max(1, int(count.max()))
        self._nodes = _Potentials(nodes, (*head.shape, width), node)
        self._edges = _Potentials(edges, (*head.shape, width, width), edge)

        head_count = count[np.arange(len(head))[:, None], head] * below
        indices = np.stack([head * below, real, below, head_count])[:, None]
        by_run = torch.from_numpy(indices).to(node.device).expand(-1, node.shape[0], -1, -1)
        self._heads, self._real, self._below, self._head_counts = by_run.unbind()

    def __call__(self) -> Found:
        crf = TreeCRF(self._nodes.padded(-torch.inf), self._edges.padded(0), self._schedule)

        def features() -> list[Tensor]:
            best = crf.argmax
            of_head = best.gather(-1, self._heads) * self._below
            pair = of_head.addcmul_(best, self._head_counts)
            return [self._nodes.features(best * self._real), self._edges.features(pair)]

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
        # Row 0 is zeros, and is the first row of the variables that have none of their own.
        rows, row, column = np.zeros((1 + len(slots), width)), 1, 0
        for _, (_, block) in scorers:
            rows[row : row + len(block), column : column + block.shape[1]] = block
            row, column = row + len(block), column + block.shape[1]
        variables, entries = np.divmod(slots, prod(shape[2:]))
        (firsts,) = (entries == 0).nonzero()
        first_rows = np.zeros(shape[:2], np.int64)
        first_rows.put(variables[firsts], 1 + firsts)

        self._weights = weights
        self._shape, self._flat = (runs, *shape), (runs, prod(shape))
        self._rows = torch.from_numpy(rows).to(weights)
        self._columns = self._rows[1:].T
        self._slots = torch.from_numpy(slots).to(weights.device).expand(runs, -1)
        self._first_rows = torch.from_numpy(first_rows).to(weights.device)

    def padded(self, padding: float) -> Tensor:
        """[R, T, N, ...]"""
        scores = self._weights.mm(self._columns)
        potentials = scores.new_full(self._flat, padding).scatter_(1, self._slots, scores)
        return potentials.view(self._shape)

    def features(self, chosen: Tensor) -> Tensor:
        """[R, T, F]: the sum of the rows that `chosen`, [R, T, N], picks among each variable's."""
        return torch.embedding(self._rows, self._first_rows + chosen).sum(2)
