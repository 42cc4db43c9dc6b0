"""The tree models h_t and h'_t: Equations 1 and 2."""

from torch import nn

from mc_latent.features.paper import NODE, PAIR, same_relation
from mc_latent.features.structures import ANSWER_TREE, QUESTION_TREE, Structure
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential, SumPotential


def _potentials(
    structure: Structure, node: nn.Module | None, edge: nn.Module | None
) -> tuple[Structure, nn.Module, nn.Module]:
    """Table 2's φ_n and φ_e, for whichever potential is not given."""
    assert structure.span is not None
    if node is None:
        node = LinearPotential(NODE)
    if edge is None:
        edge = SumPotential(map(LinearPotential, (PAIR, same_relation(structure.span))))
    return structure, node, edge


class QuestionTreeScorer(LatentScorer):
    """h_t: a support sentence for each question word, tied along the question's tree."""

    name = "question_tree"
    symbol = "h_t"

    def __init__(self, node: nn.Module | None = None, edge: nn.Module | None = None) -> None:
        super().__init__(*_potentials(QUESTION_TREE, node, edge))


class AnswerTreeScorer(LatentScorer):
    """h'_t: a support sentence for each word of an option, tied along the option's tree."""

    name = "answer_tree"
    symbol = "h'_t"

    def __init__(self, node: nn.Module | None = None, edge: nn.Module | None = None) -> None:
        super().__init__(*_potentials(ANSWER_TREE, node, edge))
