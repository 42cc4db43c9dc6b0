"""Run a reader on one question, under any edits, and keep everything that it computed."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace as changed
from torch import Tensor, nn

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.explain.edits import Edits, constrained, without_sentences
from mc_latent.explain.facts import Contribution, Option, Part, Pronoun, Sentence, WordAlignment
from mc_latent.explain.findings import Findings
from mc_latent.explain.formatting import source_name
from mc_latent.explain.parts import contributions, supports, tracked, unmatched
from mc_latent.features.batch import Batch, Encoded, collate
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor, extracting
from mc_latent.features.question import Question
from mc_latent.features.question_classes import CLASSES, classify
from mc_latent.features.table import Table
from mc_latent.model.decision import Answer, Decision
from mc_latent.model.entailment.judge import LABELS
from mc_latent.model.entailment.stage import EntailmentScorer
from mc_latent.model.evidence import Evidence
from mc_latent.model.model import Model
from mc_latent.model.snapshot import Answerer
from mc_latent.model.vote import VOTE
from mc_latent.scorers.contract import infer
from mc_latent.text.coreference import resolve_passage
from mc_latent.text.document import Document

_VOTE_IS = "Overrules the sum where the lexical scorer and a latent one agree."


class _Silent(nn.Module):
    """Stands in for a scorer that is turned off, so that the picture keeps its row."""

    def forward(self, batch: Batch) -> Tensor:
        return torch.zeros_like(batch.option_mask, dtype=torch.float32)


@torch.inference_mode(False)
@torch.no_grad()
def explain(
    reader: Answerer,
    example: Example,
    parsed: Mapping[str, Document],
    edits: Edits,
    made: Decision | None = None,
) -> Findings:
    """A decision that was `made` gives the numbers; only its alignments are laid out anew."""
    run = _Run(reader, example, parsed, edits, made)
    (answer,) = run.decision.answers([example], reader.model.temperature)
    by_option = zip(*map(run.parts, run.decision.parts), strict=True)
    return Findings(
        example,
        [name for name in CLASSES if name in classify(run.question)],
        run.sentences,
        _pronouns(run.question.passage.document),
        [run.option(answer, index, list(parts)) for index, parts in enumerate(by_option)],
        answer.chosen,
        off=tuple(sorted(edits.off)),
        answerable=answer.answerable,
        read=tuple(map(run.number, answer.read)),
        guide=run.guide(),
    )


class _Run:
    """One question through the model. `places` says where the user's options are in its batch."""

    def __init__(
        self,
        reader: Answerer,
        example: Example,
        parsed: Mapping[str, Document],
        edits: Edits,
        made: Decision | None,
    ) -> None:
        self.example, self.edits, model = example, edits, _without(reader.model, edits.off)
        self.modules: dict[str, Any] = dict(reader.model.scorers.items())
        self.modules |= {each.name: each for each in (model.stage, model.corrections) if each}
        ordered, self.places = canonical(example)
        ordered, self.question, self.sentences = _annotated(reader, ordered, parsed, edits)
        kept = [sentence for sentence in self.sentences if sentence.status != "removed"]
        shortlist = [index for index in self.question.shortlist if not kept[index].status]
        self.numbers = [kept[index].number for index in shortlist]
        free = collate([_encoded(reader.extractor, ordered, self.question, shortlist)])
        self.free = free.to(model.temperature.device, model.temperature.dtype)
        scorers = dict(model.scorers.items())
        batch, self.is_last = constrained(self.free, scorers, edits, self.places, self.numbers)
        with torch.enable_grad():
            self.first = model.first_decision(tracked(batch))

        decision = made or model.revise(self.first)
        self.scale = 1.0 if decision.scale is None else decision.scale.item()
        self.anchors = self.places
        if decision.anchors is not None:
            self.anchors = decision.anchors[0, self.places].tolist()
        for name, part in self.first.parts.items() if made else ():
            # Only a model too large to keep a copy of can have changed.
            then, now = decision.parts[name][0, self.places], self.scale * part[0, self.anchors]
            if not then.allclose(now, rtol=1e-2, atol=1e-2):
                raise InputError("the model has changed since it gave this answer; ask it again")
        off = {name: torch.zeros_like(decision.scores) for name in edits.off}
        self.decision = replace(decision, parts=decision.parts | off)

    def number(self, evidence: Evidence) -> int:
        start = evidence.start + self.example.source_start(evidence.source)
        return bisect_right(self.sentences, start, key=lambda sentence: sentence.start)

    def option(self, answer: Answer, index: int, parts: list[Part]) -> Option:
        decision, place, anchor = self.decision, self.places[index], self.anchors[index]
        found: dict[str, Any] = {}
        before = self.first.support[0, place]
        if decision.verdicts is not None and decision.hypotheses:
            chances = decision.verdicts[0, place]
            if (statement := decision.hypotheses[0].get(place)) and chances.isfinite().all():
                verdict = dict(zip(LABELS, chances.tolist(), strict=True))
                found = {"statement": statement, "verdict": verdict}
        elif not decision.support[0, place, : len(before)].allclose(before, atol=1e-3):
            # A language model with heads that point at evidence has put its own support there.
            looked = (each for each in decision.read(place)[0] if each.score > 0)
            found = {"attention": {self.number(each): each.score for each in looked}}
        return Option(
            self.example.options[index],
            answer.scores[index],
            answer.probabilities[index],
            list(map(self.number, decision.evidence(place)[0])),
            parts,
            anchor=None if anchor == place else self.places.index(anchor),
            **found,
        )

    def parts(self, name: str) -> list[Part]:
        """Each option's."""
        module, added = self.modules.get(name), self.decision.parts[name][0].tolist()
        weight = 0 if name in self.edits.off else self.scale
        features: list[list[Contribution]] = [[] for _ in self.places]
        if weight and module and name in self.first.parts:
            with torch.enable_grad():
                scores = weight * self.first.parts[name]
                rows = contributions(module, scores, self.first.batch.features)
            features = [rows[anchor] for anchor in self.anchors]
        elif isinstance(module, EntailmentScorer) and name not in self.edits.off:
            judges = [each for each in (self.decision.judges or {}).items() if each[1].any()]
            features = [
                [Contribution("", judge, "judges", each[0, at].item()) for judge, each in judges]
                for at in self.places
            ]
        symbol = getattr(module, "symbol", "")
        description = _VOTE_IS if name == VOTE else getattr(module, "description", "")
        columns = zip(self.places, features, self._supports(name, weight), strict=True)
        return [
            Part(name, symbol, added[at], own, support, description) for at, own, support in columns
        ]

    def guide(self) -> dict[int, float]:
        for module in self.modules.values():
            if hasattr(module, "guidance") and (guidance := module.guidance(self.free)):
                return dict(zip(self.numbers, guidance.relevance[0].exp().tolist(), strict=True))
        return {}

    def _supports(self, name: str, weight: float) -> Sequence[WordAlignment | None]:
        """An alignment with no weight is still a reason, if it chose what the second stage read."""
        alignment, seen = self.first.alignments.get(name), self.decision.seen
        if not alignment or not (weight or (seen is not None and seen.sum() < len(self.numbers))):
            return [None] * len(self.places)
        scorer, unpinned = self.modules[name], alignment
        if alignment.trees is not self.free.trees[alignment.structure.name]:
            unpinned = infer(scorer, self.free).alignment or alignment
        by_place, unlike = supports(alignment, unpinned, self.question, self.numbers, weight), set()
        if hasattr(scorer, "match_strength"):
            unlike = unmatched(alignment, scorer.match_strength(self.free), self.question)
        marked = []
        for index, (place, anchor) in enumerate(zip(self.places, self.anchors, strict=True)):
            found, key = (
                by_place[anchor],
                (name, index if anchor == place else self.places.index(anchor)),
            )
            words = [
                changed(word, pinned=(*key, n) in self.edits.pins, unmatched=(anchor, n) in unlike)
                for n, word in enumerate(found.words)
            ]
            rank, is_last = self.edits.ranks.get(key, 1), self.is_last.get(key, found.is_last)
            marked.append(WordAlignment(words, found.arcs, rank, is_last))
        return marked


