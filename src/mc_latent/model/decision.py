"""A model's verdict on a batch."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from mc_latent.features.batch import Batch
from mc_latent.model.evidence import Evidence, rank_evidence, sentences_at
from mc_latent.scorers import Alignment

TIE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Decision:
    """The scores, and the sentences and alignments behind them."""

    batch: Batch
    parts: dict[str, Tensor]
    """[Q, O]: what each scorer, then VOTE, then the language model adds."""
    support: Tensor
    """[Q, O, S]"""
    alignments: dict[str, Alignment]
    """By scorer, for those that have one."""
    seen: Tensor | None = None
    """[Q, S]: the sentences that the language model read."""
    answerable: Tensor | None = None
    """[Q]: the probability that the passage settles the question."""

    @property
    def scores(self) -> Tensor:
        """[Q, O], -inf at padded options."""
        return total(self.parts, self.batch)

    def evidence(self, options: Tensor | int) -> list[tuple[Evidence, ...]]:
        """For one option of each question, best first."""
        return rank_evidence(self.batch, self._support_for(options))

    def read(self, options: Tensor | int) -> list[tuple[Evidence, ...]]:
        """What the language model read, in the passage's order, with its support for an option."""
        if self.seen is None:
            return [()] * len(self.batch)
        return sentences_at(self.batch, self._support_for(options), self.seen)

    def _support_for(self, options: Tensor | int) -> Tensor:
        return self.support[torch.arange(len(self.batch), device=self.support.device), options]


def total(parts: Mapping[str, Tensor], batch: Batch) -> Tensor:
    """The sum of the parts, -inf at padded options."""
    first, *rest = parts.values()
    return sum(rest, first).where(batch.option_mask, -torch.inf)


def best_options(scores: Tensor) -> Tensor:
    """True for each option within rounding error of the best."""
    best = scores.amax(-1, keepdim=True)
    return scores >= best - TIE_TOLERANCE * best.abs()
