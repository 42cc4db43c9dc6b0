"""Where one option gains or loses against another, by scorer and by feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase as LETTERS

from mc_latent.explain.explanation import Explanation
from mc_latent.explain.facts import Part

LISTED_FEATURES = 6


@dataclass(frozen=True)
class Difference:
    """A scorer's or a feature's share in the scores of an option and of its rival."""

    name: str
    own: float
    rival: float
    symbol: str = ""
    note: str = ""
    features: tuple["Difference", ...] = ()

    @property
    def lead(self) -> float:
        return self.own - self.rival


def rival_of(explanation: Explanation, option: int) -> int:
    """The winner; for the winner itself, the runner-up."""
    return explanation.runner_up if option == explanation.index else explanation.index


def compare(explanation: Explanation, option: int) -> list[Difference]:
    """A row per scorer. Their leads add up to the option's lead over its rival."""
    own, rival = (explanation.options[n].parts for n in (option, rival_of(explanation, option)))
    return [
        Difference(
            part.scorer.replace("_", " "),
            part.score,
            other.score,
            part.symbol,
            "" if part.features else _effect(explanation, step),
            _features(part, other),
        )
        for step, (part, other) in enumerate(zip(own, rival, strict=True))
    ]


def decisive(rows: Sequence[Difference], total: float) -> Difference:
    """The row that does most for the side that leads by `total`."""
    return max(rows, key=lambda row: row.lead * total)


def _features(part: Part, other: Part) -> tuple[Difference, ...]:
    own, rival = ({(c.table, c.feature): c.score for c in each.features} for each in (part, other))
    rows = [Difference(key[1], own.get(key, 0), rival.get(key, 0)) for key in own | rival]
    rows.sort(key=lambda row: -abs(row.lead))
    rest = rows[LISTED_FEATURES:]
    if len(rest) > 1:
        totals = sum(row.own for row in rest), sum(row.rival for row in rest)
        rows[LISTED_FEATURES:] = [Difference(f"{len(rest)} other features", *totals)]
    return tuple(rows)


def _effect(explanation: Explanation, step: int) -> str:
    """What a scorer with no features, such as VOTE, did to the answer of those before it."""

    def leader(steps: int) -> str:
        totals = [sum(part.score for part in each.parts[:steps]) for each in explanation.options]
        return LETTERS[max(range(len(totals)), key=lambda n: (totals[n], n == explanation.index))]

    if not any(option.parts[step].score for option in explanation.options):
        return "added nothing"
    before, after = leader(step), leader(step + 1)
    if step == 0:
        return f"put {after} ahead"
    return f"kept {after} ahead" if before == after else f"moved the lead from {before} to {after}"