def _without(model: Model, off: frozenset[str]) -> Model:
    """A model that shares the weights, so that the reader's own is never changed.

    VOTE and the wording rules go by the scorers that are left. With a second stage, a scorer that
    is off only leaves the sum: it still chooses what that stage reads.
    """
    if not off or model.stage:
        return model
    edited = Model(
        {name: _Silent() if name in off else each for name, each in model.scorers.items()},
        model.vote and VOTE not in off,
        voters={name: each for name, each in model.voters.items() if name not in off},
    )
    edited.temperature, edited.corrections = model.temperature, model.corrections
    return edited


def _annotated(
    reader: Answerer, example: Example, parsed: Mapping[str, Document], edits: Edits
) -> tuple[Example, Question, list[Sentence]]:
    """What the model reads after removals, and all the sentences of the original."""
    (question,) = reader.extractor.annotate([example], parsed)
    whole = question.passage.document
    if edits.removed:
        # The rules resolve pronouns anew; references from elsewhere are kept.
        bare = changed(whole, references=None)
        is_ours = not example.sources and resolve_passage(reader.extractor.annotator, bare) == whole
        cut = without_sentences(bare if is_ours else whole, edits.removed)
        example = replace(example, passage=cut.text)
        (question,) = reader.extractor.annotate([example], {**parsed, cut.text: cut})
    status = dict.fromkeys(edits.forbidden, "forbidden") | dict.fromkeys(edits.removed, "removed")
    sentences = [
        Sentence(
            number,
            each.start,
            each.end,
            status.get(number, ""),
            source_name(example.source_at(each.start).name),
        )
        for number, each in enumerate(whole.sentences, 1)
    ]
    return example, question, sentences


def _encoded(
    extractor: Extractor, example: Example, question: Question, shortlist: list[int]
) -> Encoded:
    """The arrays, with hidden variables that choose only among `shortlist`.

    Off the shortlist, a word found nowhere else loses its variable. A mask would instead make
    every score -inf.
    """
    if not shortlist:
        raise InputError("at least one sentence must remain that can be support")
    if len(shortlist) == len(question.shortlist):
        return extractor.encode_question(example, question)
    options = [option.document for option in question.options]
    narrowed = Question(question.passage, question.document, options)
    narrowed.shortlist = np.array(shortlist)
    encoded = extractor.encode_question(example, narrowed)
    with extracting(question):
        unchanged = {
            entry.name: entry.extract(question)
            for entry in extractor.inputs
            if isinstance(entry, Table) and entry.scope == "option"
        }
    return replace(encoded, features={**encoded.features, **unchanged})


def _pronouns(document: Document) -> list[Pronoun]:
    tokens = document.tokens
    return [
        Pronoun(
            tokens[each.pronoun].start,
            tokens[each.pronoun].end,
            ", ".join(tokens[index].text for index in each.referents),
        )
        for each in sorted(document.references or (), key=lambda each: each.pronoun)
        if each.referents
    ]
