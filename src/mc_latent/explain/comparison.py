"""Where one option gains or loses against another, by part and by feature or word."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from string import ascii_uppercase as LETTERS

from mc_latent.explain.facts import REMAINDER, Part, Word
from mc_latent.explain.findings import Findings

LISTED_FEATURES = 6


@dataclass(frozen=True)
class Difference:
    """A part's, a feature's or a word's share in the scores of an option and of its rival."""

    name: str
    own: float
    rival: float
    symbol: str = ""
    note: str = ""
    """What a part does, or what a feature measures."""
    features: tuple["Difference", ...] = ()

    @property
    def lead(self) -> float:
        return self.own - self.rival


def rival_of(why: Findings, option: int) -> int:
    """The winner. For the winner itself, the right option if it is wrong, or else the runner-up."""
    if option != why.index:
        return why.index
    return min(why.example.right_options) if why.is_wrong else why.runner_up


def compare(why: Findings, option: int) -> dict[str, Difference]:
    """A row for each part that counts or was turned off. They add up to the lead on the rival."""
    pair = option, rival_of(why, option)
    return {
        part.scorer: Difference(
            part.scorer.replace("_", " "),
            part.score,
            other.score,
            part.symbol,
            "turned off" if part.scorer in why.off else part.description,
            _breakdown(why, part, other, [LETTERS[why.aligned_option(n)] for n in pair]),
        )
        for part, other in zip(*(why.options[n].parts for n in pair), strict=True)
        if part.scorer in (*why.weighed, *why.off)
    }


def what_decided(rows: Collection[Difference]) -> tuple[str, str]:
    """The part that does most for the side that leads, and how the others stand to it.

    >>> what_decided([Difference("neural", 1, 2), Difference("entailment", 3, 0)])
    ('entailment', ', against neural')
    """
    total = sum(row.lead for row in rows)
    if not total:
        return "nothing", ", as they tie"
    first, *rest = sorted(rows, key=lambda row: -row.lead * total)
    others = ""
    for words, side in ("helped by", 1), ("against", -1):
        if names := [row.name for row in rest if side * row.lead / total > 1e-4]:
            others += f", {words} " + (f"{len(names)} others" if names[2:] else " and ".join(names))
    return first.name, others or " alone"


def _breakdown(
    why: Findings, part: Part, other: Part, letters: Sequence[str]
) -> tuple[Difference, ...]:
    """Features split a score exactly only if it is linear in them; else words and arcs do."""
    own, rival = _shares(part), _shares(other)
    if (_is_linear(part) and _is_linear(other)) or not (own or rival):
        return _largest(_by_feature(part, other), "features")
    rows = []
    for words in own | rival:
        shares = [sum(share for share, _ in each.get(words, [])) for each in (own, rival)]
        name = "–".join(f"“{word}”" for word in words)
        if words in own and words in rival:
            side = letters[shares[1] > shares[0]]
            fits = f"{'are linked' if words[1:] else 'fits'} better in {side}"
            said = f"{name} {fits}" if shares[0] != shares[1] else f"{name} is alike in both"
        else:
            word = (own | rival)[words][0][1]
            said = f"{name} in {letters[words in rival]} {_fared(why, word, sum(shares))}"
        rows.append(Difference(said, shares[0], shares[1]))
    return _largest(rows, "words and arcs")


def _fared(why: Findings, word: Word | None, share: float) -> str:
    """What the sign of a word's share means, or with no word that of an arc's."""
    if word is None:
        return f"are {'well' if share > 0 else 'poorly'} linked"
    if word.unmatched:
        return "has no match, but a likely place" if share > 0 else "found no support"
    place = f"sentence {word.sentence}"
    place = f"“{why.example.passage[slice(*word.match)]}”" if word.match else place
    return f"found {'support' if share > 0 else 'poor support'} in {place}"


def _is_linear(part: Part) -> bool:
    return bool(part.features) and part.features[-1].feature != REMAINDER


def _by_feature(*parts: Part) -> list[Difference]:
    own, rival = ({(c.table, c.feature, c.description): c.score for c in p.features} for p in parts)
    return [
        Difference(key[1], own.get(key, 0), rival.get(key, 0), note=key[2]) for key in own | rival
    ]


def _shares(part: Part) -> dict[tuple[str, ...], list[tuple[float, Word | None]]]:
    """By the text of a word, or of an arc's two words."""
    words, arcs = (part.support.words, part.support.arcs) if part.support else ([], [])
    found = defaultdict[tuple[str, ...], list[tuple[float, Word | None]]](list)
    for word in words:
        if word.share is not None:
            found[word.text,].append((word.share, word))
    for arc in arcs:
        if arc.share is not None:
            found[words[arc.head].text, words[arc.dependent].text].append((arc.share, None))
    return found


def _largest(rows: list[Difference], kind: str) -> tuple[Difference, ...]:
    """The largest leads, then one row that holds the rest."""
    rows = sorted(rows, key=lambda row: -abs(row.lead))
    rest = rows[LISTED_FEATURES:]
    if len(rest) > 1:
        totals = sum(row.own for row in rest), sum(row.rival for row in rest)
        rows[LISTED_FEATURES:] = [
            Difference(f"{len(rest)} other {kind}", *totals, features=tuple(rest))
        ]
    return tuple(rows)
