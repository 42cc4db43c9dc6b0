"""The frame model h_f: Equation 3."""

from torch import nn

from mc_latent.features.paper import triggers
from mc_latent.features.structures import QUESTION_FRAMES
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential


class FrameScorer(LatentScorer):
    """h_f: a support sentence for each frame trigger in the question, chosen jointly.

    Its features look at the union of the sentences, so they do not decompose: the scorer is a
    single node whose states enumerate the choices.
    """

    name = "frame"
    symbol = "h_f"

    def __init__(self, node: nn.Module | None = None) -> None:
        node = LinearPotential(triggers("q")) if node is None else node
        super().__init__(QUESTION_FRAMES, node, None)
