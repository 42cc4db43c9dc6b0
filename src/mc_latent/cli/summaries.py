"""The results of `train` and `evaluate`: a short table for a person, JSON for a program."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

Report = Mapping[str, Any]


def show(results: Report, summary: Callable[[Report], Iterator[str]]) -> None:
    if sys.stdout.isatty():
        print(*summary(results), sep="\n")
    else:
        print(json.dumps(results, indent=2, ensure_ascii=False))


def training_summary(metrics: Report) -> Iterator[str]:
    graded, spread, seeds = metrics["accuracy"], metrics["spread"], len(metrics["seeds"])
    kinds = list(dict.fromkeys(kind for split in graded.values() for kind in split))
    rows = [["", "questions", *("accuracy" if kind == "all" else kind for kind in kinds)]]
    for split, count in metrics["questions"].items():
        means, spreads = graded.get(split, {}), spread.get(split, {})
        cells = [_percent(means.get(kind), spreads.get(kind)) for kind in kinds]
        rows.append([split.replace("_", "-"), f"{count:,}", *cells])
    yield from _table(rows)
    over_seeds = f"mean ± s.d. of {seeds} seeds" if seeds > 1 else "one seed"
    yield f"\nPercent right, {over_seeds}, at rate {metrics['rate']:.3g}."
    yield f"Saved in {metrics['output']}"


def evaluation_summary(report: Report) -> Iterator[str]:
    kinds = dict(report["accuracy"])
    rows = [["", "questions", "accuracy"]]
    rows.append(["all", f"{report['questions']:,}", _percent(kinds.pop("all"))])
    rows += [[kind, "", _percent(value)] for kind, value in kinds.items()]
    rows += [
        [f"  {name}", f"{each['questions']:,}", _percent(each["accuracy"])]
        for name, each in report["classes"].items()
    ]
    yield from _table(rows)
    if details := [*_trust(report), *_versus(report)]:
        yield ""
        yield from (f"{name:<19}{text}" for name, text in details)


def _trust(report: Report) -> Iterator[tuple[str, str]]:
    if confidence := report.get("confidence"):
        yield "calibration error", f"{confidence['calibration_error']:.1f} points"
        yield "surest half", f"{confidence['accuracy_by_coverage']['50']:.1f}% right"
    evidence = report.get("evidence", {})
    if "f1" in evidence:
        text = "first right {precision_at_1:.1f}%, precision {precision:.1f}, recall {recall:.1f}"
        yield "gold evidence", text.format_map(evidence)
    for key, text in (
        ("sample", "{accuracy:.1f}% right, on {questions:,} questions"),
        ("kept", "{accuracy:.1f}% right, {same_answer:.1f}% the same answer"),
        ("removed", "{accuracy:.1f}% right, {same_answer:.1f}% the same answer"),
    ):
        if key in evidence:
            name = "erasure sample" if key == "sample" else f"evidence {key}"
            yield name, text.format_map(evidence[key])


def _versus(report: Report) -> Iterator[tuple[str, str]]:
    if versus := report.get("versus"):
        yield "second system", f"{versus['accuracy']['all']:.1f}% right"
        interval = versus["interval"]
        within = f", 95% interval {interval[0]:+.1f} to {interval[1]:+.1f}" if interval else ""
        yield "first less second", f"{versus['difference']:+.1f} points{within}"
        yield "wins, losses", "{wins}, {losses}; McNemar's p = {mcnemar_p:.2g}".format_map(versus)


def _percent(mean: float | None, spread: float | None = None) -> str:
    if mean is None:
        return "-"
    return f"{mean:.1f}" if spread is None else f"{mean:.1f} ± {spread:.1f}"


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
