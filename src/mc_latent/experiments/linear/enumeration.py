"""Scorers with so few choices of z that their Φ can be listed: h_g, h_f and h_s."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from mc_latent.experiments.linear.scorer import LinearScorer
from mc_latent.experiments.linear.states import States, per_option
from mc_latent.features.batch import Batch
from mc_latent.features.structures import SENTENCE_PAIR
from mc_latent.scorers import LinearPotential

Found = tuple[Tensor, Callable[[], list[Tensor]]]
"""Each option's best score, [R, T], and a way to get Φ at its best z, in blocks of [R, T, F]."""


def is_enumerable(scorer: LinearScorer) -> bool:
    """Whether its variables are independent, or just a pair of sentences with no node features."""
    if not scorer.edges:
        return True
    of_pair = all(potential.table.scope == "sentence pair" for potential in scorer.edges)
    return scorer.structure == SENTENCE_PAIR.name and of_pair and not scorer.nodes


class Enumeration:
    """Finds each option's best z under each row of `weights`, which may change between calls."""

    def __init__(self, scorer: LinearScorer, batch: Batch, weights: Tensor) -> None:
        features = _choices(scorer, batch)
        trees, self._variables, choices, width = features.shape
        self._weights = weights
        self._shape = (weights.shape[0], trees * self._variables, choices)
        self._rows = torch.from_numpy(features.reshape(-1, width)).to(weights)
        self._columns = self._rows.T
        self._first_rows = torch.arange(0, self._rows.shape[0], choices, device=weights.device)

    def __call__(self) -> Found:
        best, choice = self._weights.mm(self._columns).view(self._shape).max(-1)

        def features() -> list[Tensor]:
            return [self._per_option(torch.embedding(self._rows, self._first_rows + choice))]

        return self._per_option(best), features

    def _per_option(self, values: Tensor) -> Tensor:
        return values if self._variables == 1 else values.unflatten(1, (-1, self._variables)).sum(2)


def _choices(scorer: LinearScorer, batch: Batch) -> np.ndarray:
    """[T, variables, choices, F]. The first choice stands in for padding: no maximum changes."""
    if scorer.structure is None:
        return _side_by_side(scorer.nodes, batch)[:, None, None]
    if scorer.edges:
        return _sentence_pairs(_side_by_side(scorer.edges, batch), batch)[:, None]
    states = States(scorer, batch)
    places = states.allowed.nonzero()
    rows = states.features(scorer.nodes, places)
    features = np.zeros((*states.allowed.shape, rows.shape[-1]))
    features[states.allowed[..., 0]] = rows[places[-1] == 0, None]
    features[places] = rows
    return features


def _side_by_side(potentials: list[LinearPotential], batch: Batch) -> np.ndarray:
    tables = [batch.features[potential.table.name].numpy() for potential in potentials]
    return np.concatenate([per_option(table, batch) for table in tables], -1)


def _sentence_pairs(values: np.ndarray, batch: Batch) -> np.ndarray:
    """[T, S, S, F] as a list of pairs, in one order only if the other scores the same."""
    trees, count, _, width = values.shape
    by_pair = values.reshape(trees, -1, width)
    first, second = _unordered_pairs(count)
    features = by_pair.take(first * count + second, 1)
    if not np.array_equal(features, by_pair.take(second * count + first, 1)):
        features, (first, second) = by_pair, np.divmod(np.arange(count**2), count)
    real = per_option(batch.sentences.numpy()[:, None, :, 0] >= 0, batch)
    tree, padding = np.nonzero(~(real[:, first] & real[:, second]))
    features[tree, padding] = features[tree, 0]
    return features


@cache
def _unordered_pairs(count: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(count)
