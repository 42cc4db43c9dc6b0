"""Li, Wu and Lan's VOTE."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.model.decision import best_options

VOTE = "vote"


def vote(
    total: Tensor, voters: Mapping[str, nn.Module], scores: Mapping[str, Tensor], batch: Batch
) -> Tensor:
    """What to add to `total`: if a latent voter agrees with h_g, a lead by h_g's own margin."""
    lexical = [name for name, each in voters.items() if getattr(each, "symbol", "") == "h_g"]
    latent = [name for name, each in voters.items() if hasattr(each, "structure")]
    if not lexical or not latent:
        return torch.zeros_like(total)
    votes = torch.broadcast_tensors(*(scores[name] for name in (lexical[0], *latent)))
    stacked = torch.stack(votes).where(batch.option_mask, -torch.inf)
    tops = best_options(stacked)
    picks = tops & (tops.sum(-1, keepdim=True) == 1)  # A scorer with a tie abstains.
    overruled = (picks[0] != best_options(total)).any(-1, keepdim=True)
    agreed = picks[0] & picks[1:].any(0) & overruled
    margin = -stacked[0].topk(2).values.diff()
    return torch.where(agreed, total.amax(-1, keepdim=True) - total + margin, 0)
