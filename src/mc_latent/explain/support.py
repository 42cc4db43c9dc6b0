"""A latent scorer's alignment, from tensors to words and sentence numbers."""

from math import isfinite

from msgspec.structs import replace

from mc_latent.explain.edits import positions
from mc_latent.explain.facts import Arc, Support, Word
from mc_latent.features.question import Question
from mc_latent.scorers import Alignment
from mc_latent.text.document import Document
from mc_latent.text.frames import find_frames


def supports(
    alignment: Alignment, unpinned: Alignment, question: Question, numbers: list[int], scale: float
) -> list[Support]:
    """For each option of one question: its `alignment`, with the max-marginals before any pin."""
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
            (scale * unpinned.max_marginals[0, option]).tolist(),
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
        found.append(
            _with_shares(Support(words, outline.arcs, is_last=alone), alignment, option, scale)
        )
    return found


def _with_shares(support: Support, alignment: Alignment, option: int, scale: float) -> Support:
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
        words[position] = replace(words[position], share=scale * own)
        if head < 0 or alignment.edge is None:
            continue
        if (n := between.get(frozenset((rows[head], position)))) is None:
            arcs.append(Arc(rows[head], position, "", scale * edge))
        else:
            arcs[n] = replace(arcs[n], share=scale * edge)
    return replace(support, words=words, arcs=arcs)


def _tree(document: Document) -> Support:
    arcs = [
        Arc(token.head, index, token.relation)
        for index, token in enumerate(document.tokens)
        if token.head >= 0 and token.relation != "punct"
    ]
    return Support([Word(token.text) for token in document.tokens], arcs)


def _frames(document: Document) -> Support:
    frames = find_frames(document).frames or ()
    names = {frame.trigger: frame.name for frame in frames}
    return Support(
        [Word(token.text, names.get(index, "")) for index, token in enumerate(document.tokens)],
        [Arc(frame.trigger, word, role) for frame in frames for role, word in frame.arguments],
    )


def _variables(heads: list[int]) -> Support:
    """Hidden sentences that belong to no word are z, z' and so on."""
    return Support(
        [Word("z" + "'" * index) for index in range(len(heads))],
        [Arc(head, index, "pair") for index, head in enumerate(heads) if head >= 0],
    )
