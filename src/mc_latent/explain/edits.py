"""What-if edits, as changes to a passage, its shortlist and the states that variables may take."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from string import ascii_uppercase as LETTERS

import msgspec
import torch
from torch import nn

from mc_latent.errors import InputError
from mc_latent.features.batch import Batch
from mc_latent.features.structures import Structure
from mc_latent.scorers.contract import infer
from mc_latent.text.document import Document, Frame, Reference, Sentence, Token


@dataclass(frozen=True)
class Edits:
    """Options are the user's indices, and sentences are numbered as in the whole passage."""

    pins: Mapping[tuple[str, int, int], int] = field(default_factory=dict)
    """(scorer, option, the word's position) -> sentence"""
    ranks: Mapping[tuple[str, int], int] = field(default_factory=dict)
    """(scorer, option) -> which of the best alignments to take"""
    forbidden: frozenset[int] = frozenset()
    removed: frozenset[int] = frozenset()
    off: frozenset[str] = frozenset()


def without_sentences(document: Document, numbers: Set[int]) -> Document:
    """The document with those sentences blanked out, so that all other offsets still hold."""
    text, moved, sentences = list(document.text), dict[int, int](), []
    for number, sentence in enumerate(document.sentences, 1):
        if number in numbers:
            text[sentence.start : sentence.end] = " " * (sentence.end - sentence.start)
        else:
            first = len(moved)
            moved.update({old: new for new, old in enumerate(_indices(sentence), first)})
            sentences.append(msgspec.structs.replace(sentence, first=first, stop=len(moved)))

    def rehung(token: Token) -> Token:
        return msgspec.structs.replace(token, head=moved.get(token.head, -1))

    references = document.references and tuple(
        Reference(moved[each.pronoun], tuple(moved[n] for n in each.referents if n in moved))
        for each in document.references
        if each.pronoun in moved
    )
    frames = document.frames and tuple(
        Frame(
            each.name,
            moved[each.trigger],
            tuple((role, moved[n]) for role, n in each.arguments if n in moved),
        )
        for each in document.frames
        if each.trigger in moved
    )
    tokens = tuple(rehung(document.tokens[old]) for old in moved)
    return Document("".join(text), tokens, tuple(sentences), references, frames)


def _indices(sentence: Sentence) -> range:
    return range(sentence.first, sentence.stop)


def positions(structure: Structure, words: list[int]) -> list[int]:
    """Where each row of an alignment stands among the words shown; -1 for padding."""
    return words if structure.span else list(range(len(words)))


def constrained(
    batch: Batch,
    scorers: Mapping[str, nn.Module],
    edits: Edits,
    places: list[int],
    numbers: list[int],
) -> tuple[Batch, dict[tuple[str, int], bool]]:
    """One question's batch, where only states that honour the pins and ranks are allowed, and for
    each of the ranks whether it is the last.

    `places` gives each option's row in the batch, and `numbers` each shortlisted sentence's number.
    """
    options, is_last = batch.option_mask.shape[1], {}
    for name, option in dict.fromkeys([*(pin[:2] for pin in edits.pins), *edits.ranks]):
        scorer, place = scorers[name], places[option]
        if not (alignment := infer(scorer, batch).alignment):  # It has been turned off.
            continue
        structure = alignment.structure
        trees = batch.trees[structure.name]
        allowed = trees.allowed.expand(-1, options, -1, -1).clone()
        edited = replace(trees, allowed=allowed)
        batch = replace(batch, trees={**batch.trees, structure.name: edited})
        states = allowed[0, place]
        slots = trees.sentences.expand(-1, options, -1, -1)[0, place]
        rows = positions(structure, trees.words.expand(-1, options, -1)[0, place].tolist())
        where = f"{name}, option {LETTERS[option]}"
        for (*owner, position), sentence in edits.pins.items():
            if owner != [name, option]:
                continue
            if position in rows and sentence in numbers:
                row = rows.index(position)
                # h_f has one variable for all its words.
                variable = states[min(row, len(states) - 1)]
                variable &= slots[row] == numbers.index(sentence)
                if variable.any():
                    continue
            raise InputError(f"{where}: the pin to sentence {sentence} could not hold; unpin first")
        if rank := edits.ranks.get((name, option)):
            scores, ranked = infer(scorer, batch).alignment.distribution.topk(rank + 1)  # type: ignore[union-attr]
            found = int(scores[:, 0, place].isfinite().sum())
            if found < rank:
                raise InputError(f"{where}: no alignment {rank}; the last is {found}")
            is_last[name, option] = found == rank
            states &= ranked[rank - 1, 0, place, :, None] == torch.arange(states.shape[1]).to(
                ranked
            )
    return batch, is_last
