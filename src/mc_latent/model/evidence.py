"""The sentences that support an option, ranked."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from mc_latent.data import Example
from mc_latent.features.batch import Batch

MAX_EVIDENCE = 3
_SHARE_OF_BEST = 0.15


@dataclass(frozen=True)
class Evidence:
    """A supporting sentence: `text == passage[start:end]`, or `sources[source][start:end]`."""

    start: int
    end: int
    text: str
    score: float
    source: Any = None
    """The key or index of its source; None for a lone text."""

    @classmethod
    def at(cls, example: Example, start: int, end: int, score: float) -> "Evidence":
        """From offsets into `example.passage`, as a batch has them."""
        name, origin, _ = example.source_at(start)
        return cls(start - origin, end - origin, example.passage[start:end], score, name)


def rank_evidence(batch: Batch, scores: Tensor) -> list[tuple[Evidence, ...]]:
    """For each question, the few best sentences by `scores` [Q, S], best first.

    A sentence needs some support, so a question can have none.
    """
    ranked = scores.masked_fill(batch.sentences[..., 0] < 0, 0).sort(descending=True, stable=True)
    values, slots = ranked.values[:, :MAX_EVIDENCE], ranked.indices[:, :MAX_EVIDENCE]
    spans = batch.sentences.take_along_dim(slots[..., None], 1)
    return _sentences(
        batch, spans, values, (values > 0) & (values >= _SHARE_OF_BEST * values[:, :1])
    )


def sentences_at(batch: Batch, scores: Tensor, marked: Tensor) -> list[tuple[Evidence, ...]]:
    """The `marked` [Q, S] sentences, in the passage's order."""
    return _sentences(batch, batch.sentences, scores, marked)


def _sentences(
    batch: Batch, spans: Tensor, scores: Tensor, kept: Tensor
) -> list[tuple[Evidence, ...]]:
    rows = zip(batch.examples, spans.tolist(), scores.tolist(), kept.tolist(), strict=True)
    return [
        tuple(
            Evidence.at(example, start, end, score)
            for (start, end), score, keep in zip(*columns, strict=True)
            if keep
        )
        for example, *columns in rows
    ]
