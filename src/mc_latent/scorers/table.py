"""A feature table by itself as a scorer."""

from torch import nn

from mc_latent.errors import InputError
from mc_latent.features.structures import ONE_SENTENCE, SENTENCE_PAIR
from mc_latent.features.table import Table
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential


def table_scorer(table: Table) -> nn.Module:
    """A weight for each feature, of the option or of its best sentence or pair of sentences."""
    if table.scope == "option":
        return LinearPotential(table)
    if table.scope == "sentence":
        return LatentScorer(ONE_SENTENCE, LinearPotential(table), None)
    if table.scope == "sentence pair":
        return LatentScorer(SENTENCE_PAIR, None, LinearPotential(table))
    raise InputError(f"table {table.name}: features of a {table.scope} need a LatentScorer")
