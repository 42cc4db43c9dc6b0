"""The frame model h_f: Equation 3."""

from typing import ClassVar

from torch import nn

from mc_latent.features.negation import Negation, with_negation
from mc_latent.features.paper import triggers
from mc_latent.features.paper.frame_arguments import argument_tuples, frame_arguments
from mc_latent.features.question import TextKind
from mc_latent.features.structures import trigger_tuple
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential


class FrameScorer(LatentScorer):
    """h_f: a support sentence for each frame trigger in the question, chosen jointly.

    Its features look at the union of the sentences, so they do not decompose: the scorer is a
    single node whose states enumerate the choices. With `arguments` it uses φ_a instead: a node
    for each frame, whose states place that frame's trigger and arguments. With `negation`, the
    features change sign when the question asks what is not so.
    """

    name = "frame"
    symbol = "h_f"
    description = "Finds a sentence for each event in the question, with its participants."
    span: ClassVar[TextKind] = "q"

    def __init__(
        self, node: nn.Module | None = None, *, arguments: bool = False, negation: Negation = False
    ) -> None:
        if node is None:
            table = (frame_arguments if arguments else triggers)(self.span)
            node = LinearPotential(with_negation(table, negation))
        super().__init__((argument_tuples if arguments else trigger_tuple)(self.span), node, None)
        self.arguments, self.negation = arguments, negation


class AnswerFrameScorer(FrameScorer):
    """The frame model on the frames of each option."""

    name = "answer_frame"
    symbol = "h'_f"
    description = "Finds a sentence for each event in the option, with its participants."
    span = "a"
