"""A model's verdict on a batch."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Any, NamedTuple

import torch
from torch import Tensor

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.features.batch import Batch
from mc_latent.features.canonical import canonical, option_probabilities
from mc_latent.model.evidence import Evidence, rank_evidence, sentences_at
from mc_latent.scorers import Alignment

TIE_TOLERANCE = 1e-6


class Answer(NamedTuple):
    """A decision on one question, with the options in the order that they were given in."""

    example: Example
    chosen: int
    scores: list[float]
    probabilities: list[float]
    evidence: list[Evidence]
    answerable: float | None
    read: list[Evidence]


@dataclass(frozen=True)
class Decision:
    """The scores, and the sentences and alignments behind them."""

    batch: Batch
    parts: dict[str, Tensor]
    """[Q, O]: what each scorer, then VOTE, then the second stage adds to the final score."""
    support: Tensor
    """[Q, O, S]"""
    alignments: dict[str, Alignment]
    """By scorer, for those that have one."""
    seen: Tensor | None = None
    """[Q, S]: the sentences that the language model read."""
    answerable: Tensor | None = None
    """[Q]: the probability that the passage settles the question."""
    scale: Tensor | None = None
    """[Q]: what the second stage multiplied the earlier parts by, and so their alignments."""
    anchors: Tensor | None = None
    """[Q, O]: whose earlier parts each option takes: its own, unless it has no words to align."""
    verdicts: Tensor | None = None
    """[Q, O, 3]: a judge's probabilities of its `LABELS`; NaN where it did not judge."""
    hypotheses: tuple[dict[int, str], ...] = ()
    """For each question, by option: the statement that was judged."""
    judges: dict[str, Tensor] | None = None
    """[Q, O]: each judge's share of the entailment stage's part."""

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

    def answers(self, examples: Iterable[Example], temperature: Tensor) -> Iterator[Answer]:
        """For the `examples` whose `canonical` forms make up the batch."""
        if (scores := self.scores).isnan().any():
            raise InputError("the model's scores are NaN; check its weights and its features")
        chosen = scores.argmax(-1)
        rows = zip(
            chosen.tolist(),
            scores.tolist(),
            (scores / temperature).softmax(-1).tolist(),
            self.evidence(chosen),
            [nan] * len(self.batch) if self.answerable is None else self.answerable.tolist(),
            self.read(chosen),
            examples,
            strict=True,
        )
        for best, row, chances, evidence, answerable, read, example in rows:
            places = canonical(example)[1]
            yield Answer(
                example,
                # A lone option is doubled to make a pair, and rounding may put its copy ahead.
                places.index(min(best, max(places))),
                [row[place] for place in places],
                option_probabilities(chances, places),
                list(evidence),
                None if isnan(answerable) else answerable,
                list(read),
            )

    def question(self, row: int) -> "Decision":
        """One question's share, without features or alignments: small enough to keep."""

        def sliced(owner: Any, **emptied: Any) -> Any:
            fields = vars(owner) | emptied
            return replace(owner, **{k: of_row(v) for k, v in fields.items() if k[0] != "_"})

        def of_row(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: of_row(each) for name, each in value.items()}
            return value[row : row + 1] if isinstance(value, Tensor | tuple) else value

        batch = sliced(self.batch, features={}, trees={}, documents=())
        return sliced(self, batch=batch, alignments={})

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
