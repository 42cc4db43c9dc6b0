"""An explanation as plain text."""

import re
import textwrap
from collections.abc import Iterator
from string import ascii_uppercase as LETTERS

from mc_latent.explain.comparison import LISTED_FEATURES, compare, decisive
from mc_latent.explain.facts import Word
from mc_latent.explain.findings import Findings
from mc_latent.explain.marks import clip, pieces, sentence_list
from mc_latent.explain.numbers import Numbers, percent

_BAR = 10
_SENTENCE_CHARACTERS = 600
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def as_text(why: Findings, width: int = 100) -> str:
    """Control characters are replaced, so that a passage cannot steer the terminal."""
    lines = []
    for lead, text in _lines(why, Numbers.to_fit(why.scores)):
        room = max(width - len(lead), 20)
        wrapped = textwrap.wrap(text, room, break_on_hyphens=False) or [""]
        lines += [lead + wrapped[0], *(" " * len(lead) + line for line in wrapped[1:])]
    return "\n".join(_CONTROL.sub("\ufffd", line).rstrip() for line in lines)


def _lines(why: Findings, numbers: Numbers) -> Iterator[tuple[str, str]]:
    """Each line's fixed start, and the text that wraps after it."""
    example, chosen = why.example, LETTERS[why.index]
    yield "", f"[{example.id}] {example.question}" if example.id else example.question
    yield from (("What if: ", edit) for edit in why.edits)
    yield "", ""
    digits = max(len(numbers.plain(score)) for score in why.scores)
    for index, option in enumerate(why.options):
        bar = ("█" * round(_BAR * option.probability)).ljust(_BAR, "·")
        yield (
            f"{'>' if index == why.index else ' '} {LETTERS[index]} {bar} "
            f"{percent(option.probability):>4}  {numbers.plain(option.score):>{digits}}  ",
            option.text
            + ("  (tie)" if index in why.tied else "")
            + ("  (right)" if index in example.right_options else ""),
        )
    yield "", ""
    if why.answerable is not None:
        yield "Answerable from the passage: ", percent(why.answerable)
    yield from _evidence(why)
    yield "", ""
    yield (
        "",
        f"{chosen} against {LETTERS[why.runner_up]}, with each word's support as word→sentence",
    )
    rows = compare(why, why.index)
    names = max(len(row.name) for row in rows)
    digits = max(len(numbers.signed(row.lead)) for row in rows)
    for row, part in zip(rows, why.options[why.index].parts, strict=True):
        detail = row.note
        if part.support:
            detail = " ".join(map(_placed, part.support.aligned)) or "no word has support"
        elif row.features and row.lead:
            feature = decisive(row.features[:LISTED_FEATURES], row.lead)
            detail = f"{numbers.signed(feature.lead)} from {feature.name}"
        yield f"  {row.name:<{names}}  {numbers.signed(row.lead):>{digits}}  ", detail


def _evidence(why: Findings) -> Iterator[tuple[str, str]]:
    evidence = why.options[why.index].evidence
    yield "", f"{'Evidence' if evidence else 'No evidence'} for {LETTERS[why.index]}"
    for number in sorted(evidence):
        text = "".join(
            f"{piece.text} [{piece.referent}]" if piece.referent else piece.text
            for piece in pieces(why, why.sentences[number - 1], ())
        )
        yield f"{number:>4}  ", clip(text, _SENTENCE_CHARACTERS)
    if why.gold:
        yield "Gold evidence: ", sentence_list(why.gold)
    if why.read:
        read = sentence_list(why.read) if why.read_in_part else "the whole passage"
        yield "The language model read ", read


def _placed(word: Word) -> str:
    return f"{word.text}{f'({word.frame})' if word.frame else ''}→{word.sentence}"
