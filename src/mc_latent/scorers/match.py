"""The `structured` model's scorer of whole options."""

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch, Trees
from mc_latent.features.negation import asks_what_is_not
from mc_latent.features.question_classes import CLASS_TABLE, CLASSES
from mc_latent.features.structured import OPTION_MATCH
from mc_latent.features.structured.measures import RELEVANCE
from mc_latent.features.table import Table
from mc_latent.scorers.contract import Inference
from mc_latent.scorers.potentials import LinearPotential, OptionScorer

_SUPPORT = 4.0
"""Against one point from each other scorer: relevance ranks sentences best."""
_ADJUSTED = ("who", "why", "where", "how", "numerical", "temporal")
_ADJUSTMENT = 0.4
"""Shrinks a class's own weights, so that weight decay holds them nearer the shared ones."""


class ConditionedPotential(LinearPotential):
    """Shared weights, adjusted for some classes. "Which is not" questions have their own."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.inputs += (CLASS_TABLE,)
        self.by_class = nn.Parameter(torch.zeros(1 + len(_ADJUSTED), len(table.features)))

    def reset_parameters(self) -> None:
        super().reset_parameters()
        nn.init.zeros_(self.by_class)

    def forward(self, batch: Batch, trees: Trees | None = None) -> Tensor:
        classes = batch.features[CLASS_TABLE.name][:, 0].to(self.weight.dtype)
        is_in = dict(zip(CLASSES, classes.unbind(1), strict=True)).__getitem__
        negated = asks_what_is_not(is_in, exempt=("why",))
        plain = 1 - negated[:, None]
        # Indexing with a list would upload it, and make the host wait for the device.
        adjusted = torch.stack(list(map(is_in, _ADJUSTED)), 1) * plain * _ADJUSTMENT
        weights = torch.cat([negated[:, None], adjusted], 1) @ self.by_class
        weights = (weights + plain * self.weight) * self.scale
        values = batch.features[self.table.name].to(weights.dtype)
        return torch.einsum("qof,qf->qo", values, weights)


class MatchScorer(OptionScorer):
    """h_m: how an option's words lie in the passage, beside the question's and its rivals'."""

    name = "match"
    symbol = "h_m"
    description = "Measures how near the option's words lie to the question's in the passage."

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
