"""The `entailment` stage: judges read the sentences that the scorers chose, and nothing else."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

import msgspec
import numpy as np
import torch
from scipy.special import expit, log_softmax
from torch import Tensor, nn

from mc_latent.features.cache import Cache
from mc_latent.features.language_model.attention import support_by_attention
from mc_latent.features.language_model.pretrained import Pretrained, pretrained
from mc_latent.model.decision import Decision
from mc_latent.model.entailment.judge import CONTRADICTED, LABELS, SUPPORTED, Judge, shared_judge
from mc_latent.model.entailment.revisions import Revision, find_revision
from mc_latent.model.entailment.roles import Roles, roles_of
from mc_latent.model.entailment.terms import OF_REVISION, OF_SECOND, TERMS, Judgement, terms
from mc_latent.model.language_model.answerability import NO_EVIDENCE_BELOW, covered, signs
from mc_latent.model.language_model.excerpts import (
    aligned_order,
    clipped,
    room_for,
    runners_up,
    within_budget,
)
from mc_latent.model.language_model.listing import USUAL_ABSTENTION, full_listing
from mc_latent.text.coreference.naming import with_names
from mc_latent.text.normalization import normalize
from mc_latent.text.pretrained import Precision

DEBERTA = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
REVISION = "a later correction, read alone"

_Name = Annotated[str, msgspec.Meta(min_length=1)]
_Count = Annotated[int, msgspec.Meta(ge=1)]
_ANSWERABILITY = (-1.24, -0.34, 0.78, 5.62, 1.28, 0.47, 0.43)
_LIVE_CHANCE, _LIVE_GAP, _SETTLED = 0.05, 2.0, 0.5
"""An option is live from this probability under the second judge, or within this of the best score.
The rest are judged too, unless a live one is supported with the third."""
_PAIR_MARKS = 4
"""The special tokens around a premise and a hypothesis: RoBERTa's and BART's are the most."""


class EntailmentScorer(nn.Module):
    """h_e: adds how far the sentences that the scorers chose entail each q∘a.

    The judges never change, and are not part of the state dict.

    Args:
        model: A Hugging Face NLI model, by name, "name@revision" or folder. Its config must name
            its labels, in any order. One with two labels cannot tell a contradiction from silence.
        second_judge: A language model that reads the same sentences, with the options listed.
        sentences: For a claim or a yes/no question, the alignment's runners-up are read too, up
            to so many sentences in all.
        tokens: The most tokens that are read, though the best sentence may take all the room.
        judge_all: Also judge the options that the scorers and the second judge both rule out, when
            the entailment model supports their choice. It takes longer, and seldom matters.
        precision: By default bfloat16 where the chip has it, and otherwise float32.
    """

    name = "entailment"
    symbol = "h_e"
    description = "Judges each option against the sentences that the alignment chose."
    pretrained_settings = ("model", "second_judge")
    weight: Tensor
    term_weights: Tensor
    answerability: Tensor

    def __init__(
        self,
        *,
        model: _Name = DEBERTA,
        second_judge: _Name | None = None,
        sentences: _Count = 5,
        tokens: _Count = 200,
        judge_all: bool = False,
        precision: Precision = "auto",
    ) -> None:
        super().__init__()
        self.model, self.second_judge, self.precision = model, second_judge, precision
        self.sentences, self.tokens, self.judge_all = sentences, tokens, judge_all
        self.cache: Cache | None = None
        """Where to keep the judges' scores. Only training sets it."""
        self.register_buffer("weight", torch.empty(()))
        self.register_buffer("term_weights", torch.empty(len(TERMS)))
        self.register_buffer("answerability", torch.empty(len(_ANSWERABILITY)))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """The constants that `grounded` ships with. Training fits only `weight` again."""
        self.weight.fill_(0.5)
        self.term_weights.copy_(torch.tensor(list(TERMS.values())))
        self.answerability.copy_(torch.tensor(_ANSWERABILITY))

    @property
    def judge(self) -> Judge:
        return shared_judge(self.model, self.weight.device, self.precision)

    def revise(self, decision: Decision) -> Decision:
        """The decision after the judges have read what its support points to."""
        first = decision.scores.detach().cpu()
        weights = (self.weight * self.term_weights).numpy(force=True)
        added = torch.zeros(*first.shape, len(TERMS), dtype=torch.float64)
        anchors = torch.arange(first.shape[1]).repeat(len(first), 1)
        verdicts = torch.full((*first.shape, len(LABELS)), torch.nan)
        seen = torch.zeros(decision.support[:, 0].shape, dtype=torch.bool)
        answerable, support = torch.zeros(len(first)), decision.support.clone()
        judgements = self.judgements(decision)
        for row, judgement in enumerate(judgements):
            count = len(judgement.letters)
            values, standing = terms(judgement, first[row, :count].numpy(), weights)
            added[row, :count] = torch.from_numpy(values * weights)
            anchors[row, :count] = torch.tensor(standing)
            verdicts[row, :count] = torch.from_numpy(judgement.verdicts).exp()
            seen[row, judgement.slots] = True
            if judgement.attended is not None:
                support[row, :count, judgement.slots] = torch.from_numpy(judgement.attended).to(
                    support
                )
            scores = (first[row, anchors[row]] + added[row].sum(-1)).tolist()
            found = self.signs(decision, row, judgement, scores)
            answerable[row] = float(expit(self.answerability.numpy(force=True) @ found))
        like, device = decision.support, decision.support.device
        columns = {"entailment model": ~OF_SECOND & ~OF_REVISION, REVISION: OF_REVISION}
        columns |= {"language model": OF_SECOND} if self.second_judge else {}
        judges = {name: added[..., own].sum(-1).to(like) for name, own in columns.items()}
        anchors, seen, answerable = anchors.to(device), seen.to(device), answerable.to(device)
        # Words always align somewhere, even where nothing bears on the question.
        shown = seen & (answerable >= NO_EVIDENCE_BELOW)[:, None]
        return replace(
            decision,
            parts={name: part.gather(1, anchors) for name, part in decision.parts.items()}
            | {self.name: torch.stack(list(judges.values())).sum(0)},
            support=(support * (like > 0)).take_along_dim(anchors[..., None], 1) * shown[:, None],
            seen=seen,
            answerable=answerable,
            anchors=anchors,
            verdicts=verdicts.to(like),
            hypotheses=tuple(each.roles.stating for each in judgements),
            judges=judges,
        )

    def judgements(self, decision: Decision) -> list[Judgement]:
        """One for each question."""
        judge = partial(self.judge.judge, cache=self.cache)
        second, found, premises, listings, prompts = self._second(), [], [], [], {}
        for row, documents in enumerate(decision.batch.documents):
            roles, count = roles_of(documents, judge), len(documents["a"])
            example = decision.batch.examples[row]
            room = room_for(example, self.judge.files, self._needed(roles))
            if second:
                question = normalize(example.question).text
                listings.append(full_listing(example.options, len(second.prompter.labels)))
                bare = second.prompter.prompt("", question, listings[-1].lines)
                room = min(room, room_for(example, second.files, len(bare.tokens)))
            revision = None if roles.labels else find_revision(decision, row)
            texts = self._excerpts(decision, row, roles, room, revision)
            premises.append(" ".join(texts.values()))
            unjudged = np.full((count, len(LABELS)), np.nan)
            found.append(
                Judgement(roles, list(texts), unjudged, np.zeros(count), covered(documents))
            )
            if revision and revision.slot in texts:
                denied = np.nan_to_num(np.exp(self._verdicts(found[row], texts[revision.slot])))
                denied = denied[:, CONTRADICTED]
                revised = denied * (1 - denied[revision.options].min())
                found[row] = replace(found[row], revised=revised)
            if second and len(set(example.options)) > 1:
                prompts[row] = second.prompt(list(texts.values()), question, listings[-1].lines)
        readings = second.read(list(prompts.values()), self.cache) if second else []
        for (row, prompt), (logits, attention) in zip(prompts.items(), readings, strict=True):
            listing, slots = listings[row], found[row].slots
            letters = log_softmax(logits[listing.places])
            found[row] = replace(found[row], letters=letters)
            if listing.abstains:
                found[row] = replace(found[row], abstention=listing.abstention(logits))
            if attention is not None:
                own = decision.support[row, : len(letters), slots].numpy(force=True)
                support = support_by_attention(attention, listing.places, prompt.sentences, own)
                found[row] = replace(found[row], attended=support)
        rows = zip(found, premises, decision.scores.numpy(force=True), strict=True)
        return [self._judged(*each) for each in rows]

    def _judged(self, judgement: Judgement, premise: str, first: np.ndarray) -> Judgement:
        """With its verdicts: on the live options, and on all unless one of those is supported."""
        roles, first = judgement.roles, first[: len(judgement.letters)]
        if not (self.judge_all or roles.about or roles.labels) and judgement.revised is None:
            live = (np.exp(judgement.letters) >= _LIVE_CHANCE) | (first >= first.max() - _LIVE_GAP)
            verdicts = self._verdicts(judgement, premise, live)
            if np.exp(verdicts[live, SUPPORTED]).max() >= _SETTLED:
                return replace(judgement, verdicts=verdicts)
        return replace(judgement, verdicts=self._verdicts(judgement, premise))

    def _verdicts(
        self, judgement: Judgement, premise: str, wanted: np.ndarray | None = None
    ) -> np.ndarray:
        """[O, 3], NaN where an option states nothing or is not `wanted`."""
        stating, verdicts = judgement.roles.stating, judgement.verdicts.copy()
        asked = [at for at in stating if wanted is None or wanted[at]]
        verdicts[asked] = self.judge.judge([(premise, stating[at]) for at in asked], self.cache)
        return verdicts

    @staticmethod
    def signs(
        decision: Decision, row: int, judgement: Judgement, scores: Sequence[float]
    ) -> list[float]:
        """What `answerability` weighs: `hybrid`'s signs, and the verdict on the best statement."""
        best = max(np.flatnonzero(judgement.support > -np.inf).tolist(), key=scores.__getitem__)
        abstention = USUAL_ABSTENTION if judgement.abstention is None else judgement.abstention
        supported, contradicted, _ = np.exp(judgement.verdicts[best])
        # A contradiction settles a claim as well as support does.
        settled = supported + contradicted * bool(judgement.roles.labels)
        words = signs(decision.batch.documents[row], best, abstention)
        return [*words, settled, np.log(settled + 1e-4)]

    def extra_repr(self) -> str:
        return ", and ".join(filter(None, (self.model, self.second_judge)))

    def _second(self) -> Pretrained | None:
        if self.second_judge is None:
            return None
        return pretrained(self.second_judge, self.weight.device, self.precision, True)

    def _needed(self, roles: Roles) -> int:
        return max(map(self.judge.count, roles.stating.values())) + _PAIR_MARKS

    def _excerpts(
        self, decision: Decision, row: int, roles: Roles, room: int, revision: Revision | None
    ) -> dict[int, str]:
        """The sentences to read, by slot, in the passage's order."""
        stating, [passage] = list(roles.stating), decision.batch.documents[row]["passage"]
        scores, support = decision.scores[row, stating], decision.support[row, stating]
        order = aligned_order(scores.numpy(force=True), support.numpy(force=True))
        # A lone statement has no rivals to bring in the sentence that makes an exception.
        for alignment in (
            decision.alignments.values() if len({*roles.stating.values()}) == 1 else ()
        ):
            further = runners_up(alignment.max_marginals[row, stating].numpy(force=True))
            order = list(dict.fromkeys([*order, *further]))[: max(len(order), self.sentences)]
        if revision:
            order = list(dict.fromkeys([*order[:1], revision.slot, *order]))
        starts = decision.batch.sentences[row, :, 0].tolist()
        sentences = {slot: passage.sentence_at(starts[slot]) for slot in order}
        lengths = {slot: self.judge.count(passage.as_read(sentences[slot])) for slot in order}
        slots = within_budget(order, lengths, min(self.tokens, room))
        while True:  # Sources and pronouns are named in the premise, which takes room too.
            read = [sentences[slot] for slot in sorted(slots)]
            texts = list(with_names(passage, read, passage.read_together(read)))
            if len(slots) < 2 or self.judge.count(" ".join(texts)) <= room:
                break
            slots.pop()
        asked = " ".join(roles.stating.values())
        texts = [clipped(text, asked, self.judge.count, room) for text in texts]
        return dict(zip(sorted(slots), texts, strict=True))
