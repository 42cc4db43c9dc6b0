"""What lies behind a scorer's part, from tensors to facts: its features and its alignment."""

from collections.abc import Mapping
from dataclasses import replace
from math import isfinite

import torch
from msgspec.structs import replace as changed
from torch import Tensor, nn

from mc_latent.explain.edits import positions
from mc_latent.explain.facts import REMAINDER, Arc, Contribution, Word, WordAlignment
from mc_latent.features.batch import Batch
from mc_latent.features.question import Question
from mc_latent.features.question_classes import CLASS_TABLE
from mc_latent.features.table import AXES, Table
from mc_latent.scorers import Alignment, inputs_of
from mc_latent.text.document import Document
from mc_latent.text.frames import find_frames

_REMAINDER_IS = "What value × gradient misses: a guide, and all that is not linear in the features."
_ROUNDING = 1e-5
_LEAST_MATCH = 0.5
"""Between words of a kind, "bike" and "horse" at 0.3, and synonyms, which start at 0.6."""


def tracked(batch: Batch) -> Batch:
    """One question's batch, with each option's own differentiable copy of every table."""
    options = batch.option_mask.shape[1]
    features = {
        name: values.expand(-1, options, *values.shape[2:]).contiguous().detach().requires_grad_()
        for name, values in batch.features.items()
    }
    return replace(batch, features=features)


def contributions(
    scorer: nn.Module, scores: Tensor, features: Mapping[str, Tensor]
) -> list[list[Contribution]]:
    """For each option, rows that add up to `scores` [1, O], computed from a `tracked` batch.

    A feature's share is its value times the gradient, which is exact for linear potentials.
    """
    # A question's class picks the weights. Counting it as a feature would count them twice.
    tables = {
        entry.name: entry
        for entry in inputs_of(scorer)
        if isinstance(entry, Table) and entry.scope in AXES and entry.name != CLASS_TABLE.name
    }
    rows: list[list[Contribution]] = [[] for _ in range(scores.shape[1])]
    if not tables or not scores.requires_grad:
        return rows
    inputs = [features[name] for name in tables]
    gradients = torch.autograd.grad(scores.sum(), inputs, retain_graph=True, allow_unused=True)
    for table, values, gradient in zip(tables.values(), inputs, gradients, strict=True):
        if gradient is not None:
            products = (gradient * values.detach()).reshape(len(rows), -1, values.shape[-1])
            for row, shares in zip(rows, products.sum(1).tolist(), strict=True):
                row += [
                    Contribution(
                        table.name, feature.name, feature.group, share, feature.description
                    )
                    for feature, share in zip(table.features, shares, strict=True)
                ]
    for row, score in zip(rows, scores[0].tolist(), strict=True):
        left = score - sum(entry.score for entry in row)
        if row and abs(left) > _ROUNDING * sum(abs(entry.score) for entry in row):
            row.append(Contribution("", REMAINDER, "", left, _REMAINDER_IS))
    return rows


def supports(
    alignment: Alignment, unpinned: Alignment, question: Question, numbers: list[int], scale: float
) -> list[WordAlignment]:
    """For each option of one question: its `alignment`, with the max-marginals before any pin.

    `scale` is the scorer's weight in the final score. With none, words have no shares, and the
    max-marginals stay in the scorer's own units.
    """
    structure, tokens = alignment.structure, question.passage.tokens
    if structure.span:
        documents = [text.document for text in question.texts(structure.span)]
        outlines = list(map(_frames if structure.arcs == "frames" else _tree, documents))
    else:
        outlines = [_variables(alignment.trees.heads[0, 0].tolist())]
    found = []
    for option in range(len(question.options)):
        outline = outlines[min(option, len(outlines) - 1)]
        words = outline.words.copy()
        for position, slot, token, scores in zip(
            positions(structure, alignment.words[0, option].tolist()),
            alignment.sentences[0, option].tolist(),
            alignment.occurrences[0, option].tolist(),
            ((scale or 1) * unpinned.max_marginals[0, option]).tolist(),
            strict=True,
        ):
            if position >= 0 and slot >= 0:
                words[position] = Word(
                    words[position].text,
                    words[position].frame,
                    numbers[slot],
                    (tokens[token].start, tokens[token].end) if token >= 0 else None,
                    {n: score for n, score in zip(numbers, scores, strict=True) if isfinite(score)},
                )
        # With one state for each variable, there is no other alignment.
        alone = bool((alignment.node[0, option].isfinite().sum(-1) < 2).all())
        support = WordAlignment(words, outline.arcs, is_last=alone)
        found.append(_with_shares(support, alignment, option, scale) if scale else support)
    return found


