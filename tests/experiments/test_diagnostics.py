from dataclasses import replace
from types import SimpleNamespace

import pytest

from mc_latent import Example
from mc_latent.experiments.evaluation.diagnostics import (
    calibration,
    erasure_report,
    erasure_sample,
    gold_evidence_report,
)
from mc_latent.model.evidence import Evidence

EXAMPLE = Example("Bo hid. Mia got a ball. It rained.", "What did Mia get?", ["a ball", "rain"], 0)


@pytest.fixture(scope="module")
def prediction(structured):
    return next(structured.predict([EXAMPLE]))


def citing(prediction, *spans):
    evidence = [Evidence(start, end, EXAMPLE.passage[start:end], 1.0) for start, end in spans]
    return replace(prediction, evidence=evidence)


def test_calibration_error_and_coverage():
    report = calibration([1, 1, 0, 1], [0.95, 0.95, 0.55, 0.58])
    assert report["calibration_error"] == pytest.approx(100 * (0.1 + 0.13) / 4)
    assert report["accuracy_by_coverage"] == {"25": 100, "50": 100, "75": 100, "100": 75}


def test_evidence_against_gold(prediction):
    assert gold_evidence_report([prediction]) == {}
    marked = replace(prediction, example=replace(EXAMPLE, evidence=((8, 34),)))
    report = gold_evidence_report([citing(marked, (0, 7), (8, 23))])
    recall = 12 / 21
    f1 = recall / (0.5 + recall)
    expected = {"precision_at_1": 0, "precision": 50, "recall": 100 * recall, "f1": 100 * f1}
    assert report == pytest.approx(expected)


def test_good_evidence_keeps_the_answer_and_its_removal_changes_it(structured, prediction):
    good = erasure_report(structured, [citing(prediction, (8, 23))])
    assert (good["kept"]["same_answer"], good["removed"]["same_answer"]) == (100, 0)
    bad = erasure_report(structured, [citing(prediction, (24, 34))])
    assert (bad["kept"]["accuracy"], bad["removed"]["accuracy"]) == (0, 100)
    assert "removed" not in erasure_report(structured, [citing(prediction, (0, 34))])


@pytest.mark.parametrize(
    ("stories", "questions", "length", "share", "expected"),
    [
        (4, 4, 1000, 0.2, 16),
        (10, 4, 1000, 0.2, 20),
        (150, 4, 1000, 0.2, 120),
        (150, 4, 1000, 0.5, 300),
        (150, 4, 1000, 0, 0),
        (10, 50, 50_000, 0.2, 10),
        (1, 50, 500_000, 0.01, 1),
        (10, 50, 50_000, 1, 500),
    ],
)
def test_the_erasure_sample_is_a_share_of_the_work(stories, questions, length, share, expected):
    passages = [f"{story:{length}}" for story in range(stories)]
    examples = [SimpleNamespace(passage=text) for text in passages for _ in range(questions)]
    predictions = [SimpleNamespace(example=each, place=n) for n, each in enumerate(examples)]
    places = [each.place for each in erasure_sample(predictions, share)]
    assert len(places) == len(set(places)) == expected
    assert places == sorted(each.place for each in erasure_sample(predictions, share))
