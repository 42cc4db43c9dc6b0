from torch import nn

from mc_latent.features.table import Feature, Table
from mc_latent.scorers import LinearPotential
from mc_latent.scorers.entities import reads_entities
from mc_latent.scorers.joint_tree import JointTreeScorer


class Mine(nn.Module):
    pass


def test_only_known_models_go_without_entities(structured, paper):
    assert not reads_entities(structured.model)
    assert reads_entities(paper.model)
    assert reads_entities(nn.ModuleList([structured.model, Mine()]))
    own = Table("own", "state", (Feature("own", "own", lambda question: None),))
    assert reads_entities(JointTreeScorer(node=LinearPotential(own)))
