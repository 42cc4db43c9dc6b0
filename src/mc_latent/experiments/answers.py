"""What a system answered: every seed's scores in a run's folder, or a prediction or score file."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
import yaml

from mc_latent.data import Example, runs, write_predictions
from mc_latent.data.formats.text import filled, read_lines, unreadable_as
from mc_latent.errors import InputError, brief, located
from mc_latent.experiments.datasets import Data, load_splits
from mc_latent.experiments.run_folder import digest
from mc_latent.features.canonical import canonical
from mc_latent.features.padding import pad
from mc_latent.model.decision import best_options
from mc_latent.scorers.score_file import scores_for


class _Line(msgspec.Struct):
    """A line of predictions/seeds/SPLIT.jsonl, which can be graded without the data."""

    id: str | None
    story: str
    """A digest of the passage."""
    question: str
    """A digest of the passage, question, options and answer."""
    right: tuple[int, ...]
    scores: list[list[float]]
    """For each entry of `runs` in metrics.json, then each option."""


@dataclass(frozen=True)
class Graded:
    """A system's credit on a list of questions, which are known by their digests."""

    stories: list[str]
    questions: list[str]
    credits: np.ndarray
    """[seeds, questions]"""


def write_seed_scores(
    run: Path, split: str, examples: Sequence[Example], scores: Sequence[np.ndarray]
) -> None:
    """Keep each question's [runs, options] scores, which are over its canonical options."""
    lines = (
        _line(example, rows[:, canonical(example)[1]].tolist())
        for example, rows in zip(examples, scores, strict=True)
    )
    (run / runs.SEEDS).mkdir(parents=True, exist_ok=True)
    write_predictions(map(msgspec.structs.asdict, lines), run / runs.SEEDS / f"{split}.jsonl")


def question_digest(example: Example) -> str:
    texts = (example.passage, example.question, *example.options)
    return digest([example.right_options, *map(str.split, texts)])


def grade_file(path: str | Path, examples: list[Example]) -> Graded:
    rows = zip(examples, read_answers(path, examples), strict=True)
    return _graded([_line(example, [list(row)]) for example, row in rows], 0)


def grade_fit(fit: runs.Fit, split: str) -> Graded | None:
    """None if the run is from before 0.3, and did not keep this seed's predictions."""
    path = fit.folder / runs.SEEDS / f"{split}.jsonl"
    if path.exists():
        with located(path), unreadable_as("a run's scores"):
            lines = msgspec.json.Decoder(_Line).decode_lines(path.read_bytes())
            graded = _graded(lines, fit.position)
    elif fit.is_saved:
        path = fit.folder / runs.PREDICTIONS / f"{split}.jsonl"
        graded = grade_file(path, _questions_of(fit.folder, split))
    else:
        return None
    if abs(100 * graded.credits.mean() - fit.accuracy[split]["all"]) > 1e-6:
        raise InputError(f"{path}: does not give the accuracy in {runs.METRICS}; has data changed?")
    return graded


def read_answers(path: str | Path, examples: list[Example]) -> list[tuple[float, ...]]:
    """Each question's scores, from an MCTest score file or any file that `predict` writes."""
    with located(path), unreadable_as("a file of predictions"):
        records = _records(Path(path).expanduser())
        if records is not None:
            if len(records) != len(examples):
                raise InputError(f"answers {len(records)} questions, but there are {len(examples)}")
            return list(_checked(records, examples))
    return scores_for(path, examples)


def _records(path: Path) -> list[Any] | None:
    """None for a score file, which holds only numbers."""
    import pandas as pd

    name, as_text = path.name.lower(), {"dtype": str, "keep_default_na": False}
    if name.endswith(".parquet"):
        return pd.read_parquet(path).to_dict("records")
    if name.endswith(".xlsx"):
        return pd.read_excel(path, **as_text).to_dict("records")  # type: ignore[call-overload]
    lines = [line for _, line in filled(read_lines(path))]
    if lines and lines[0].lstrip().startswith("{"):
        return list(map(json.loads, lines))
    if lines and "scores" in lines[0]:
        delimiter = "\t" if "\t" in lines[0] else ","
        return pd.read_csv(path, sep=delimiter, **as_text).to_dict("records")  # type: ignore[call-overload]
    return None


def _checked(records: list[Any], examples: list[Example]) -> Iterator[tuple[float, ...]]:
    for number, (record, example) in enumerate(zip(records, examples, strict=True), 1):
        given = record.get("scores")
        scores = np.array(json.loads(given) if isinstance(given, str) else given, np.float64)
        if scores.shape != (count := len(example.options),) or not np.isfinite(scores).all():
            raise InputError(f"question {number}: expected `scores`, a list of {count} numbers")
        ids = [example.id] if example.id else []
        for key, expected in (("id", ids), ("answer", example.options)):
            found = record.get(key)
            is_text = isinstance(found, str) and found and expected
            if is_text and _letters(found) not in map(_letters, expected):
                raise InputError(
                    f"question {number}: its {key} {brief(found)} belongs to another question; "
                    "give the file that was answered, in the same order"
                )
        yield tuple(scores.tolist())


def _letters(text: str) -> str:
    """What stays of a text in any format: a spreadsheet's cell may have gained an apostrophe."""
    return re.sub(r"\W", "", text)


def _questions_of(run: Path, split: str) -> list[Example]:
    with located(f"{run}: an older run is graded against its data"):
        with unreadable_as("a config"):
            data = msgspec.convert(yaml.safe_load((run / runs.CONFIG).read_bytes())["data"], Data)
        loaded = load_splits(data, ("train", "dev") if split == "cross_validation" else (split,))
    return [example for parts in loaded.values() for part in parts for example in part]


def _line(example: Example, scores: list[list[float]]) -> _Line:
    story = digest(example.passage.split())
    return _Line(example.id, story, question_digest(example), example.right_options, scores)


def _graded(lines: Sequence[_Line], position: int) -> Graded:
    scores = pad([np.array(line.scores[position], np.float64) for line in lines], -np.inf)
    best = best_options(torch.from_numpy(scores)).numpy()
    credits = [
        row[list(line.right)].sum() / row.sum() for line, row in zip(lines, best, strict=True)
    ]
    return Graded([x.story for x in lines], [x.question for x in lines], np.array([credits]))
