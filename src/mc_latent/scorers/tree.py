"""The tree models h_t and h'_t: Equations 1 and 2."""

from typing import ClassVar

from torch import nn

from mc_latent.errors import InputError
from mc_latent.features.paper import NODE, PAIR, same_relation
from mc_latent.features.question import Span
from mc_latent.features.structures import word_tree
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential, SumPotential


class _TreeScorer(LatentScorer):
    """Table 2's φ_n and φ_e stand in for a potential that is not given.

    With `similarity`, a word also matches words whose vectors have at least that cosine with its.
    """

    span: ClassVar[Span]

    def __init__(
        self,
        node: nn.Module | None = None,
        edge: nn.Module | None = None,
        *,
        similarity: float | None = None,
    ) -> None:
        if similarity is not None and not 0 < similarity <= 1:
            raise InputError(f"similarity: expected a cosine above 0, up to 1, not {similarity}")
        if node is None:
            node = LinearPotential(NODE)
        if edge is None:
            edge = SumPotential(map(LinearPotential, (PAIR, same_relation(self.span, similarity))))
        super().__init__(word_tree(self.span, similarity), node, edge)


class QuestionTreeScorer(_TreeScorer):
    """h_t: a support sentence for each question word, tied along the question's tree."""

    name = "question_tree"
    symbol = "h_t"
    span = "q"


class AnswerTreeScorer(_TreeScorer):
    """h'_t: a support sentence for each word of an option, tied along the option's tree."""

    name = "answer_tree"
    symbol = "h'_t"
    span = "a"
