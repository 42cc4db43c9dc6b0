"""Potentials: modules that score the states of hidden variables, called as `(batch, trees)`."""

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.table import Table
from mc_latent.features.trees import Trees


class LinearPotential(nn.Module):
    """A weight for each feature of a table, drawn from U[0, 1] as in Algorithm 2.

    A feature counts as `weight * scale + prior`. `weight` may be given leading dimensions, one
    row for each of several independent models; the scores then gain the same ones.
    """

    stackable = True
    scale: Tensor
    prior: Tensor

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table
        self.inputs: tuple[Table, ...] = (table,)
        features = table.features
        self.weight = nn.Parameter(torch.rand(len(features)))
        self.register_buffer("scale", torch.tensor([float(f.prior is None) for f in features]))
        self.register_buffer("prior", torch.tensor([f.prior or 0.0 for f in features]))

    def effective_weight(self) -> Tensor:
        """What one unit of each raw feature adds to the score."""
        return torch.addcmul(self.prior, self.weight, self.scale)

    def forward(self, batch: Batch, trees: Trees | None = None) -> Tensor:
        values = batch.features[self.table.name]
        weight = self.effective_weight()
        scores = weight @ values.view(-1, values.shape[-1]).to(weight.dtype).T
        return spread(scores.view(*weight.shape[:-1], *values.shape[:-1]), self.table, trees)

    def extra_repr(self) -> str:
        return f"{self.table.name}, {len(self.table.features)} features"


def spread(scores: Tensor, table: Table, trees: Trees | None) -> Tensor:
    """Give each state the score of its sentence, or each pair of states that of its sentences."""
    if trees is not None and table.scope == "sentence":
        return trees.at_sentences(scores)
    if trees is not None and table.scope == "sentence pair":
        return trees.at_sentence_pairs(scores)
    return scores[..., None] if trees is not None and table.scope == "word" else scores


class SumPotential(nn.ModuleList):
    """Several potentials, added up."""

    stackable = True

    def forward(self, batch: Batch, trees: Trees | None = None) -> Tensor:
        first, *rest = (potential(batch, trees) for potential in self)
        return sum(rest, first)
