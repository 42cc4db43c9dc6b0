"""The hidden sentence alignment model h_s: Equation 4."""

from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.negation import with_negation
from mc_latent.features.paper import PAIR
from mc_latent.features.structures import SENTENCE_PAIR
from mc_latent.scorers.contract import Alignment
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential


class SentencePairScorer(LatentScorer):
    """h_s: the two sentences, equal or not, that best support the hypothesis.

    With `negation`, the features change sign when the question asks what is not so.
    """

    name = "sentence_pair"
    symbol = "h_s"
    description = "Finds the two sentences that best support question and option."

    def __init__(
        self,
        node: nn.Module | None = None,
        edge: nn.Module | None = None,
        *,
        negation: bool = False,
    ) -> None:
        self._table = None
        if edge is None:
            self._table = with_negation(PAIR) if negation else PAIR
            edge = LinearPotential(self._table)
        super().__init__(SENTENCE_PAIR, node, edge)
        self.negation = negation

    def support(self, batch: Batch, alignment: Alignment) -> Tensor:
        """Under Table 2's features, a sentence that shares no word with q∘a is no support."""
        if self._table is None or self._table.name not in batch.features:
            return alignment.support()
        shared_words = batch.features[self._table.name][..., 0].diagonal(0, -2, -1)
        return alignment.support() * (shared_words != 0)
