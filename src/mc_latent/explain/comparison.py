"""Where one option gains or loses against another, by scorer and by feature."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase as LETTERS

from mc_latent.explain.facts import REMAINDER, Part
from mc_latent.explain.findings import Findings

LISTED_FEATURES = 6


@dataclass(frozen=True)
class Difference:
    """A scorer's or a feature's share in the scores of an option and of its rival."""

    name: str
    own: float
    rival: float
    symbol: str = ""
    note: str = ""
    """What a feature measures, or what a scorer without features did."""
    features: tuple["Difference", ...] = ()

    @property
    def lead(self) -> float:
        return self.own - self.rival


def rival_of(why: Findings, option: int) -> int:
    """The winner; for the winner itself, the runner-up."""
    return why.runner_up if option == why.index else why.index


def compare(why: Findings, option: int) -> list[Difference]:
    """A row per scorer. Their leads add up to the option's lead over its rival."""
    pair = option, rival_of(why, option)
    own, rival = (why.options[n].parts for n in pair)
    return [
        Difference(
            part.scorer.replace("_", " "),
            part.score,
            other.score,
            part.symbol,
            "" if part.features else _effect(why, step),
            _breakdown(part, other, [LETTERS[n] for n in pair]),
        )
        for step, (part, other) in enumerate(zip(own, rival, strict=True))
    ]


def decisive(rows: Sequence[Difference], total: float) -> Difference:
    """The row that does most for the side that leads by `total`."""
    return max(rows, key=lambda row: row.lead * total)


def _breakdown(part: Part, other: Part, letters: Sequence[str]) -> tuple[Difference, ...]:
    """Features split a score exactly only if it is linear in them; else words and arcs do."""
    own, rival = _shares(part), _shares(other)
    if (_is_linear(part) and _is_linear(other)) or not (own or rival):
        return _largest(_by_feature(part, other), "features")
    rows = [
        Difference(
            name if name in own and name in rival else f"{name} in {letters[name in rival]}",
            own.get(name, 0),
            rival.get(name, 0),
        )
        for name in own | rival
    ]
    return _largest(rows, "words and arcs")


def _is_linear(part: Part) -> bool:
    return bool(part.features) and part.features[-1].feature != REMAINDER


def _by_feature(*parts: Part) -> list[Difference]:
    own, rival = ({(c.table, c.feature, c.description): c.score for c in p.features} for p in parts)
    return [
        Difference(key[1], own.get(key, 0), rival.get(key, 0), note=key[2]) for key in own | rival
    ]


def _shares(part: Part) -> dict[str, float]:
    """By the text of a word, or of an arc's two words."""
    words, arcs = (part.support.words, part.support.arcs) if part.support else ([], [])
    named = [(f"“{word.text}”", word.share) for word in words]
    named += [(f"“{words[a.head].text}” → “{words[a.dependent].text}”", a.share) for a in arcs]
    found: dict[str, float] = defaultdict(float)
    for name, share in named:
        if share is not None:
            found[name] += share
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


def _effect(why: Findings, step: int) -> str:
    """What a scorer with no features, such as VOTE, did to the answer of those before it."""

    def leader(steps: int) -> str:
        totals = [sum(part.score for part in each.parts[:steps]) for each in why.options]
        return LETTERS[max(range(len(totals)), key=lambda n: (totals[n], n == why.index))]

    if why.options[0].parts[step].scorer in why.off:
        return "turned off"
    if not any(option.parts[step].score for option in why.options):
        return "added nothing"
    before, after = leader(step), leader(step + 1)
    if step == 0:
        return f"put {after} ahead"
    return f"kept {after} ahead" if before == after else f"moved the lead from {before} to {after}"
