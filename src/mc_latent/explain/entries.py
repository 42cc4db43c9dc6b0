"""What the report lists and counts: each question's answers, without their alignments."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from string import ascii_uppercase as LETTERS
from typing import Any

from mc_latent.data import Example
from mc_latent.explain.findings import Findings
from mc_latent.features.question_classes import CLASSES

Grade = Callable[[Example, Sequence[float]], float]


@dataclass(frozen=True)
class GradedAnswer:
    """One model's answer to one question."""

    index: int
    probability: float
    margin: float
    credit: float | None
    answerable: float | None
    evidence: list[str]
    against_gold: str
    """"first" if the best sentence is gold, else "later" or "none"; empty without gold evidence."""

    @property
    def points(self) -> int:
        """The margin as it is shown and filtered."""
        return round(100 * self.margin)

    @property
    def result(self) -> str:
        if self.credit is None:
            return ""
        return "right" if self.credit == 1 else "tie" if self.credit else "wrong"


@dataclass(frozen=True)
class Entry:
    """A question, with an answer from each model."""

    example: Example
    classes: list[str]
    answers: list[GradedAnswer]

    @property
    def outcome(self) -> str:
        """Such as "right-wrong"; "tie" if any model ties with the right option."""
        results = [answer.result for answer in self.answers]
        return "tie" if "tie" in results else "-".join(filter(None, results))


@dataclass(frozen=True)
class Summary:
    """A class of questions, with each model's percent right among those that are graded."""

    name: str
    count: int
    graded: int
    accuracies: list[float]


def entry_of(explanations: Sequence[Findings], grade: Grade) -> Entry:
    example = explanations[0].example
    kind = [f"kind: {example.kind}"] if example.kind else []
    answers = [_answer(why, grade) for why in explanations]
    return Entry(example, ["all", *kind, *explanations[0].classes], answers)


def _answer(why: Findings, grade: Grade) -> GradedAnswer:
    chosen = why.options[why.index]
    hits = [number in why.gold for number in chosen.evidence]
    return GradedAnswer(
        why.index,
        chosen.probability,
        why.margin,
        None if why.example.answer is None else grade(why.example, why.scores),
        why.answerable,
        [why.sentence_text(number) for number in chosen.evidence],
        "" if not why.gold else "first" if any(hits[:1]) else "later" if any(hits) else "none",
    )


def addresses(entries: Sequence[Entry]) -> list[str]:
    """Each question's name after "#": its id, or else "no.7". A repeat gets "~2" and so on."""
    ids = [entry.example.id for entry in entries]
    reserved, uses, names = set(ids), Counter[str](), []
    for number, given in enumerate(ids, 1):
        stem, name = given or f"no.{number}", None
        while name is None or (name != given and name in reserved):
            uses[stem] += 1
            name = stem if uses[stem] == 1 else f"{stem}~{uses[stem]}"
        names.append(name)
    return names


def summaries(entries: Sequence[Entry]) -> list[Summary]:
    members: dict[str, list[Entry]] = {}
    for entry in entries:
        for name in entry.classes:
            members.setdefault(name, []).append(entry)
    found = []
    for name in [*sorted(members.keys() - CLASSES), *filter(members.get, CLASSES)]:
        graded = [entry.answers for entry in members[name] if entry.example.answer is not None]
        by_model = zip(*graded, strict=True)
        accuracies = [100 * fmean(each.credit for each in answers) for answers in by_model]
        found.append(Summary(name, len(members[name]), len(graded), accuracies))
    return found


def outcomes(entries: Sequence[Entry], models: Sequence[str]) -> list[tuple[str, str, int]]:
    """For two graded models, each outcome as a filter, with its label and count."""
    counts = Counter(entry.outcome for entry in entries if entry.outcome)
    if len(models) != 2 or not counts:
        return []
    labels = {
        "right-right": "Both right",
        "right-wrong": f"Only {models[0]} right",
        "wrong-right": f"Only {models[1]} right",
        "right-wrong wrong-right": "Exactly one right",
        "wrong-wrong": "Both wrong",
    } | ({"tie": "Either ties"} if counts["tie"] else {})
    return [
        (key, label, sum(counts[each] for each in key.split())) for key, label in labels.items()
    ]


def record(entry: Entry, name: str, models: Sequence[str], options: int) -> dict[str, Any]:
    """A row of the CSV, with columns for `options` options."""
    example = entry.example
    row: dict[str, Any] = {"id": name, "question": example.question}
    row |= dict.fromkeys(LETTERS[:options]) | dict(zip(LETTERS, example.options, strict=False))
    row["answer"] = None if example.answer is None else LETTERS[example.answer]
    row["classes"] = ", ".join(entry.classes[1:])
    for number, (model, answer) in enumerate(zip(models, entry.answers, strict=True), 1):
        prefix = f"{model} {number}" if models.count(model) > 1 else model
        cells = {
            "choice": LETTERS[answer.index],
            "credit": answer.credit,
            "probability": answer.probability,
            "margin": answer.points,
            "answerable": answer.answerable,
            "evidence": "\n".join(answer.evidence),
            "gold sentence": answer.against_gold,
        }
        row |= {f"{prefix}: {key}": value for key, value in cells.items()}
    return row
