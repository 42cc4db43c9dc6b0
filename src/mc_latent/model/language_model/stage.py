"""The second stage of `hybrid`: a language model reads what the scorers point to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import msgspec
import numpy as np
import torch
from scipy.special import expit, log_softmax
from torch import Tensor, nn

from mc_latent.features.cache import Cache
from mc_latent.features.language_model.attention import support_by_attention
from mc_latent.features.language_model.pretrained import Output, Pretrained, pretrained
from mc_latent.features.language_model.prompts import Prompt
from mc_latent.features.option_kinds import references
from mc_latent.features.structured.other_options import OTHER_OPTIONS, is_plain
from mc_latent.model.decision import Decision
from mc_latent.model.language_model.answerability import NO_EVIDENCE_BELOW, SIGNS, signs
from mc_latent.model.language_model.excerpts import clipped, reading_order, room_for, within_budget
from mc_latent.model.language_model.listing import Listing, full_listing, plain_listing
from mc_latent.text.normalization import normalize
from mc_latent.text.pretrained import Precision

_Name = Annotated[str, msgspec.Meta(min_length=1)]
_Tokens = Annotated[int, msgspec.Meta(ge=1)]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Weights = Annotated[tuple[float, ...], msgspec.Meta(min_length=len(SIGNS), max_length=len(SIGNS))]

_IF_PLAIN, _IF_NOT_ALL = 4.5, -1.5
"""Flan-T5 seldom takes "all of these" and word matching often can, so that adds these log-odds."""


@dataclass(frozen=True)
class Opinion:
    """What a language model made of one question."""

    slots: list[int]
    """The sentences that it read, in order."""
    log_chances: np.ndarray
    abstention: float
    support: np.ndarray | None
    """[options, sentences], by its attention."""


class LanguageModelScorer(nn.Module):
    """h_lm: moves the options' log-probabilities a share `weight` of the way to the model's own.

    The language model never changes, and is not part of the state dict.

    Args:
        model: A seq2seq or causal model that can answer with a letter, by name, "name@revision" or
            folder. A causal model's chat template is applied.
        evidence_tokens: The budget for a longer passage. The best sentence is read even if longer.
        whole_tokens: A passage up to this length is read whole.
        skip_margin: A lead of the scorers, in log-odds, that skips the language model. It saves
            time on text like their training data, and is confidently wrong elsewhere.
        larger_model: Reads as much as it has room for, and its probabilities replace the first's.
        larger_below: The first model's probability under which the larger one is asked.
        plain_prompt: Show only the options as written: no chat template, abstaining, `answerable`
            or attention. Format 1 checkpoints load with it on, which keeps their scores.
        answerability: The weights of the regression behind `answerable`, fitted for flan-t5-base.
        precision: By default bfloat16 where the chip has it, and otherwise float32. Scores differ
            a little between the two.
    """

    name = "language_model"
    symbol = "h_lm"
    description = "Reads the passage, or part of it, with the question and all the options."
    pretrained_settings = ("model", "larger_model")
    weight: Tensor

    def __init__(
        self,
        *,
        model: _Name = "google/flan-t5-base",
        evidence_tokens: _Tokens = 290,
        whole_tokens: Annotated[int, msgspec.Meta(ge=0)] = 512,
        skip_margin: Annotated[float, msgspec.Meta(ge=0)] | None = None,
        larger_model: _Name | None = None,
        larger_below: _Share = 0.9,
        plain_prompt: bool = False,
        answerability: _Weights = (-5.472, -0.595, 0.125, 6.33, 1.695),
        precision: Precision = "auto",
    ) -> None:
        super().__init__()
        self.model, self.precision, self.skip_margin = model, precision, skip_margin
        self.evidence_tokens, self.whole_tokens = evidence_tokens, whole_tokens
        self.plain_prompt = plain_prompt
        self.larger_model, self.larger_below = larger_model, larger_below
        self.answerability = answerability
        self.cache: Cache | None = None
        """Where to keep the language model's scores. Only training sets it."""
        self.register_buffer("weight", torch.tensor(0.9))

    @property
    def pretrained(self) -> Pretrained:
        return self._pretrained(self.model)

    def revise(self, decision: Decision) -> Decision:
        """The decision after the language model has read what its support points to."""
        before = decision.scores.detach().log_softmax(-1)
        after, support = before.to("cpu", copy=True), decision.support.to("cpu", copy=True)
        seen = torch.zeros(support[:, 0].shape, dtype=torch.bool)
        answerable = torch.full((len(after),), torch.nan)
        for row, opinion in self.opinions(decision).items():
            count = len(opinion.log_chances)
            after[row, :count] = torch.from_numpy(opinion.log_chances)
            seen[row, opinion.slots] = True
            if not self.plain_prompt:
                chance = expit(np.dot(self.answerability, self.signs(decision, row, opinion)))
                answerable[row] = float(chance)
                # Attention always falls somewhere, even where nothing bears on the question.
                if chance < NO_EVIDENCE_BELOW:
                    support[row] = 0
                elif opinion.support is not None:
                    support[row, :count] = torch.from_numpy(opinion.support)
        scale = 1 - self.weight * seen.any(-1).to(before)
        # The normaliser moves no probability, and leaves an unread question's scores as they were.
        own = after.to(before) + decision.scores.detach().logsumexp(-1, keepdim=True)
        parts = {name: scale[:, None] * part for name, part in decision.parts.items()}
        parts[self.name] = (1 - scale[:, None]) * own.where(decision.batch.option_mask, 0)
        return replace(
            decision,
            parts=parts,
            scale=scale,
            support=support.to(before.device),
            seen=seen.to(before.device),
            answerable=None if self.plain_prompt else answerable.to(before.device),
        )

    def opinions(self, decision: Decision) -> dict[int, Opinion]:
        """By question. One that the scores decide has none."""
        # Both are found now, so that a missing download stops a job at its start.
        first, larger = self.pretrained, self.larger_model and self._pretrained(self.larger_model)
        margins = (-decision.scores.detach().topk(2).values.diff()[:, 0]).tolist()
        rows = [
            row
            for row, example in enumerate(decision.batch.examples)
            if len(set(example.options)) > 1
            and (self.skip_margin is None or margins[row] < self.skip_margin)
        ]
        opinions = self._consult(first, decision, rows, excerpt=True)
        if larger:
            sure = {row: np.exp(each.log_chances.max()) for row, each in opinions.items()}
            unsure = [row for row in sure if sure[row] < self.larger_below]
            for row, second in self._consult(larger, decision, unsure, excerpt=False).items():
                slots = sorted({*second.slots, *opinions[row].slots})
                opinions[row] = replace(opinions[row], slots=slots, log_chances=second.log_chances)
        return opinions

    @staticmethod
    def signs(decision: Decision, row: int, opinion: Opinion) -> list[float]:
        """What `answerability` weighs."""
        about_others = list(references(decision.batch.examples[row].options))
        chosen = next(int(at) for at in np.argsort(-opinion.log_chances) if at not in about_others)
        return signs(decision.batch.documents[row], chosen, opinion.abstention)

    def extra_repr(self) -> str:
        return ", then ".join(filter(None, (self.model, self.larger_model)))

    def _pretrained(self, name: str) -> Pretrained:
        return pretrained(name, self.weight.device, self.precision, not self.plain_prompt)

    def _consult(
        self, model: Pretrained, decision: Decision, rows: Sequence[int], excerpt: bool
    ) -> dict[int, Opinion]:
        asked = {row: self._ask(model, decision, row, excerpt) for row in rows}
        asked = {row: each for row, each in asked.items() if each[0]}
        readings = model.read([prompt for *_, prompt in asked.values()], self.cache)
        return {
            row: self._opinion(decision, row, *each, reading)
            for (row, each), reading in zip(asked.items(), readings, strict=True)
        }

    def _ask(
        self, model: Pretrained, decision: Decision, row: int, excerpt: bool
    ) -> tuple[list[int], Listing, Prompt]:
        """Without `excerpt`, the model reads as much as it has room for."""
        example, prompter = decision.batch.examples[row], model.prompter
        spans = [span for span in decision.batch.sentences[row].tolist() if span[0] >= 0]
        [passage] = decision.batch.documents[row]["passage"]
        sentences = [passage.sentence_at(start) for start, _ in spans]

        def written(slots: Iterable[int]) -> list[str]:
            if self.plain_prompt:
                texts = [example.passage[slice(*spans[slot])] for slot in slots]
            else:
                texts = passage.read_together([sentences[slot] for slot in slots])
            return [clipped(each, asked, prompter.length, room) for each in texts]

        if self.plain_prompt:
            question = example.question
            listing = plain_listing(example.options)
        else:
            listing = full_listing(example.options, len(prompter.labels))
            question = normalize(example.question).text
        needed = len(prompter.prompt("", question, listing.lines).tokens)
        room, asked = room_for(example, model.files, needed), " ".join([question, *listing.lines])
        scores, support = decision.scores[row].detach().cpu(), decision.support[row].cpu()
        order = reading_order(example.passage, spans, scores, support[:, : len(spans)])
        lengths = list(map(prompter.length, written(range(len(spans)))))
        is_short = sum(lengths) <= self.whole_tokens
        budget = self.evidence_tokens if excerpt and not is_short else model.max_tokens
        chosen = within_budget(order, lengths, min(budget, room))
        while True:
            slots = sorted(chosen)
            prompt = prompter.prompt(" ".join(written(slots)), question, listing.lines)
            if len(prompt.tokens) <= model.max_tokens:
                break
            chosen.pop()
        if not self.plain_prompt:
            prompt = model.prompt(written(slots), question, listing.lines)
        return slots, listing, prompt

    def _opinion(
        self,
        decision: Decision,
        row: int,
        slots: list[int],
        listing: Listing,
        prompt: Prompt,
        reading: Output,
    ) -> Opinion:
        logits, support = reading.logits[listing.places], None
        options = decision.batch.examples[row].options
        if not self.plain_prompt and OTHER_OPTIONS.name in decision.batch.features:
            verdicts = decision.batch.features[OTHER_OPTIONS.name][row, :, 0].tolist()
            for at, (affirms, _) in references(options).items():
                logits[at] += _IF_PLAIN if is_plain(verdicts[at]) else _IF_NOT_ALL * affirms
        if reading.attention is not None:
            guide = decision.support[row, : len(options)].cpu().numpy()
            support = np.zeros_like(guide)
            support[:, slots] = support_by_attention(
                reading.attention, listing.places, prompt.sentences, guide[:, slots]
            )
        return Opinion(slots, log_softmax(logits), listing.abstention(reading.logits), support)
