"""The hidden sentence alignment model h_s: Equation 4."""

from torch import nn

from mc_latent.features.negation import with_negation
from mc_latent.features.paper import PAIR
from mc_latent.features.structures import SENTENCE_PAIR
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential


class SentencePairScorer(LatentScorer):
    """h_s: the two sentences, equal or not, that best support the hypothesis.

    With `negation`, the features change sign when the question asks what is not so.
    """

    name = "sentence_pair"
    symbol = "h_s"
    stackable = True

    def __init__(
        self,
        node: nn.Module | None = None,
        edge: nn.Module | None = None,
        *,
        negation: bool = False,
    ) -> None:
        if edge is None:
            edge = LinearPotential(with_negation(PAIR) if negation else PAIR)
        super().__init__(SENTENCE_PAIR, node, edge)
        self.negation = negation
