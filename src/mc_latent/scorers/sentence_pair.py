"""The hidden sentence alignment model h_s: Equation 4."""

from typing import Literal

from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.negation import Negation, with_negation
from mc_latent.features.paper import MATCHING_PAIR, PAIR
from mc_latent.features.structures import SENTENCE_PAIR
from mc_latent.scorers.contract import Alignment
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential


class SentencePairScorer(LatentScorer):
    """h_s: the two sentences, equal or not, that best support the hypothesis.

    The `candidates` are all "sentences", or only "matches": one with a word of the question and
    one with a word of the option. Among all of them, the perceptron can drive the weights below
    zero, after which h_s picks sentences that match nothing and stops learning.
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
        candidates: Literal["sentences", "matches"] = "sentences",
        negation: Negation = False,
    ) -> None:
        self._table = None
        if edge is None:
            self._table = with_negation(PAIR, negation)
            edge = LinearPotential(self._table)
        super().__init__(MATCHING_PAIR if candidates == "matches" else SENTENCE_PAIR, node, edge)
        self.candidates, self.negation = candidates, negation

    def support(self, batch: Batch, alignment: Alignment) -> Tensor:
        """Under Table 2's features, a sentence that shares no word with q∘a is no support."""
        if self._table is None or self._table.name not in batch.features:
            return alignment.support()
        shared_words = batch.features[self._table.name][..., 0].diagonal(0, -2, -1)
        return alignment.support() * (shared_words != 0)
