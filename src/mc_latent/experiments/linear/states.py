"""The states of a scorer's hidden variables in a batch, and the features of each."""

from typing import NamedTuple

import numpy as np

from mc_latent.experiments.linear.scorer import LinearScorer
from mc_latent.features.batch import Batch
from mc_latent.features.table import Scope
from mc_latent.scorers import LinearPotential

Places = tuple[np.ndarray, ...]
"""Indices (tree, variable, state), or (tree, variable, head's state, state)."""


class Rows(NamedTuple):
    """What each of some places adds to Φ."""

    places: Places
    features: np.ndarray


class States:
    """There is a tree for each option of each question, so a first axis is T = Q · O long."""

    def __init__(self, scorer: LinearScorer, batch: Batch) -> None:
        assert scorer.structure is not None
        trees = batch.trees[scorer.structure]
        self._scorer, self._batch = scorer, batch
        self.heads, self.allowed, self._sizes = (
            per_option(values.numpy(), batch) for values in (trees.heads, trees.allowed, trees.size)
        )
        self._sentences = per_option(trees.sentences.numpy()[:, :, : self.heads.shape[1]], batch)

    def features(self, potentials: list[LinearPotential], places: Places) -> np.ndarray:
        """The potentials' features at each place, side by side, over the size of its tree."""
        question, option = np.divmod(places[0], self._batch.option_mask.shape[1])
        columns = [np.empty((len(question), 0))]
        for potential in potentials:
            values = self._batch.features[potential.table.name].numpy()
            index = (question, option, *self._index(potential.table.scope, places))
            # Clipping sends every option to the one row of a table in which they agree.
            rows = np.ravel_multi_index(index, values.shape[:-1], mode="clip")
            columns.append(values.reshape(-1, values.shape[-1]).take(rows, 0))
        return np.concatenate(columns, 1) / self._sizes[places[0], None]

    def distinct_rows(self) -> tuple[np.ndarray, Rows, Rows]:
        """Without duplicates: how many states each variable has, their rows, and those of pairs.

        A variable's rows are consecutive, in order of its state and then of its head's.
        """
        kept = self._distinct()
        number = kept.cumsum(-1) - 1
        tree, variable, state = places = kept.nonzero()
        nodes = Rows((tree, variable, number[places]), self.features(self._scorer.nodes, places))

        head = self.heads[tree, variable]
        child, of_head = (kept[tree, head] & (head >= 0)[:, None]).nonzero()
        tree, variable, state, head = tree[child], variable[child], state[child], head[child]
        return (
            number[..., -1] + 1,
            nodes,
            Rows(
                (tree, variable, number[tree, head, of_head], nodes.places[-1][child]),
                self.features(self._scorer.edges, (tree, variable, of_head, state)),
            ),
        )

    def _distinct(self) -> np.ndarray:
        """[T, N, K]: the allowed states, less those that always score as the one before them.

        Two occurrences of a word in one sentence differ only if a feature of states says so.
        """
        if any(potential.table.scope == "state" for potential in self._scorer.nodes):
            return self.allowed
        marked = np.zeros_like(self.allowed)
        for potential in self._scorer.edges:
            if potential.table.scope == "state pair":
                values = self._batch.features[potential.table.name].numpy()
                nonzero = per_option(values != 0, self._batch)
                found = np.unravel_index(np.flatnonzero(nonzero), nonzero.shape)
                tree, variable, of_head, state, _ = found
                marked[tree, variable, state] = True
                marked[tree, self.heads[tree, variable], of_head] = True
        kept = self.allowed.copy()
        moved = self._sentences[..., 1:] != self._sentences[..., :-1]
        kept[..., 1:] &= moved | marked[..., 1:] | marked[..., :-1]
        return kept

    def _index(self, scope: Scope, places: Places) -> Places:
        """Where a table of this scope holds each place, within its question and option."""
        tree, variable, state = places[0], places[1], places[-1]
        if scope == "sentence":
            return (self._sentences[tree, variable, state],)
        if scope == "sentence pair":
            of_head = self._sentences[tree, self.heads[tree, variable], places[2]]
            return of_head, self._sentences[tree, variable, state]
        return places[1:]


def per_option(values: np.ndarray, batch: Batch) -> np.ndarray:
    """[Q, O or 1, ...] as [T, ...]."""
    if values.shape[1] == 1:
        values = values.repeat(batch.option_mask.shape[1], 1)
    return values.reshape(-1, *values.shape[2:])