def unmatched(alignment: Alignment, strength: Tensor, question: Question) -> set[tuple[int, int]]:
    """(option, position) of each word that is unlike its token, by `strength` [1, O, W, K].

    A name or a number is like itself alone, however near an encoder puts 398 to 412.
    """
    found = set()
    texts = question.texts(alignment.structure.span) if alignment.structure.span else []
    columns = alignment.words, alignment.occurrences, alignment.at_best(strength)
    for option, rows in enumerate(zip(*(each[0].tolist() for each in columns), strict=True)):
        for word, token, likeness in zip(*rows, strict=True):
            if texts and min(word, token) >= 0:
                text = texts[min(option, len(texts) - 1)]
                is_near = likeness >= _LEAST_MATCH and text.tokens[word].pos not in ("PROPN", "NUM")
                if not is_near and text.terms[word] != question.passage.terms[token]:
                    found.add((option, word))
    return found


def _with_shares(
    support: WordAlignment, alignment: Alignment, option: int, scale: float
) -> WordAlignment:
    """Each word's and each edge's part of the score. An edge that skips a word gets a new arc."""
    rows = positions(alignment.structure, alignment.words[0, option].tolist())
    heads = alignment.trees.heads[0].expand(len(alignment.words[0]), -1)[option].tolist()
    if len(heads) < len(rows) or alignment.structure.arcs == "frames":
        return support  # One variable places all the words.
    words, arcs = support.words.copy(), support.arcs.copy()
    between = {frozenset((arc.head, arc.dependent)): n for n, arc in enumerate(arcs)}
    shares = alignment.word_scores[0, option].tolist(), alignment.arc_scores[0, option].tolist()
    for position, head, own, edge in zip(rows, heads, *shares, strict=True):
        if position < 0 or words[position].sentence is None:
            continue
        words[position] = changed(words[position], share=scale * own)
        if head < 0 or alignment.edge is None:
            continue
        if (n := between.get(frozenset((rows[head], position)))) is None:
            arcs.append(Arc(rows[head], position, "", scale * edge))
        else:
            arcs[n] = changed(arcs[n], share=scale * edge)
    return changed(support, words=words, arcs=arcs)


def _tree(document: Document) -> WordAlignment:
    arcs = [
        Arc(token.head, index, token.relation)
        for index, token in enumerate(document.tokens)
        if token.head >= 0 and token.relation != "punct"
    ]
    return WordAlignment([Word(token.text) for token in document.tokens], arcs)


def _frames(document: Document) -> WordAlignment:
    frames = find_frames(document).frames or ()
    names = {frame.trigger: frame.name for frame in frames}
    return WordAlignment(
        [Word(token.text, names.get(index, "")) for index, token in enumerate(document.tokens)],
        [Arc(frame.trigger, word, role) for frame in frames for role, word in frame.arguments],
    )


def _variables(heads: list[int]) -> WordAlignment:
    """Hidden sentences that belong to no word are z, z' and so on."""
    return WordAlignment(
        [Word("z" + "'" * index) for index in range(len(heads))],
        [Arc(head, index, "pair") for index, head in enumerate(heads) if head >= 0],
    )
