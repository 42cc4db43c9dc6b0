"""An explanation as plain text."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from string import ascii_uppercase as LETTERS

from mc_latent.explain.comparison import LISTED_FEATURES, compare, rival_of, what_decided
from mc_latent.explain.facts import Word
from mc_latent.explain.findings import Findings
from mc_latent.explain.formatting import Numbers, clip, percent, sentence_list

_BAR = 10
_SENTENCE_CHARACTERS = 600
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def as_text(why: Findings, width: int = 100) -> str:
    return wrapped(_lines(why, Numbers.to_fit(why.scores)), width)


def wrapped(given: Iterable[tuple[str, str]], width: int) -> str:
    """Control characters are replaced, so that a passage cannot steer the terminal."""
    lines = []
    for lead, text in given:
        room = max(width - len(lead), 20)
        first, *rest = textwrap.wrap(text, room, break_on_hyphens=False) or [""]
        lines += [lead + first, *(" " * len(lead) + line for line in rest)]
    return "\n".join(_CONTROL.sub("\ufffd", line).rstrip() for line in lines)


def _lines(why: Findings, numbers: Numbers) -> Iterator[tuple[str, str]]:
    """Each line's fixed start, and the text that wraps after it."""
    example = why.example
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
            + "".join(
                f"  ({name} {percent(p)})"
                for name, p in option.verdict.items()
                if p == max(option.verdict.values()) and option.anchor is None
            )
            + ("  (tie)" if index in why.tied else "")
            + ("  (right)" if index in example.right_options else ""),
        )
    yield "", ""
    if why.answerable is not None:
        yield "Answerable from the passage: ", percent(why.answerable)
    yield from _evidence(why)
    yield "", ""
    yield from _comparison(why, numbers)


def _comparison(why: Findings, numbers: Numbers) -> Iterator[tuple[str, str]]:
    rows, supports = compare(why, why.index), why.supports()
    pair = f"{LETTERS[why.index]} against {LETTERS[rival_of(why, why.index)]}"
    yield f"{pair}. What decided: ", "".join(what_decided(rows.values()))
    names = max((len(row.name) for row in rows.values()), default=0)
    digits = max((len(numbers.signed(row.lead)) for row in rows.values()), default=0)
    for name, row in rows.items():
        detail = row.note
        if name in supports and name not in why.off:
            detail = " ".join(map(_placed, supports[name].aligned)) or "no word has support"
        elif row.features and row.lead:
            feature = max(row.features[:LISTED_FEATURES], key=lambda each: each.lead * row.lead)
            detail = f"{numbers.signed(feature.lead)} from {feature.name}"
        yield f"  {row.name:<{names}}  {numbers.signed(row.lead):>{digits}}  ", detail
    if supports.keys() & set(why.weighed):
        yield "", "Each word's support is shown as word→sentence."


def _evidence(why: Findings) -> Iterator[tuple[str, str]]:
    evidence, attention = why.options[why.index].evidence, why.options[why.index].attention
    yield "", f"{'Evidence' if evidence else 'No evidence'} for {LETTERS[why.index]}"
    for number in sorted(evidence):
        text = "".join(
            f"{piece.text} [{piece.referent}]" if piece.referent else piece.text
            for piece in why.passage.pieces(number)
        )
        source = why.sentences[number - 1].source
        yield f"{number:>4}  ", clip(f"[{source}] {text}" if source else text, _SENTENCE_CHARACTERS)
    if why.gold:
        yield "Gold evidence: ", sentence_list(why.gold)
    if why.read:
        read = sentence_list(why.read) if why.read_in_part else "the whole passage"
        chosen = ", which the alignment helped to choose" * (
            why.read_in_part and bool(why.supports())
        )
        yield f"The {why.read_by} read ", read + chosen
    for lead, shares in ("It looked most at ", attention), ("The guide pointed to ", why.guide):
        if most := sorted(shares, key=shares.__getitem__, reverse=True)[:3]:
            yield lead, ", ".join(f"{number} ({percent(shares[number])})" for number in most)


def _placed(word: Word) -> str:
    frame, unmatched = f"({word.frame})" * bool(word.frame), "(no match)" * word.unmatched
    return f"{word.text}{frame}→{word.sentence}{unmatched}"
