"""A table as the matrix that weights multiply: a column for each state or pair of states."""

from math import prod
from typing import NamedTuple

from torch import Tensor

from mc_latent.features.table import Scope
from mc_latent.features.trees import Trees


class Columns(NamedTuple):
    """The features of the entries of a potential."""

    matrix: Tensor
    """[F, columns]"""
    shape: tuple[int, ...]
    """The potential's."""
    entries: Tensor | None = None
    """Where the columns go in the flattened potential, if they are not all of it."""
    pairs_of: Trees | None = None
    """The trees that must yet read their edges from these scores of sentence pairs."""

    def weighed(self, weight: Tensor) -> Tensor:
        """[F] weights give [columns] scores, and [models, F] give [models, columns]."""
        return weight.mm(self.matrix) if weight.ndim == 2 else self.matrix.T.mv(weight)

    def spread(self, scores: Tensor) -> Tensor:
        """The columns' scores as the potential."""
        models = scores.shape[:-1]
        if self.entries is not None:
            scores = scores.new_zeros(*models, prod(self.shape)).index_add_(
                -1, self.entries, scores
            )
        scores = scores.view(*models, *self.shape)
        return scores if self.pairs_of is None else self.pairs_of.at_sentence_pairs(scores)


def columns(values: Tensor, scope: Scope, trees: Trees | None, options: int) -> Columns:
    """`values` is a table of a batch of up to so many `options`."""
    if trees is None or scope in ("option", "state"):
        return _whole(values)
    if scope == "word":
        return _whole(values.unsqueeze(-2))
    if scope == "sentence":
        by_state = trees.at_sentences(values.movedim(-1, 0))
        return Columns(by_state.flatten(1), tuple(by_state.shape[1:]))
    if (pairs := trees.real_pairs(options)) is None:
        return _whole(values)._replace(pairs_of=trees if scope == "sentence pair" else None)
    place = pairs.sentences if scope == "sentence pair" else pairs.states
    values = values.expand(*pairs.shape[:2], *values.shape[2:])
    return Columns(values[place].T, pairs.shape, pairs.entries)


def _whole(values: Tensor) -> Columns:
    *shape, width = values.shape
    return Columns(values.reshape(prod(shape), width).T, tuple(shape))
