"""The models that the papers' rows name, and a corpus to train and grade them on."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.experiments.datasets import SPLITS, load_splits
from mc_latent.experiments.settings import Settings
from mc_latent.features.batch import Encoded
from mc_latent.features.cache import Cache
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor
from mc_latent.features.question_classes import CLASS_TABLE
from mc_latent.reader import Architecture, Model
from mc_latent.scorers import inputs_of
from mc_latent.scorers.catalog import BUILT_IN
from mc_latent.text.protocols import Annotator, Vectors
from mc_latent.training.calibration import fit_stage_weights
from mc_latent.training.fitting import fit
from mc_latent.training.initial import initial_model
from mc_latent.training.metrics import row_credits
from mc_latent.training.splits import Split, encode, score_questions

Splits = tuple[str, ...]
DEVELOPMENT: Splits = ("train", "dev")
SW_D = Architecture(("sliding_window",), settings={"sliding_window": {"fixed": True}})
ENTAILMENT_WEIGHTS = {"mc160": 50.0, "mc500": 19.0}
"""Those of Smith et al.'s released system."""

_MC500_WEIGHTS = {"windows": 1.0, "whole_story": 6.0, "two_sentences": 1.0, "distance": 11.0}
_MC160_WEIGHTS = _MC500_WEIGHTS | {"whole_story": 1.0, "distance": 10.0}
_RULES = ("coreference", "negation", "stemming")
_BESIDE_THE_JUDGE = 1 / 5
"""As in conf/model/smith_rte.yaml."""


def li(row: str, settings: dict[str, dict[str, Any]], voters: bool = False) -> Architecture:
    """The sum that a row of Li et al.'s Table 3 spells out, with or without `voters` to train.

    >>> li("h_g + h'_t (VOTE)", {}, voters=True)
    Architecture(scorers=('lexical', 'answer_tree'), vote=True, settings={}, voters_apart=True)
    """
    names = {getattr(scorer, "symbol", None): name for name, scorer in BUILT_IN.items()}
    symbols = row.removesuffix(" (VOTE)").split(" + ")
    return Architecture(tuple(names[symbol] for symbol in symbols), "VOTE" in row, settings, voters)


def smith(row: str, corpus: str, scale: float = 1.0) -> Architecture:
    """A row of Smith et al.'s Table 1, under their weights for the corpus."""
    if row == "SW+D":
        return SW_D
    rules = {rule: row == "Final system" or rule in row for rule in _RULES}
    weights = _MC160_WEIGHTS if corpus == "mc160" else _MC500_WEIGHTS
    scaled = {name: scale * weight for name, weight in weights.items()}
    settings = {"reading": "authors", "fixed": True, **rules, **scaled}
    return Architecture(("smith",), settings={"smith": settings})


def smith_rte(corpus: str, settings: dict[str, dict[str, Any]]) -> Architecture:
    """The final system, with a pretrained entailment model in place of BIUTEE."""
    final = smith("Final system", corpus, _BESIDE_THE_JUDGE)
    return Architecture(("smith", "entailment"), settings=settings | final.settings)


def with_scores(base: Architecture, files: list[Path], weight: float) -> Architecture:
    """`base` plus the scores in these files."""
    added = {"score_file": {"files": [str(path) for path in files], "weight": weight}}
    return Architecture((*base.scorers, "score_file"), settings=base.settings | added)


class Corpus:
    """`scores` is a folder with files such as mc500.dev_biutee.scores, or None."""

    def __init__(
        self, name: str, settings: Settings, scores: Path | None, entailment: bool = False
    ) -> None:
        self.name, self.settings, self.entailment, self._scores = name, settings, entailment, scores
        loaded = load_splits(replace(settings.data, corpora=(name,)), SPLITS)
        self._examples = {split: parts[0] for split, parts in loaded.items()}
        self.graded: Splits = ("test",) if "test" in loaded else ("dev",)
        self._encoded: dict[str, list[Encoded]] = {}
        self._models: dict[str, list[Model]] = {}

    def score_files(self, system: str, splits: Splits = (), needed: bool = True) -> list[Path]:
        """One file for each split, or none at all if no folder of scores was given."""
        names = [f"{self.name}.{split}_{system}.scores" for split in splits or self._examples]
        paths = [self._scores / name for name in names] if self._scores else []
        for path in paths:
            if needed and not path.is_file():
                raise InputError(f"{self._scores}: holds no {path.name}")
        return [path for path in paths if path.is_file()]

    def prepare(self, models: Sequence[Architecture], sources: tuple[Annotator, Vectors]) -> None:
        """Compute these models' features once, for all the rows."""
        inputs = [entry for each in models for entry in inputs_of(initial_model(each, 0))]
        extractor = Extractor(*sources, [*inputs, CLASS_TABLE])
        self._encoded = {split: encode(extractor, [x]) for split, x in self._examples.items()}

    def examples(self, splits: Splits) -> list[Example]:
        return [example for split in splits for example in self._examples[split]]

    def encoded(self, splits: Splits) -> list[Encoded]:
        return [question for split in splits for question in self._encoded[split]]

    def scores(self, models: Sequence[Model], splits: Splits) -> list[np.ndarray]:
        """Each question's [models, options] scores."""
        rows = zip(
            score_questions(models, self.encoded(splits)), self.examples(splits), strict=True
        )
        return [scores[:, canonical(example)[1]] for scores, example in rows]

    def fixed(self, architecture: Architecture) -> list[Model]:
        """A model with nothing to learn but a second stage's weight, which train+dev choose."""
        model = initial_model(architecture, 0).double()
        if model.stage:
            model.to(self.settings.trainer.device).stage.cache = Cache()  # type: ignore[union-attr]
            chosen_on = Split.whole(self.examples(DEVELOPMENT), self.encoded(DEVELOPMENT), 1)
            fit_stage_weights([model], chosen_on)
        return [model]

    def trained(
        self, architecture: Architecture, unseen: Splits, without: tuple[str, ...] = ()
    ) -> list[Model]:
        """A model for each seed, which never saw the `unseen` splits."""
        settings = self.settings
        training = DEVELOPMENT if settings.trainer.use_dev and "dev" not in unseen else ("train",)
        # Rows that differ only in whether VOTE is taken share their weights.
        key = repr((architecture.scorers, architecture.voters_apart, training, without))
        if key not in self._models:
            label = " + ".join(architecture.scorers) + "".join(f" - {each}" for each in without)
            print(f"{self.name}: training {label}", file=sys.stderr)
            recipe = replace(settings.recipe, without=settings.recipe.without + without)
            questions, device = self.encoded(training), settings.trainer.device
            self._models[key] = fit(architecture, questions, settings.runs, recipe, device)
        for model in self._models[key]:
            model.vote = architecture.vote
        return self._models[key]

    def credits(self, models: Sequence[Model], splits: Splits) -> np.ndarray:
        """[models, questions]"""
        return np.stack(
            list(map(row_credits, self.examples(splits), self.scores(models, splits))), 1
        )
