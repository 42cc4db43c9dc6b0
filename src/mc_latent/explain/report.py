"""One page for a whole file of questions: accuracy by class, filters, and pictures on demand."""

import base64
import gzip
import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mc_latent.data import Example, table_lines
from mc_latent.explain.entries import Entry, Grade, addresses, entry_of, outcomes, record, summaries
from mc_latent.explain.findings import Findings
from mc_latent.explain.picture import body, runs
from mc_latent.explain.rendering import asset, render

Test = Callable[[Sequence[Example], Sequence[float], Sequence[float]], Any]
"""From two models' credits to their `difference`, `interval`, `wins`, `losses` and `mcnemar_p`."""


def report_html(
    title: str,
    models: Sequence[str],
    questions: Iterable[Sequence[Findings]],
    grade: Grade,
    test: Test | None = None,
) -> str:
    """Each of `questions` has one explanation for each of `models`. `grade` gives 0 to 1."""
    entries, pictures, stories = [], [], _Stories()
    for explanations in questions:
        entries.append(entry_of(explanations, grade))
        pictures.append(
            [(_packed(body(why, empty_folds=True)), stories.add(why)) for why in explanations]
        )
    passages = {text: n for n, text in enumerate(dict.fromkeys(e.example.passage for e in entries))}
    names, script = addresses(entries), asset("report.js")
    most_options = max((len(entry.example.options) for entry in entries), default=0)
    records = (record(*pair, models, most_options) for pair in zip(entries, names, strict=True))
    header, *lines = table_lines(records, as_typed=True)
    rows = [
        _row(entry) | {"name": name, "passage": passages[entry.example.passage], "csv": line}
        for entry, name, line in zip(entries, names, lines, strict=True)
    ]
    return render(
        "report.html",
        title=title,
        models=models,
        entries=entries,
        answers=[answer for entry in entries for answer in entry.answers],
        names=names,
        pictures=pictures,
        summaries=summaries(entries),
        outcomes=outcomes(entries, models),
        comparison=_compared(entries, test) if test and len(models) == 2 else None,
        data={"questions": rows, "passages": [*passages], "stories": stories.packed, "csv": header},
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


class _Stories:
    """The sentences that fill the pictures' folds, once for each reading of a long passage."""

    def __init__(self) -> None:
        self.packed: list[str] = []
        self._numbers: dict[Any, int] = {}

    def add(self, why: Findings) -> int | None:
        if not any(folded for _, folded in runs(why)):
            return None
        key = why.example.passage, tuple(why.sentences), tuple(why.pronouns)
        if key not in self._numbers:
            self._numbers[key] = len(self.packed)
            self.packed.append(_packed(render("story.html", why=why)))
        return self._numbers[key]


def _packed(html: str) -> str:
    """Compressed, since a page holds hundreds of pictures and shows a few."""
    return base64.b64encode(gzip.compress(html.encode(), 6, mtime=0)).decode()


def _row(entry: Entry) -> dict[str, Any]:
    """What the page filters and sorts by."""
    example, first = entry.example, entry.answers[0]
    known = (each.answerable for each in entry.answers if each.answerable is not None)
    return {
        "texts": [example.id or "", example.question, *example.options],
        "classes": entry.classes,
        "outcome": entry.outcome,
        "results": [answer.result for answer in entry.answers],
        "evidence": [answer.against_gold for answer in entry.answers],
        "differ": len({example.options[answer.index] for answer in entry.answers}) > 1,
        "margin": first.margin,
        "points": first.points,
        "answerable": next(known, 1),
    }


def _compared(entries: Sequence[Entry], test: Test) -> Any:
    graded = [entry for entry in entries if entry.example.answer is not None]
    first, second = ([entry.answers[n].credit or 0 for entry in graded] for n in (0, 1))
    return test([entry.example for entry in graded], first, second) if graded else None
