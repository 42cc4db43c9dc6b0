"""`reader.check` on WiCE (Kamoi et al. 2023), beside its baselines. `SUITE_DIR/wice` holds it.

Pages are dealt to two halves. `fit` prints the weights for words, from words-train.jsonl, and a
regression for the probability, from the choosing half. `report` and `speed` use the other half.
"""

import argparse
import json
import re
import time
import zlib
from collections.abc import Sequence
from functools import cache, partial
from os import environ
from pathlib import Path

import numpy as np
from rank_bm25 import BM25Okapi
from scipy.optimize import minimize
from scipy.stats import mannwhitneyu

from benchmarks.mixed_suite import print_head, print_row, sample
from mc_latent import Example, Reader, load
from mc_latent.features.terms import Text
from mc_latent.model.entailment.judge import SUPPORTED
from mc_latent.reader.checking import BLANK, Heard, hear, support_signs

WINDOW_TOKENS, BM25_SENTENCES = 380, 4


@cache
def reader() -> Reader:
    grounded = load("grounded")
    grounded.english_only = False  # A few of the pages are in other languages.
    return grounded


def rows(name: str, half: str | None = None) -> list[dict]:
    lines = Path(environ["SUITE_DIR"], "wice", f"{name}.jsonl").read_text().splitlines()
    found = list(map(json.loads, lines))
    for row in found:
        for key in row.keys() & {"evidence", "unsupported"}:
            row[key] = [(each["start"], each["end"]) for each in row[key]]
    side = {"choose": 0, "report": 1}.get(half or "")
    return [row for row in found if side in (None, zlib.crc32(row["source"].encode()) % 2)]


def overlaps(start: int, end: int, spans: Sequence[Sequence[int]]) -> bool:
    return any(first < end and start < stop for first, stop in spans)


def heard(row: dict) -> Heard:
    example = Example(row["source"], BLANK, (row["claim"],) * 2)
    return next(hear(reader().model, partial(reader()._decide, parsed={}), [example]))


def regression(signs: np.ndarray, labels: Sequence[bool]) -> list[float]:
    signed = signs * np.where(labels, 1, -1)[:, None]

    def loss(weights: np.ndarray) -> float:
        return np.logaddexp(0, -signed @ weights).sum() + weights[1:] @ weights[1:] / 2

    return minimize(loss, np.zeros(signed.shape[1])).x.round(2).tolist()


def word_labels(row: dict, statement: Text) -> list[bool]:
    """For each content word, whether it is marked."""
    labels, at, claim = [], 0, row["claim"].lower()
    for word in statement.content_words:
        text = statement.tokens[word].text.lower()
        at = found if (found := claim.find(text, at)) >= 0 else at
        labels.append(overlaps(at, at + len(text), row["unsupported"]))
    return labels


def fit(size: int | None) -> None:
    train = [(row, heard(row)) for row in sample(rows("words-train"), size)]
    labels = [label for row, each in train for label in word_labels(row, each.statement)]
    print("unsupported.WEIGHTS", regression(np.concatenate([h.signs for _, h in train]), labels))
    claims = sample(rows("claims", "choose"), size)
    signs = np.array([support_signs(heard(row)) for row in claims])
    print(
        "checking.SUPPORT_WEIGHTS", regression(signs, [r["label"] == "supported" for r in claims])
    )


def by_bm25(row: dict) -> list[tuple[int, int]]:
    """The page's lines, which are its sentences, best first."""

    def words(text: str) -> list[str]:
        return re.findall(r"\w+", text.lower())

    lines = list(re.finditer(r".+", row["source"]))
    scores = BM25Okapi([words(line[0]) for line in lines]).get_scores(words(row["claim"]))
    return [lines[at].span() for at in np.argsort(-scores, kind="stable")]


def judged(premises: Sequence[str], claim: str) -> float:
    pairs = [(premise[: 5 * WINDOW_TOKENS], claim) for premise in premises]
    return reader().model.entailment.judge.judge(pairs)[:, SUPPORTED].max()


