"""The `neural` model's hidden variables and tables, from a frozen encoder's word states."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from mc_latent.features.language_model.pretrained import Pretrained, pretrained
from mc_latent.features.neural.arcs import ARC_MEASURES, Arcs, Shape, arcs
from mc_latent.features.neural.encoder import Encoder, shared_encoder
from mc_latent.features.neural.guide import guide_attention
from mc_latent.features.neural.lattice import Lattice, lattice
from mc_latent.features.neural.states import COSINE_MEASURES, STATE_MEASURES
from mc_latent.features.neural.words import WORD_MEASURES
from mc_latent.features.question import Question
from mc_latent.features.structures import Structure, Variables
from mc_latent.features.table import Feature, Scope, Table
from mc_latent.text.pretrained import Precision

TYPICAL = (
    dict.fromkeys(("name", "verb", "subject", "root", "same form"), 0.2)
    | dict.fromkeys(("same relation", "like words before", "like heads", "subject token"), 0.2)
    | dict.fromkeys(("option's word", "noun", "same stem", "cosine with the sentence"), 0.4)
    | dict.fromkeys(("match", "same part of speech", "position", *list(COSINE_MEASURES)[:-1]), 0.5)
    | dict.fromkeys(("rarity", "frequency", "sentence like the question"), 0.6)
    | dict.fromkeys(("in the passage", "best match", "best spelling", "content token"), 0.9)
    | {"frequent token": 0.8, "sentence length": 0.9, "short of the best": -0.4}
)
"""Features' means on MCTest, where they are far from 0. Networks learn better without them."""
_LEFT_TO_THE_GUIDE = (
    {"sentence like the question", "short of the likest sentence", "like the wh-word"}
    | {"like the asked-for noun", "before or after, as asked", "first or last, as asked"}
    | {"an outcome", "a cause", "only imagined", "position", "first mention", "quoted token"}
    | {"in a time clause", "one or zero", "quantifier"}
    | {name for name in WORD_MEASURES if name.startswith("asks ")} - {"asks what is not so"}
)
"""Cues to where an answer lies, which add nothing beside a guide."""


class _Rows(Table):
    """A table whose one feature is a whole row of numbers."""

    def extract(self, question: Question) -> np.ndarray:
        return self.features[0].compute(question)


@dataclass(frozen=True)
class NeuralInputs:
    """What one encoder and one shape of tree put in a batch. Nothing loads until it is needed."""

    name: str
    precision: Precision
    shape: Shape
    guide_name: str | None = None

    @property
    def encoder(self) -> Encoder:
        return shared_encoder(self.name, self.precision)

    @property
    def guide(self) -> Pretrained | None:
        if self.guide_name is None:
            return None
        return pretrained(self.guide_name, torch.device("cpu"), self.precision, True)

    def structure(self) -> Structure:
        return Structure(f"{self._kind} tree ({self.shape})", "q∘a", self._variables, self._version)

    def word_table(self) -> Table:
        return self._table("words", "word", WORD_MEASURES, self._lattice)

    def cosine_table(self) -> Table:
        return self._table("cosines", "state", COSINE_MEASURES, self._lattice)

    def state_table(self) -> Table:
        return self._table("tokens", "state", STATE_MEASURES, self._lattice)

    def arc_table(self) -> Table:
        return self._table("arcs", "state pair", ARC_MEASURES, self._arcs, f" ({self.shape})")

    def guide_tables(self) -> tuple[Table, Table]:
        """What the guide saw at each token of the shortlist, and each state's place among those."""
        place = {"place": (lambda x: x.place, "The token's position in the shortlist.")}
        about = "Where the guide, which read the question and no option, expects the answer."
        seen = Feature("guide", "guide", self._guide_rows, description=about)
        return (
            _Rows("guide", "token", (seen,), self._version),
            self._table("places", "state", place, self._lattice),
        )

    @property
    def _kind(self) -> str:
        return "guided" if self.guide_name else "neural"

    def _guide_rows(self, question: Question) -> np.ndarray:
        """[1, tokens, 1 + heads]: the token's slot, counted from 1, then its attention's roots."""
        attention = guide_attention(question, self.guide)  # type: ignore[arg-type]
        rows = np.c_[self._lattice(question).places.slots + 1, np.sqrt(attention)]
        return rows[None].astype(np.float16)

    def _table(
        self,
        group: str,
        scope: Scope,
        measures: Mapping[str, tuple[Callable[[Any], np.ndarray], str]],
        source: Callable[[Question], Any],
        suffix: str = "",
    ) -> Table:
        features = tuple(
            Feature(name, group, partial(self._measure, compute, source), description=description)
            for name, (compute, description) in measures.items()
            if not (self.guide_name and name in _LEFT_TO_THE_GUIDE)
        )
        return Table(f"{self._kind} {group}{suffix}", scope, features, self._version)

    def _measure(
        self,
        compute: Callable[[Any], np.ndarray],
        source: Callable[[Question], Any],
        question: Question,
    ) -> np.ndarray:
        return self._lattice(question).arranged(compute(source(question)))

    def _lattice(self, question: Question) -> Lattice:
        return lattice(question, self.encoder, self.guide)

    def _arcs(self, question: Question) -> Arcs:
        return arcs(self._lattice(question), self.shape)

    def _variables(self, question: Question) -> Variables:
        return self._arcs(question).variables()

    def _version(self) -> str:
        models: list[Encoder | Pretrained | None] = [self.encoder, self.guide]
        return repr([(each.files.identity, each.dtype) for each in models if each])
