"""Potentials: modules that score the states of hidden variables, called as `(batch, trees)`."""

from functools import partial

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.table import AXES, Table
from mc_latent.features.trees import Trees


def reset_children(module: nn.Module) -> None:
    """Initialise every module inside again, as after `to_empty`."""
    for child in module.children():
        getattr(child, "reset_parameters", partial(reset_children, child))()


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
        self.weight = nn.Parameter(torch.empty(len(table.features)))
        self.register_buffer("scale", torch.empty(len(table.features)))
        self.register_buffer("prior", torch.empty(len(table.features)))
        LinearPotential.reset_parameters(self)  # A subclass has yet to make its own.

    def reset_parameters(self) -> None:
        """Draw new weights, and take the scales and priors from the table."""
        nn.init.uniform_(self.weight)
        self.scale.copy_(torch.tensor([each.prior is None for each in self.table.features]))
        self.prior.copy_(torch.tensor([each.prior or 0.0 for each in self.table.features]))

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

    reset_parameters = reset_children

    def forward(self, batch: Batch, trees: Trees | None = None) -> Tensor:
        first, *rest = (potential(batch, trees) for potential in self)
        return sum(rest, first)


class OptionScorer(nn.Module):
    """A scorer with no hidden variable: one potential over whole options."""

    reset_parameters = reset_children

    def __init__(self, potential: nn.Module) -> None:
        super().__init__()
        self.potential = potential

    def forward(self, batch: Batch) -> Tensor:
        """[Q, O] scores."""
        return self.potential(batch)