def on_bm25(row: dict) -> float:
    best = sorted(by_bm25(row)[:BM25_SENTENCES])
    return judged([" ".join(row["source"][start:end] for start, end in best)], row["claim"])


def on_whole_page(row: dict) -> float:
    windows, room = [], 0
    for line in row["source"].splitlines():
        if (length := reader().model.entailment.judge.count(line)) > room or not windows:
            windows.append("")
            room = WINDOW_TOKENS
        windows[-1] += f"{line} "
        room -= length
    return judged(windows, row["claim"])


def area(claims: Sequence[dict], scores: Sequence[float]) -> float:
    supported, values = np.array([row["label"] == "supported" for row in claims]), np.array(scores)
    high, low = values[supported], values[~supported]
    return 100 * float(mannwhitneyu(high, low)[0]) / len(high) / len(low)


def absent_stems(row: dict) -> list[tuple[int, int]]:
    source, claim = map(Text, reader().extractor.annotator.parse([row["source"], row["claim"]]))
    absent = [claim.tokens[w] for w in claim.words if claim.terms[w] not in set(source.terms)]
    return [(token.start, token.end) for token in absent]


def word_f1(claims: Sequence[dict], spans: Sequence[Sequence[tuple[int, int]]]) -> float:
    marks = [
        (overlaps(*word.span(), row["unsupported"]), overlaps(*word.span(), found))
        for row, found in zip(claims, spans, strict=True)
        for word in re.finditer(r"\w+", row["claim"])
    ]
    return 200 * np.all(marks, 1).sum() / np.sum(marks)


def report(half: str, size: int | None) -> None:
    claims = sample(rows("claims", half), size)
    verdicts = [reader().check(row["source"], row["claim"]) for row in claims]
    print_head("Measure", "Claims", "`check`", "Baseline")
    chances = [each.probability for each in verdicts]
    baseline = area(claims, list(map(on_bm25, claims)))
    print_row("Area under the ROC curve", len(claims), area(claims, chances), baseline)
    supported = [row["label"] == "supported" for row in claims]
    bins = np.digitize(chances, [0.2, 0.4, 0.6, 0.8])
    gaps = np.bincount(bins, np.subtract(chances, supported))
    print_row("Calibration error", len(claims), 100 * np.abs(gaps).sum() / len(claims), "")
    hits = [
        [
            any(overlaps(e.start, e.end, row["evidence"]) for e in verdict.evidence[:1]),
            overlaps(*by_bm25(row)[0], row["evidence"]),
        ]
        for row, verdict in zip(claims, verdicts, strict=True)
        if row["evidence"]
    ]
    print_row("First evidence is marked", len(hits), *100 * np.mean(hits, 0))
    partly = sample(rows("words-dev", half), size)
    found = (reader().check(row["source"], row["claim"]).unsupported for row in partly)
    ours = word_f1(partly, [[(span.start, span.end) for span in each] for each in found])
    print_row(
        "Unsupported words, F1", len(partly), ours, word_f1(partly, [*map(absent_stems, partly)])
    )


def speed(half: str, size: int | None) -> None:
    """On pages of about 2,000 words, each parsed anew."""
    claims = [row for row in rows("claims", half) if 1400 <= len(row["source"].split()) <= 2800]
    claims = sample(claims, size)
    reader().check("Ada ran.", "Ada ran.")
    print_head("Method", "Claims", "CPU seconds a claim", "Area under the ROC curve")
    for name, score in {
        "`check`": lambda row: reader().check(row["source"], row["claim"]).probability,
        "The judge over all of the page": on_whole_page,
    }.items():
        start = time.process_time()
        scores = list(map(score, claims))
        print_row(
            name, len(claims), (time.process_time() - start) / len(claims), area(claims, scores)
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["fit", "report", "speed"])
    parser.add_argument("--half", choices=["choose", "report"], default="report")
    parser.add_argument("--sample", type=int)
    given = parser.parse_args()
    if given.table == "fit":
        fit(given.sample)
    else:
        {"report": report, "speed": speed}[given.table](given.half, given.sample)
