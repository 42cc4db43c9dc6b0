"""Potentials: modules that score the states of hidden variables, called as `(batch, trees)`."""

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.table import AXES, Table
from mc_latent.features.trees import Trees


class LinearPotential(nn.Module):
    """A weight for each feature of a table, drawn from U[0, 1] as in Algorithm 2.

    A feature counts as `weight * scale + prior`, and a state scores the row of features that the
    table's scope gives it. Sums and trees of these are what the compiled perceptron trains.
    """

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
        scores = batch.features[self.table.name].to(self.weight.dtype) @ self.effective_weight()
        return scores if trees is None else trees.read(scores, AXES[self.table.scope])

    def extra_repr(self) -> str:
        return f"{self.table.name}, {len(self.table.features)} features"


class SumPotential(nn.ModuleList):
    """Several potentials, added up."""

    def forward(self, batch: Batch, trees: Trees | None = None) -> Tensor:
        first, *rest = (potential(batch, trees) for potential in self)
        return sum(rest, first)


class OptionScorer(nn.Module):
    """A scorer with no hidden variable: one potential over whole options."""

    def __init__(self, potential: nn.Module) -> None:
        super().__init__()
        self.potential = potential

    def forward(self, batch: Batch) -> Tensor:
        """[Q, O] scores."""
        return self.potential(batch)
