"""The lexical matching model h_g: Equation 5."""

from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.paper import LEXICAL
from mc_latent.scorers.potentials import LinearPotential


class LexicalScorer(nn.Module):
    """h_g: similarity between the hypothesis and the whole passage, with no hidden variable."""

    name = "lexical"
    symbol = "h_g"
    stackable = True

    def __init__(self, potential: nn.Module | None = None) -> None:
        super().__init__()
        self.potential = LinearPotential(LEXICAL) if potential is None else potential

    def forward(self, batch: Batch) -> Tensor:
        """[Q, O] scores."""
        return self.potential(batch)
