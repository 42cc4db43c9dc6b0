"""Grading a model or a list of scores: overall, by kind and by question class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.experiments.evaluation.diagnostics import (
    ERASURE_SHARE,
    confidence_report,
    erasure_report,
    erasure_sample,
    gold_evidence_report,
)
from mc_latent.features.batch import Encoded
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor, chunks
from mc_latent.features.question_classes import CLASS_TABLE, CLASSES
from mc_latent.reader import Prediction, Reader
from mc_latent.text.language import require_english
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.text.vectors import SpacyVectors
from mc_latent.training.metrics import accuracy, credit


@dataclass(frozen=True)
class Evaluation:
    """One system's results on a list of questions."""

    scores: Sequence[Sequence[float]]
    credits: list[float]
    report: dict[str, Any]
    """What `mc-latent evaluate` prints."""


def evaluate_model(
    reader: Reader, examples: Sequence[Example], erasure: float = ERASURE_SHARE
) -> Evaluation:
    """Answer and grade. Each text is parsed once, for the model and the classes together.

    `erasure` is the share of questions, from 0 to 1, that are answered again with their evidence
    kept and removed.
    """
    if not 0 <= erasure <= 1:
        raise InputError(f"erasure: expected a share from 0 to 1, not {erasure}")
    for example in examples if reader.english_only else ():
        require_english(example)
    own = reader.extractor
    extractor = own.with_inputs([*own.inputs, CLASS_TABLE], own.every_entity)
    predictions: list[Prediction] = []
    members = []
    with tqdm(desc="answering", total=len(examples), unit="q", delay=5, mininterval=1) as bar:
        for chunk in chunks(examples):
            encoded = extractor.encode([canonical(example)[0] for example in chunk])
            predictions += reader.predict_encoded(chunk, encoded)
            members.append(class_members(encoded))
            bar.update(len(chunk))
    result = _graded(examples, [each.scores for each in predictions], np.concatenate(members))
    evidence: dict[str, Any] = dict(gold_evidence_report(predictions))
    sample = erasure_sample(predictions, erasure)
    if 0 < len(sample) < len(predictions):
        earned = [credit(each.example, each.scores) for each in sample]
        evidence["sample"] = {"questions": len(sample), "accuracy": 100 * float(np.mean(earned))}
    diagnostics = {
        "confidence": confidence_report(predictions),
        "evidence": evidence | erasure_report(reader, sample),
    }
    return replace(result, report=result.report | diagnostics)


def evaluate_scores(examples: Sequence[Example], scores: Sequence[Sequence[float]]) -> Evaluation:
    """Grade scores that were made elsewhere."""
    # Classes do not depend on the passage, which is the slow part to parse.
    bare = [replace(canonical(each)[0], passage=".", evidence=(), sources=()) for each in examples]
    encoded = Extractor(SpacyAnnotator(), SpacyVectors(), [CLASS_TABLE]).encode(bare)
    return _graded(examples, scores, class_members(encoded))


def class_members(questions: Sequence[Encoded]) -> np.ndarray:
    """[questions, classes]: True where a question is in one of `CLASSES`."""
    return np.array([question.features[CLASS_TABLE.name][0] for question in questions], bool)


def _graded(
    examples: Sequence[Example], scores: Sequence[Sequence[float]], members: np.ndarray
) -> Evaluation:
    credits = [credit(example, row) for example, row in zip(examples, scores, strict=True)]
    by_class = {
        name: {
            "questions": int(inside.sum()),
            "accuracy": 100 * float(np.mean(credits, where=inside)),
        }
        for name, inside in zip(CLASSES, members.T, strict=True)
        if inside.any()
    }
    report = {"questions": len(examples), "accuracy": accuracy(examples, credits)}
    return Evaluation(scores, credits, report | {"classes": by_class})
