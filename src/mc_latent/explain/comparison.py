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
    own, rival = (why.options[n].parts for n in (option, rival_of(why, option)))
    return [
        Difference(
            part.scorer.replace("_", " "),
            part.score,
            other.score,
            part.symbol,
            "" if part.features else _effect(why, step),
            _features(part, other),
        )
        for step, (part, other) in enumerate(zip(own, rival, strict=True))
    ]


def decisive(rows: Sequence[Difference], total: float) -> Difference:
    """The row that does most for the side that leads by `total`."""
    return max(rows, key=lambda row: row.lead * total)


def _features(part: Part, other: Part) -> tuple[Difference, ...]:
    """The largest, then one row that holds the rest."""
    own, rival = _shares(part, other)
    rows = [
        Difference(key[1], own.get(key, 0), rival.get(key, 0), note=key[2]) for key in own | rival
    ]
    rows.sort(key=lambda row: -abs(row.lead))
    rest = rows[LISTED_FEATURES:]
    if len(rest) > 1:
        totals = sum(row.own for row in rest), sum(row.rival for row in rest)
        kind = (
            "features" if rest[0].name in {c.feature for c in part.features} else "words and arcs"
        )
        name = f"{len(rest)} other {kind}"
        rows[LISTED_FEATURES:] = [Difference(name, *totals, features=tuple(rest))]
    return tuple(rows)


def _shares(*parts: Part) -> list[dict[tuple[str, str, str], float]]:
    """Each part's score by (table, name, description).

    Features split it exactly only where it is linear in them. Otherwise words and arcs do.
    """
    if all(map(_is_linear, parts)) or not any(
        each.share is not None for part in parts if part.support for each in part.support.words
    ):
        return [
            {(c.table, c.feature, c.description): c.score for c in part.features} for part in parts
        ]
    found: list[dict[tuple[str, str, str], float]] = []
    for part in parts:
        found.append(defaultdict(float))
        words, arcs = (part.support.words, part.support.arcs) if part.support else ([], [])
        named = [(f"“{word.text}”", word.share) for word in words]
        named += [(f"“{words[a.head].text}” → “{words[a.dependent].text}”", a.share) for a in arcs]
        for name, share in named:
            if share is not None:
                found[-1]["", name, ""] += share
    return found


def _is_linear(part: Part) -> bool:
    return bool(part.features) and part.features[-1].feature != REMAINDER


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
