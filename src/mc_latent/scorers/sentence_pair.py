"""The hidden sentence alignment model h_s: Equation 4."""

from torch import nn

from mc_latent.features.paper import PAIR
from mc_latent.features.structures import SENTENCE_PAIR
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential


class SentencePairScorer(LatentScorer):
    """h_s: the two sentences, equal or not, that best support the hypothesis."""

    name = "sentence_pair"
    symbol = "h_s"
    stackable = True

    def __init__(self, node: nn.Module | None = None, edge: nn.Module | None = None) -> None:
        super().__init__(SENTENCE_PAIR, node, LinearPotential(PAIR) if edge is None else edge)
