"""The sentences that support an option, ranked."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.scorers import LatentScorer

MAX_EVIDENCE = 3
_SHARE_OF_BEST = 0.15


@dataclass(frozen=True)
class Evidence:
    """A supporting sentence: `text == passage[start:end]`."""

    start: int
    end: int
    text: str
    score: float


def support(scorers: Iterable[nn.Module], batch: Batch) -> Tensor:
    """[Q, O, S]: how much each sentence supports each option, added up over the scorers.

    A latent scorer shares one point among its words. Another may have a `support(batch)` method.
    """
    total = torch.zeros(
        *batch.option_mask.shape, batch.sentences.shape[1], device=batch.sentences.device
    )
    for scorer in scorers:
        if isinstance(scorer, LatentScorer):
            sentences = scorer.align(batch).sentences
            aligned = sentences >= 0
            shares = aligned / aligned.sum(-1, keepdim=True).clamp(min=1)
            total.scatter_add_(-1, sentences.clamp(min=0), shares)
        elif callable(own_support := getattr(scorer, "support", None)):
            total += own_support(batch)
    return total


def rank_evidence(batch: Batch, scores: Tensor) -> list[tuple[Evidence, ...]]:
    """The few best sentences by `scores` [Q, S], for each question."""
    ranked = scores.masked_fill(batch.sentences[..., 0] < 0, -1).sort(descending=True, stable=True)
    best = ranked.values[:, :MAX_EVIDENCE].tolist()
    spans = batch.sentences.take_along_dim(ranked.indices[:, :MAX_EVIDENCE, None], 1).tolist()
    return [
        tuple(
            Evidence(start, end, example.passage[start:end], score)
            for (start, end), score in zip(offsets, values, strict=True)
            if score >= _SHARE_OF_BEST * values[0]
        )
        for example, offsets, values in zip(batch.examples, spans, best, strict=True)
    ]
