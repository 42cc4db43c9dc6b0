"""One page for a whole file of questions: accuracy by class, filters, and pictures on demand."""

import base64
import gzip
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from mc_latent.data import Example
from mc_latent.explain.explanation import Explanation
from mc_latent.explain.picture import asset, body, render
from mc_latent.features.question_classes import CLASSES

Grade = Callable[[Example, Sequence[float]], float]


@dataclass(frozen=True)
class Answer:
    """One model's answer to one question."""

    index: int
    margin: float
    credit: float | None
    picture: str
    """Compressed, since a page holds hundreds and shows a few."""


@dataclass(frozen=True)
class Entry:
    """A question, with an answer from each model."""

    example: Example
    classes: list[str]
    answers: list[Answer]


@dataclass(frozen=True)
class Summary:
    """A class of questions, with each model's percent right among those that have an answer."""

    name: str
    count: int
    accuracies: list[float]


def report_html(
    title: str, models: Sequence[str], questions: Iterable[Sequence[Explanation]], grade: Grade
) -> str:
    """Each of `questions` has one explanation for each of `models`. `grade` gives 0 to 1."""
    entries = [_entry(explanations, grade) for explanations in questions]
    passages = dict.fromkeys(entry.example.passage for entry in entries)
    script = asset("report.js")
    return render(
        "report.html",
        title=title,
        models=models,
        entries=entries,
        summaries=_summaries(entries),
        passages={passage: number for number, passage in enumerate(passages)},
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _entry(explanations: Sequence[Explanation], grade: Grade) -> Entry:
    example = explanations[0].example
    answers = [
        Answer(
            each.index,
            each.margin,
            None if example.answer is None else grade(example, each.scores),
            base64.b64encode(gzip.compress(body(each).encode(), mtime=0)).decode(),
        )
        for each in explanations
    ]
    kind = [f"kind: {example.kind}"] if example.kind else []
    return Entry(example, ["all", *kind, *explanations[0].classes], answers)


def _summaries(entries: Sequence[Entry]) -> list[Summary]:
    members: dict[str, list[Entry]] = {}
    for entry in entries:
        for name in entry.classes:
            members.setdefault(name, []).append(entry)
    summaries = []
    for name in [*sorted(members.keys() - CLASSES), *filter(members.get, CLASSES)]:
        by_model = zip(*(entry.answers for entry in members[name]), strict=True)
        credits = [[a.credit for a in answers if a.credit is not None] for answers in by_model]
        accuracies = [100 * fmean(each) for each in credits if each]
        summaries.append(Summary(name, len(members[name]), accuracies))
    return summaries
