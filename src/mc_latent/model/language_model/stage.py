"""The `hybrid` model's last scorer: a language model reads what the others point to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import msgspec
import torch
from torch import Tensor, nn

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.features.batch import Batch
from mc_latent.features.cache import Cache
from mc_latent.model.language_model.excerpts import reading_order
from mc_latent.model.language_model.pretrained import Pretrained, pretrained
from mc_latent.text.pretrained import Precision


class LanguageModelScorer(nn.Module):
    """h_lm: moves the options' log-probabilities a share `weight` of the way to the model's own.

    `Model` runs it after the other scorers. The language model is not part of the state dict.
    """

    name = "language_model"
    symbol = "h_lm"
    weight: Tensor

    def __init__(
        self,
        *,
        model: Annotated[str, msgspec.Meta(min_length=1)] = "google/flan-t5-base",
        evidence_tokens: Annotated[int, msgspec.Meta(ge=1)] = 190,
        skip_margin: Annotated[float, msgspec.Meta(ge=0)] | None = 3.0,
        precision: Precision = "auto",
    ) -> None:
        super().__init__()
        self.model, self.precision = model, precision
        self.evidence_tokens, self.skip_margin = evidence_tokens, skip_margin
        self.cache: Cache | None = None
        """Where to keep the language model's scores. Only training sets it."""
        self.register_buffer("weight", torch.tensor(0.5))

    @property
    def pretrained(self) -> Pretrained:
        return pretrained(self.model, self.weight.device, self.precision)

    def revise(self, decision: Any) -> Any:
        """The `Decision` after the language model has read what its support points to."""
        seen = self.select(decision.batch, decision.scores, decision.support)
        change = self(decision.batch, decision.scores, seen)
        return replace(decision, parts={**decision.parts, self.name: change}, seen=seen)

    def select(self, batch: Batch, scores: Tensor, support: Tensor) -> Tensor:
        """[Q, S]: the sentences to read, given the others' `scores` [Q, O] and `support` [Q, O, S].

        A question has none if the scores already decide it, or if its best sentence cannot fit.
        """
        seen = torch.zeros(batch.sentences.shape[:2], dtype=torch.bool)
        scores, support = scores.detach().cpu(), support.detach().cpu()
        margins = -scores.topk(2).values.diff()[:, 0]
        for row, (example, spans) in enumerate(
            zip(batch.examples, batch.sentences.tolist(), strict=True)
        ):
            room = self._room(example)
            decided = self.skip_margin is not None and margins[row] >= self.skip_margin
            if not decided and len(set(example.options)) > 1:
                spans = [span for span in spans if span[0] >= 0]
                shares = support[row, :, : len(spans)]
                order = reading_order(example.passage, spans, scores[row], shares)
                texts = [example.passage[start:end] for start, end in spans]
                seen[row, self._fitting(example, texts, order, room)] = True
        return seen.to(batch.sentences.device)

    def forward(self, batch: Batch, scores: Tensor, seen: Tensor) -> Tensor:
        """[Q, O]: what to add to the others' `scores`; 0 where no sentence is `seen`."""
        rows, texts = seen.any(-1).nonzero()[:, 0].tolist(), batch.sentence_texts()
        prompts = [
            self._prompt(batch.examples[row], texts[row], seen[row].nonzero()[:, 0].tolist())
            for row in rows
        ]
        before = scores.detach().log_softmax(-1)
        after = before.clone()
        for row, logits in zip(rows, self.pretrained.logits(prompts, self.cache), strict=True):
            options = batch.examples[row].options
            labels = [_listed(options).index(option) for option in options]
            after[row, : len(options)] = logits[labels].log_softmax(-1)
        return self.weight * (after - before).where(batch.option_mask, 0)

    def extra_repr(self) -> str:
        return self.model

    def _room(self, example: Example) -> int:
        """The tokens that the question and options leave for the passage."""
        needed, limit = len(self._prompt(example, [], [])), self.pretrained.max_tokens
        if needed >= limit:
            raise InputError(
                f"question {example.id or repr(example.question[:40])}: with its options it takes "
                f"{needed:,} tokens, and {self.model} reads {limit:,} in all; shorten them, "
                "or use the structured model"
            )
        return limit - needed

    def _fitting(
        self, example: Example, texts: Sequence[str], order: Sequence[int], room: int
    ) -> list[int]:
        """The first sentence of `order`, and each later one that the budget still has room for."""
        chosen: list[int] = []
        left = min(self.evidence_tokens, room)
        for slot in order:
            length = self.pretrained.prompter.count(texts[slot])
            if length <= left or not chosen:
                chosen.append(slot)
                left -= length
        while chosen and len(self._prompt(example, texts, chosen)) > self.pretrained.max_tokens:
            chosen.pop()
        return chosen

    def _prompt(self, example: Example, texts: Sequence[str], slots: Sequence[int]) -> list[int]:
        context = " ".join(texts[slot] for slot in sorted(slots))
        return self.pretrained.prompter.prompt(context, example.question, _listed(example.options))


def _listed(options: Sequence[str]) -> list[str]:
    """The language model likes some positions more, so the user's order must not reach it."""
    return sorted(set(options))
