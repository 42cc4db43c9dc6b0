"""Joint inference over question and option, which Li, Wu and Lan leave for future work."""

from torch import Tensor, nn

from mc_latent.features.structured.joint_tree import JOINT_EDGE, JOINT_NODE, JOINT_TREE
from mc_latent.scorers.contract import inputs_of
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential

_TYPICAL_WEIGHT = 0.02
"""What a parameter of 0 stands for: small, so that a feature starts with little say."""


class PositivePotential(LinearPotential):
    """Weights above zero, which weight decay draws to a typical value.

    Beside other scorers a free weight can turn negative, and then aligns words to be far apart.
    """

    def effective_weight(self) -> Tensor:
        return _TYPICAL_WEIGHT * self.weight.exp() * self.scale


class JointTreeScorer(LatentScorer):
    """h_j: a passage word for each word of q∘a, tied along the hypothesis's tree."""

    name = "joint_tree"
    symbol = "h_j"
    description = "Matches the words of question and option to passage words that lie together."

    def __init__(self, node: nn.Module | None = None, edge: nn.Module | None = None) -> None:
        super().__init__(
            JOINT_TREE,
            PositivePotential(JOINT_NODE) if node is None else node,
            PositivePotential(JOINT_EDGE) if edge is None else edge,
        )

    @property
    def has_default_inputs(self) -> bool:
        return inputs_of(self) == [JOINT_TREE, JOINT_NODE, JOINT_EDGE]
