"""Run a reader on one question, under any edits, and keep everything that it computed."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from msgspec.structs import replace as changed
from torch import Tensor, nn

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.explain.contributions import contributions, tracked
from mc_latent.explain.edits import Edits, constrained, without_sentences
from mc_latent.explain.facts import Option, Part, Pronoun, Sentence, Support
from mc_latent.explain.findings import Findings
from mc_latent.explain.support import supports
from mc_latent.features.batch import Batch, Encoded, collate
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor, extracting
from mc_latent.features.question import Question
from mc_latent.features.question_classes import CLASSES, classify
from mc_latent.features.table import Table
from mc_latent.model.answerer import Answerer
from mc_latent.model.decision import Decision
from mc_latent.model.model import LANGUAGE_MODEL, Model
from mc_latent.model.vote import VOTE
from mc_latent.scorers.contract import Alignment, infer
from mc_latent.text.coreference import resolve_passage
from mc_latent.text.document import Document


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
    model = _without(reader.model, edits.off)
    ordered, places = canonical(example)
    ordered, question, sentences = _annotated(reader, ordered, parsed, edits)
    kept = [sentence for sentence in sentences if sentence.status != "removed"]
    shortlist = [index for index in question.shortlist if not kept[index].status]
    numbers = [kept[index].number for index in shortlist]
    free = collate([_encoded(reader.extractor, ordered, question, shortlist)])
    free = free.to(model.temperature.device, model.temperature.dtype)
    scorers = dict(model.scorers.items())
    batch, is_last = constrained(free, scorers, edits, places, numbers)

    with torch.enable_grad():
        differentiable = tracked(batch)
        first = model.first_decision(differentiable)
    decision = made or (model.stage.revise(first) if model.stage else first)
    scale = 1.0 if decision.scale is None else decision.scale.item()
    if made and not all(
        made.parts[name][:, : part.shape[1]].allclose(scale * part, rtol=1e-2, atol=1e-2)
        for name, part in first.parts.items()
    ):  # Only a model too large to keep a copy of can have changed.
        raise InputError("the model has changed since it gave this answer; ask it again")
    off = {name: torch.zeros_like(decision.scores) for name in edits.off}
    decision = replace(decision, parts=decision.parts | off)
    with torch.enable_grad():
        features = {
            name: contributions(scorer, scale * first.parts[name], differentiable.features)
            for name, scorer in scorers.items()
            if name not in off
        }

    def unpinned(name: str, alignment: Alignment) -> Alignment:
        if alignment.trees is free.trees[alignment.structure.name]:
            return alignment
        return infer(scorers[name], free).alignment or alignment

    aligned = {
        name: supports(alignment, unpinned(name, alignment), question, numbers, scale or 1)
        for name, alignment in first.alignments.items()
    }
    modules = dict(reader.model.scorers.items()) | {LANGUAGE_MODEL: model.stage}

    def part(name: str, option: int) -> Part:
        place = places[option]
        return Part(
            name,
            getattr(modules.get(name), "symbol", ""),
            decision.parts[name][0, place].item(),
            features[name][place] if name in features else [],
            _marked(aligned[name][place], edits, (name, option), is_last)
            if name in aligned
            else None,
        )

    (answer,) = decision.answers([example], model.temperature)
    number_at = {sentence.start: sentence.number for sentence in sentences}
    options = [
        Option(
            example.options[option],
            answer.scores[option],
            answer.probabilities[option],
            [number_at[each.start] for each in decision.evidence(place)[0]],
            [part(name, option) for name in decision.parts],
        )
        for option, place in enumerate(places)
    ]
    classes = [name for name in CLASSES if name in classify(question)]
    pronouns = _pronouns(question.passage.document)
    return Findings(
        example,
        classes,
        sentences,
        pronouns,
        options,
        answer.chosen,
        off=tuple(sorted(edits.off)),
        answerable=answer.answerable,
        read=tuple(number_at[each.start] for each in answer.read),
    )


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
    edited.temperature = model.temperature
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
        is_ours = resolve_passage(reader.extractor.annotator, bare) == whole
        cut = without_sentences(bare if is_ours else whole, edits.removed)
        example = replace(example, passage=cut.text)
        (question,) = reader.extractor.annotate([example], {**parsed, cut.text: cut})
    status = dict.fromkeys(edits.forbidden, "forbidden") | dict.fromkeys(edits.removed, "removed")
    sentences = [
        Sentence(number, each.start, each.end, status.get(number, ""))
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


def _marked(
    found: Support, edits: Edits, key: tuple[str, int], is_last: Mapping[tuple[str, int], bool]
) -> Support:
    words = [
        changed(word, pinned=True) if (*key, position) in edits.pins else word
        for position, word in enumerate(found.words)
    ]
    return Support(words, found.arcs, edits.ranks.get(key, 1), is_last.get(key, found.is_last))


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
