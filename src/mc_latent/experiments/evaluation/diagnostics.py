"""How far a model's evidence and probabilities can be trusted."""

import math
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from mc_latent.errors import InputError
from mc_latent.reader import Prediction, Reader
from mc_latent.training.metrics import credit

_BINS = 10
_COVERAGES = (25, 50, 75, 100)
_FEWEST_ERASED = 20
_ERASED_CHARACTERS = 100_000
"""Passages this long in all are read again in seconds, however few the file holds."""

ERASURE_SHARE = 0.2
"""Two more answers to a fifth of the questions keep `evaluate` within 1.5 times `predict`."""


def confidence_report(predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Expected calibration error in points, and accuracy on the surest percent of questions."""
    return calibration(
        [credit(each.example, each.scores) for each in predictions],
        [each.probabilities[each.index] for each in predictions],
    )


def calibration(credits: Sequence[float], confidences: Sequence[float]) -> dict[str, Any]:
    """`confidence_report`, from each answer's credit and probability."""
    earned, sure = np.array(credits), np.array(confidences)
    bins = np.minimum((sure * _BINS).astype(int), _BINS - 1)
    ranked = earned[np.argsort(-sure, kind="stable")]
    return {
        "calibration_error": 100
        * float(np.abs(np.bincount(bins, earned - sure)).sum())
        / len(sure),
        "accuracy_by_coverage": {
            str(percent): 100 * float(ranked[: -(-len(ranked) * percent // 100)].mean())
            for percent in _COVERAGES
        },
    }


def gold_evidence_report(predictions: Sequence[Prediction]) -> dict[str, float]:
    """Percentages, averaged over the questions that have gold evidence; empty if none has.

    A sentence is right if it overlaps the gold. Recall is the share of gold characters returned.
    """
    rows = [_against_gold(prediction) for prediction in predictions if prediction.example.evidence]
    means = 100 * np.mean(rows, 0) if rows else ()
    return dict(
        zip(("precision_at_1", "precision", "recall", "f1"), map(float, means), strict=False)
    )


def _against_gold(prediction: Prediction) -> tuple[float, float, float, float]:
    passage, spans = prediction.example.passage, prediction.example.evidence
    gold = {at for start, end in spans for at in range(start, end) if not passage[at].isspace()}
    found = [gold.intersection(range(each.start, each.end)) for each in prediction.evidence]
    if not any(found):
        return 0, 0, 0, 0
    precision = sum(map(bool, found)) / len(found)
    recall = sum(map(len, found)) / len(gold)
    return bool(found[0]), precision, recall, 2 * precision * recall / (precision + recall)


def erasure_sample(predictions: Sequence[Prediction], share: float) -> list[Prediction]:
    """A `share` of the predictions, drawn alike for every model, and at least 20.

    Each question's edited passage must be parsed anew. So where many questions share a long
    passage, the sample ends once it holds as much text as the file.
    """
    if not 0 < share < 1:
        return list(predictions) if share else []
    count = max(_FEWEST_ERASED, math.ceil(share * len(predictions)))
    drawn = np.random.default_rng(0).permutation(len(predictions))[:count]
    passages = [each.example.passage for each in predictions]
    room = max(_ERASED_CHARACTERS, sum(map(len, set(passages)))) * share / ERASURE_SHARE
    fitting = np.cumsum([len(passages[place]) for place in drawn]).searchsorted(room, "right")
    return [predictions[place] for place in sorted(drawn[: max(1, fitting)])]


def erasure_report(reader: Reader, predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Answer again from the evidence alone, and from the passage without it.

    Good evidence keeps the answer when it is kept and changes it when it is removed. A question
    with no text left to read is not counted.
    """
    reader = copy(reader)
    reader.english_only = False  # A sentence on its own may fail the shipped models' check.
    report = {}
    for name, edit in (("kept", _evidence_alone), ("removed", _without_evidence)):
        before, edited = [], []
        for prediction in predictions:
            with suppress(InputError):  # Nothing is left to read.
                edited.append(replace(prediction.example, passage=edit(prediction), evidence=()))
                before.append(prediction)
        if edited:
            bar = tqdm(reader.predict(edited), f"evidence {name}", len(edited), unit="q", delay=5)
            after = list(bar)
            same = [old.index == new.index for old, new in zip(before, after, strict=True)]
            earned = [credit(new.example, new.scores) for new in after]
            report[name] = {
                "same_answer": 100 * float(np.mean(same)),
                "accuracy": 100 * float(np.mean(earned)),
            }
    return report


def _evidence_alone(prediction: Prediction) -> str:
    return " ".join(each.text for each in sorted(prediction.evidence, key=lambda each: each.start))


def _without_evidence(prediction: Prediction) -> str:
    passage = prediction.example.passage
    cuts = sorted(offset for each in prediction.evidence for offset in (each.start, each.end))
    pieces = [passage[start:end] for start, end in pairwise([0, *cuts, len(passage)])]
    return "".join(pieces[::2])
