"""The states of a scorer's hidden variables in a batch, and the features of each."""

import numpy as np

from mc_latent.experiments.linear.scorer import LinearScorer
from mc_latent.features.batch import Batch
from mc_latent.features.table import Scope
from mc_latent.scorers import LinearPotential

Places = tuple[np.ndarray, ...]
"""Indices (tree, variable, state), or (tree, variable, head's state, state)."""


class States:
    """There is a tree for each option of each question, so a first axis is T = Q · O long."""

    def __init__(self, scorer: LinearScorer, batch: Batch) -> None:
        assert scorer.structure is not None
        trees = batch.trees[scorer.structure]
        self.scorer, self._batch = scorer, batch
        self.heads, self.allowed, self._sentences, self._sizes = (
            per_option(values.numpy(), batch)
            for values in (trees.heads, trees.allowed, trees.sentences, trees.size)
        )

    def features(self, potentials: list[LinearPotential], places: Places) -> np.ndarray:
        """What each place adds to Φ: its features side by side, over the size of its tree."""
        sizes = self._sizes[places[0], None]
        columns = [np.empty((len(sizes), 0))]
        for potential in potentials:
            values = self._table(potential)
            rows = np.ravel_multi_index(
                self._index(potential.table.scope, places), values.shape[:-1]
            )
            columns.append(values.reshape(-1, values.shape[-1]).take(rows, 0))
        return np.concatenate(columns, 1) / sizes

    def distinct(self) -> np.ndarray:
        """[T, N, K]: the allowed states, less those that always score as the one before them.

        Two occurrences of a word in one sentence differ only if a feature of states says so.
        """
        kept = self.allowed.copy()
        if any(potential.table.scope == "state" for potential in self.scorer.nodes):
            return kept
        marked = np.zeros_like(kept)
        for potential in self.scorer.edges:
            if potential.table.scope == "state pair":
                nonzero = per_option(
                    self._batch.features[potential.table.name].numpy() != 0, self._batch
                )
                found = np.unravel_index(np.flatnonzero(nonzero), nonzero.shape)
                tree, variable, of_head, state, _ = found
                marked[tree, variable, state] = True
                marked[tree, self.heads[tree, variable], of_head] = True
        sentences = self._sentences[:, : kept.shape[1]]
        moved = sentences[..., 1:] != sentences[..., :-1]
        kept[..., 1:] &= moved | marked[..., 1:] | marked[..., :-1]
        return kept

    def _table(self, potential: LinearPotential) -> np.ndarray:
        return per_option(self._batch.features[potential.table.name].numpy(), self._batch)

    def _index(self, scope: Scope, places: Places) -> Places:
        tree, variable, state = places[0], places[1], places[-1]
        if scope == "sentence":
            return tree, self._sentences[tree, variable, state]
        if scope == "sentence pair":
            of_head = self._sentences[tree, self.heads[tree, variable], places[2]]
            return tree, of_head, self._sentences[tree, variable, state]
        return places


def per_option(values: np.ndarray, batch: Batch) -> np.ndarray:
    """[Q, O or 1, ...] as [T, ...]."""
    if values.shape[1] == 1:
        values = values.repeat(batch.option_mask.shape[1], 1)
    return values.reshape(-1, *values.shape[2:])
