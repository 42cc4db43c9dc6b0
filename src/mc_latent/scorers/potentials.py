"""Potentials: modules that score the states of hidden variables, called as `(batch, trees)`."""

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.columns import Columns
from mc_latent.features.table import Table
from mc_latent.features.trees import Trees


class LinearPotential(nn.Module):
    """A weight for each feature of a table, drawn from U[0, 1] as in Algorithm 2.

    A feature counts as `weight * scale + prior`. `weight` may be given a first axis, with a
    row for each of several independent models; the scores then gain it too.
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
        columns = batch.columns(self.table, trees, self.weight.dtype)
        return columns.spread(columns.weighed(self.effective_weight()))

    def extra_repr(self) -> str:
        return f"{self.table.name}, {len(self.table.features)} features"


class SumPotential(nn.ModuleList):
    """Several potentials, added up."""

    stackable = True

    def forward(self, batch: Batch, trees: Trees | None = None) -> Tensor:
        linear = [each for each in self if type(each) is LinearPotential]
        if len(linear) == len(self):
            laid_out = [batch.columns(each.table, trees, each.weight.dtype) for each in linear]
            # Where the same few entries are real, the padding is filled in only once.
            if all(each.entries is laid_out[0].entries is not None for each in laid_out):
                weights = [each.effective_weight() for each in linear]
                first, *rest = map(Columns.weighed, laid_out, weights)
                return laid_out[0].spread(sum(rest, first))
        first, *rest = (potential(batch, trees) for potential in self)
        return sum(rest, first)
