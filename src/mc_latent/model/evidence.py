"""The sentences that support an option, ranked."""

from dataclasses import dataclass

import torch
from torch import Tensor

from mc_latent.features.batch import Batch

MAX_EVIDENCE = 3
_SHARE_OF_BEST = 0.15


@dataclass(frozen=True)
class Evidence:
    """A supporting sentence: `text == passage[start:end]`."""

    start: int
    end: int
    text: str
    score: float


def rank_evidence(
    batch: Batch, scores: Tensor, seen: Tensor | None = None
) -> list[tuple[Evidence, ...]]:
    """For each question, the few best sentences by `scores` [Q, S], best first.

    Where a language model has `seen` [Q, S] any sentences, it is those and no others.
    """
    ranked = scores.masked_fill(batch.sentences[..., 0] < 0, -1).sort(descending=True, stable=True)
    kept = ranked.values >= _SHARE_OF_BEST * ranked.values[:, :1]
    kept[:, MAX_EVIDENCE:] = False
    if seen is not None:
        kept = torch.where(seen.any(-1, keepdim=True), seen.gather(1, ranked.indices), kept)
    spans = batch.sentences.take_along_dim(ranked.indices[..., None], 1)
    return [
        tuple(
            Evidence(start, end, example.passage[start:end], score)
            for (start, end), score in zip(offsets[keep].tolist(), row[keep].tolist(), strict=True)
        )
        for example, offsets, row, keep in zip(
            batch.examples, spans, ranked.values, kept, strict=True
        )
    ]
