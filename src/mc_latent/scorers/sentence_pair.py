"""The hidden sentence alignment model h_s: Equation 4."""

from dataclasses import replace

from torch import nn

from mc_latent.features.batch import Batch
from mc_latent.features.negation import with_negation
from mc_latent.features.paper import PAIR
from mc_latent.features.structures import SENTENCE_PAIR
from mc_latent.scorers.contract import Inference
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential


class SentencePairScorer(LatentScorer):
    """h_s: the two sentences, equal or not, that best support the hypothesis.

    With `negation`, the features change sign when the question asks what is not so.
    """

    name = "sentence_pair"
    symbol = "h_s"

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

    def infer(self, batch: Batch) -> Inference:
        """Under Table 2's features, a sentence that shares no word with q∘a is no support."""
        inference = super().infer(batch)
        if self._table is None or self._table.name not in batch.features:
            return inference
        shared_words = batch.features[self._table.name][..., 0].diagonal(0, -2, -1)
        return replace(inference, support=inference.support * (shared_words != 0))  # type: ignore[operator]
