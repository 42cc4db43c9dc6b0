"""Options with no words of their own to match: yes or no, "not stated", "all of the above"."""

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.structured.claims import CLAIM
from mc_latent.features.structured.other_options import OTHER_OPTIONS
from mc_latent.scorers.potentials import reset_children


class WordingScorer(nn.Module):
    """h_w: gives those options their probability by rule. The rest share what is left."""

    name = "wording"
    symbol = "h_w"
    description = "Rules for options such as yes, no, “not stated” and “all of the above”."
    reset_parameters = reset_children

    def __init__(self) -> None:
        super().__init__()
        self.inputs = (CLAIM, OTHER_OPTIONS)

    def forward(self, batch: Batch) -> Tensor:
        """Zeros: there is nothing to learn."""
        return torch.zeros_like(batch.features[CLAIM.name][..., 0])

    def overrule(self, scores: Tensor, batch: Batch, temperature: Tensor) -> Tensor:
        """What to add to `scores` [Q, O], whose softmax is at `temperature`."""
        claim, others = (batch.features[each.name][..., 0].detach() for each in self.inputs)
        logs = claim.where(claim < 0, others)
        ruled, scores = logs < 0, scores.detach()
        rest = (scores / temperature).masked_fill(ruled, -torch.inf).logsumexp(-1, keepdim=True)
        left = 1 - (logs.exp() * ruled).sum(-1, keepdim=True)
        level = (rest - left.log()).where(rest.isfinite(), 0)
        return (temperature * (logs + level) - scores).where(ruled, 0)
