"""The `structured` model's scorer of whole options."""

import torch

from mc_latent.features.batch import Batch
from mc_latent.features.structured import OPTION_MATCH
from mc_latent.features.structured.relevance import RELEVANCE
from mc_latent.scorers.conditioned import ConditionedPotential
from mc_latent.scorers.contract import Inference
from mc_latent.scorers.potentials import LinearPotential, OptionScorer

_SUPPORT = 4.0
"""Against one point from each other scorer: relevance ranks sentences best."""


class MatchScorer(OptionScorer):
    """h_m: how an option's words lie in the passage, beside the question's and its rivals'."""

    name = "match"
    symbol = "h_m"

    def __init__(self, *, by_class: bool = True) -> None:
        super().__init__((ConditionedPotential if by_class else LinearPotential)(OPTION_MATCH))
        self.by_class = by_class
        self.inputs = (RELEVANCE,)

    def infer(self, batch: Batch) -> Inference:
        """The scores, and points of support shared among the sentences by their relevance."""
        relevance = batch.features[RELEVANCE.name][..., 0]
        is_sentence = batch.sentences[:, None, :, 0] >= 0
        shares = relevance.where(is_sentence, -torch.inf).softmax(-1)
        return Inference(self(batch), _SUPPORT * shares * relevance.any(-1, keepdim=True))
