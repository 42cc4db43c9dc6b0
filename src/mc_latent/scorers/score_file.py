"""Another system's scores, read from MCTest score files, as one more scorer."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from mc_latent.data import Example, load_mctest, read_examples, read_scores
from mc_latent.errors import InputError
from mc_latent.features.canonical import canonical
from mc_latent.features.question import Question
from mc_latent.features.table import Feature, Table
from mc_latent.scorers.potentials import LinearPotential, OptionScorer

_SPLIT_IN_NAME = re.compile(r"(mc160|mc500)\.(train|dev|test)")

_Key = tuple[str, str, tuple[str, ...]]


def scores_for(path: str | Path, examples: list[Example]) -> list[tuple[float, ...]]:
    """A score file's rows, which must be as many as the questions and their options."""
    rows = read_scores(path)
    if len(rows) != len(examples):
        raise InputError(f"{path}: scores {len(rows)} questions, but there are {len(examples)}")
    for number, (row, example) in enumerate(zip(rows, examples, strict=True), 1):
        if len(row) != len(example.options):
            raise InputError(
                f"{path}: question {number} has {len(example.options)} options, not {len(row)}"
            )
    return rows


class ScoreFileScorer(OptionScorer):
    """Looks each question up by its text. `weight` is learned unless it is given.

    A score file holds only numbers, so `questions` names each one's data file. It can be left out
    where the files' names hold an MCTest split, as "mc500.dev_rte.scores" does.
    """

    name = "score_file"
    symbol = "file"
    description = "Another system's scores, read from a file."

    def __init__(
        self,
        *,
        files: tuple[str, ...] = (),
        questions: tuple[str, ...] = (),
        weight: float | None = None,
    ) -> None:
        if not files:
            raise InputError("scorer score_file needs the setting files, a list of score files")
        if questions and len(questions) != len(files):
            raise InputError(
                f"scorer score_file: {len(files)} files need as many questions files, "
                f"not {len(questions)}"
            )
        known: dict[_Key, dict[str, float]] = {}
        for index, path in enumerate(files):
            examples = list(read_examples(questions[index])) if questions else _named_split(path)
            for example, row in zip(examples, scores_for(path, examples), strict=True):
                ordered, places = canonical(example)
                options = [ordered.options[place] for place in places]
                key = _key(example.passage, example.question, options)
                # In rising order, so that an option that is listed twice keeps its higher score.
                ranked = sorted(zip(row, options, strict=True))
                known[key] = {_squeeze(option): score for score, option in ranked}
        digest = hashlib.sha256(repr(known).encode()).hexdigest()[:16]
        feature = Feature("score", "others", partial(_look_up, known, ", ".join(files)), weight)
        super().__init__(LinearPotential(Table(f"score file {digest}", "option", (feature,))))


def _named_split(path: str) -> list[Example]:
    if not (found := _SPLIT_IN_NAME.search(Path(path).name)):
        raise InputError(
            f"{path}: its name holds no split such as mc500.dev; "
            "name its data file in the setting questions"
        )
    return load_mctest(found[1], found[2])


def _squeeze(text: str) -> str:
    return " ".join(text.split())


def _key(passage: str, question: str, options: Iterable[str]) -> _Key:
    """Blind to the options' order and repeats, which readers and training do not keep."""
    return _squeeze(passage), _squeeze(question), tuple(sorted(set(map(_squeeze, options))))


def _look_up(
    known: Mapping[_Key, Mapping[str, float]], files: str, question: Question
) -> np.ndarray:
    asked = question.text.document.text
    options = [option.document.text for option in question.options]
    scores = known.get(_key(question.passage.document.text, asked, options))
    if scores is None:
        raise InputError(f"{files}: no scores for the question {_squeeze(asked)!r}")
    return np.array([scores[_squeeze(option)] for option in options])
