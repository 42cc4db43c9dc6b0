import pytest
import torch
from torch import nn

from mc_latent.features.table import Feature, Table
from mc_latent.scorers import LinearPotential
from mc_latent.scorers.catalog import BUILT_IN, reads_entities
from mc_latent.scorers.joint_tree import JointTreeScorer
from mc_latent.scorers.match import MatchScorer


class Mine(MatchScorer):
    pass


def test_only_known_scorers_go_without_entities(structured, paper):
    assert not any(map(reads_entities, structured.model.scorers.values()))
    assert reads_entities(paper.model.scorers["frame"])
    assert reads_entities(Mine())
    own = Table("own", "state", (Feature("own", "own", lambda question: None),))
    assert reads_entities(JointTreeScorer(node=LinearPotential(own)))
    assert reads_entities(JointTreeScorer(node=nn.Identity()))


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - {"neural", "score_file"}))
def test_a_scorer_built_on_the_meta_device_resets_to_a_new_one(name):
    with torch.device("meta"):
        scorer = BUILT_IN[name]()
    for tensor in scorer.to_empty(device="cpu").state_dict().values():
        tensor.fill_(torch.nan)
    torch.manual_seed(0)
    scorer.reset_parameters()
    torch.manual_seed(0)
    torch.testing.assert_close(scorer.state_dict(), BUILT_IN[name]().state_dict())
