"""A probe that turns a language model's attention into what an alignment's states may see."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mc_latent.scorers.potentials import reset_children

_CHANNELS = 4
_NEARBY = 7
"""The tokens that a token's surroundings are averaged over."""
_DROPOUT = 0.1
_UNGUIDED = 0.1
"""The share of training questions that go without, as claims and unread sentences do."""
_SLOW = 0.2
"""Scales the probe's output, which has so many inputs that the other layers' rate is too high."""
_LEAST_SPREAD = 1e-3
_LEAST_LOG = -8.0


class Guidance(NamedTuple):
    """For Q questions, whose shortlists have up to T tokens in S sentences."""

    tokens: Tensor
    """[Q, T, Probe.VIEWS]"""
    relevance: Tensor
    """[Q, S]: each sentence's log-probability of holding the answer."""


class Probe(nn.Module):
    """Reads a table of a row for each token: its sentence, counted from 1, then `heads` numbers."""

    VIEWS = 3 * _CHANNELS + 2
    reset_parameters = reset_children

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.of_token = nn.Linear(heads, _CHANNELS)
        self.of_sentence = nn.Linear(heads, 1, bias=False)

    def forward(self, rows: Tensor, sentences: int) -> Guidance:
        slots, roots = rows[..., :1], rows[..., 1:]
        if self.training:
            roots = roots * (torch.rand_like(roots[:, :1, :1]) >= _UNGUIDED)
        members = (slots == torch.arange(1, sentences + 1, device=rows.device)).to(rows.dtype)
        real, lengths = members.sum(-1, True), members.sum(1)[..., None]
        channels = self._probed(self.of_token, roots, real).tanh() * real
        nearby = nn.functional.avg_pool1d(channels.mT, _NEARBY, 1, _NEARBY // 2).mT
        pooled = members.mT @ channels / lengths.clamp(min=1).sqrt()
        exists = (lengths > 0).to(rows.dtype)
        wholes = (members.mT @ roots.square() + 1e-12).sqrt()
        logits = self._probed(self.of_sentence, wholes, exists)[..., 0]
        relevance = logits.masked_fill(exists[..., 0] == 0, torch.finfo(rows.dtype).min)
        relevance = relevance.log_softmax(-1)
        ranks = [relevance.exp(), relevance.clamp(min=_LEAST_LOG) / -_LEAST_LOG + 0.5]
        of_sentence = torch.cat([pooled.tanh(), torch.stack(ranks, -1)], -1)
        return Guidance(torch.cat([channels, nearby, members @ of_sentence], -1), relevance)

    def _probed(self, layer: nn.Linear, values: Tensor, real: Tensor) -> Tensor:
        """Each head is standardised over the question's own passage, so its length drops out."""
        shares = (real / real.sum(1, True)).mT
        mean = shares @ values
        spread = (shares @ values.square() - mean.square()).clamp(min=_LEAST_SPREAD**2).sqrt()
        # Folded into the weights, which are far fewer than the values.
        weights = nn.functional.dropout(_SLOW / spread, _DROPOUT, self.training) * layer.weight
        outputs = values @ weights.mT - mean @ weights.mT
        return outputs if layer.bias is None else outputs + layer.bias
