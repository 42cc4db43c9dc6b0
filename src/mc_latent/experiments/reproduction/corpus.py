"""One corpus with its features, on which the papers' models are trained and graded."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.experiments.datasets import SPLITS, load_splits
from mc_latent.experiments.evaluation import class_members
from mc_latent.experiments.settings import Settings
from mc_latent.features.batch import Encoded
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor
from mc_latent.features.inputs import Input
from mc_latent.features.question_classes import CLASS_TABLE
from mc_latent.reader import Architecture, Model
from mc_latent.scorers import inputs_of
from mc_latent.text.protocols import Annotator, Vectors
from mc_latent.training.fitting import fit
from mc_latent.training.initial import initial_model
from mc_latent.training.metrics import credit
from mc_latent.training.splits import encode, score_questions

Splits = tuple[str, ...]


class Corpus:
    """`scores` is a folder with files such as mc500.dev_biutee.scores, or None."""

    def __init__(
        self,
        name: str,
        settings: Settings,
        sources: tuple[Annotator, Vectors],
        scores: Path | None,
    ) -> None:
        self.name = name
        self.settings = settings
        loaded = load_splits(replace(settings.data, corpora=(name,)), SPLITS)
        self._examples = {split: parts[0] for split, parts in loaded.items()}
        self.graded: Splits = ("test",) if "test" in loaded else ("dev",)
        self._sources = sources
        self._scores = scores
        self._models: dict[str, list[Model]] = {}

    def score_files(self, system: str, splits: Sequence[str] | None = None) -> list[Path]:
        """One file for each split, or none at all if no folder of scores was given."""
        if self._scores is None:
            return []
        names = [self._file_name(system, split) for split in splits or self._examples]
        for name in names:
            if not (self._scores / name).is_file():
                raise InputError(f"{self._scores}: holds no {name}")
        return [self._scores / name for name in names]

    def has_scores(self, system: str, split: str) -> bool:
        return bool(self._scores and (self._scores / self._file_name(system, split)).is_file())

    def examples(self, splits: Splits) -> list[Example]:
        return [example for split in splits for example in self._examples[split]]

    def prepare(self, architectures: Sequence[Architecture]) -> None:
        """Put all the features in the cache in one pass, which shares the work between them."""
        inputs = [entry for each in architectures for entry in inputs_of(initial_model(each, 0))]
        self._encode([*inputs, CLASS_TABLE], tuple(self._examples))

    def classes(self, splits: Splits) -> np.ndarray:
        return class_members(self._encode([CLASS_TABLE], splits))

    def fixed_scores(self, architecture: Architecture, splits: Splits) -> list[list[float]]:
        """Each option's score from a model that has nothing to learn."""
        return self._answer([initial_model(architecture, 0).double()], splits)[0]

    def fixed(self, architecture: Architecture, splits: Splits) -> np.ndarray:
        """[1, questions]: that model's credit."""
        return self._credits([self.fixed_scores(architecture, splits)], splits)

    def trained(
        self, architecture: Architecture, splits: Splits, without: tuple[str, ...] = ()
    ) -> np.ndarray:
        """[seeds, questions]: the credit of a model that never saw these splits."""
        settings = self.settings
        use_dev = settings.trainer.use_dev and "dev" not in splits
        training = ("train", "dev") if use_dev else ("train",)
        # Rows that differ only in whether VOTE is taken share their weights.
        key = repr((architecture.scorers, architecture.voters_apart, training, without))
        if key not in self._models:
            label = " + ".join(architecture.scorers) + "".join(f" - {each}" for each in without)
            print(f"{self.name}: training {label}", file=sys.stderr)
            questions = self._encode(inputs_of(initial_model(architecture, 0)), training)
            recipe = replace(settings.recipe, without=settings.recipe.without + without)
            device = settings.trainer.device
            self._models[key] = fit(architecture, questions, settings.runs, recipe, device)
        for model in self._models[key]:
            model.vote = architecture.vote
        return self._credits(self._answer(self._models[key], splits), splits)

    def _file_name(self, system: str, split: str) -> str:
        return f"{self.name}.{split}_{system}.scores"

    def _encode(self, inputs: Sequence[Input], splits: Splits) -> list[Encoded]:
        parts = [self._examples[split] for split in splits]
        return encode(Extractor(*self._sources, inputs), parts)

    def _answer(self, models: Sequence[Model], splits: Splits) -> list[list[list[float]]]:
        questions = self._encode(inputs_of(models[0]), splits)
        places = [canonical(example)[1] for example in self.examples(splits)]
        by_question = zip(score_questions(models, questions), places, strict=True)
        rows = [scores[:, order].tolist() for scores, order in by_question]
        return [list(each) for each in zip(*rows, strict=True)]

    def _credits(self, scores: Sequence[Sequence[list[float]]], splits: Splits) -> np.ndarray:
        return np.array([list(map(credit, self.examples(splits), rows)) for rows in scores])
