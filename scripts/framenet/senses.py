"""Learns to choose among a word's senses: a softmax over its candidates, with an L2 penalty."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.sparse import csr_array

from mc_latent.text.frames.context import Candidate
from mc_latent.text.frames.lexicon import Lexicon
from scripts.framenet.inventory import Instance

PENALTY = 0.5
EXEMPLAR_WEIGHT = 0.5
SMALLEST_WEIGHT = 0.12
"""Smaller context weights are dropped, to keep the file small."""
STEPS_PER_UNIT = 20
"""Weights are stored as integers, in these steps."""

_NAMES_WORDS = re.compile("[=<>~]")
_Column = tuple[str, int | str, str]
"""A table of the lexicon, an entry of it, and a feature."""


class SenseProblem:
    """The design matrix, built once for all folds: a row for each instance's each candidate."""

    def __init__(self, lexicon: Lexicon, instances: list[Instance]) -> None:
        self.lexicon = lexicon
        self.columns: dict[_Column, int] = defaultdict(count().__next__)
        indices, row_ends, sizes, answers, sources = array("i"), [0], [], [], []
        for instance in instances:
            is_found = any(candidate.sense == instance.sense for candidate in instance.found)
            candidates = instance.found if is_found else instance.given
            if len(candidates) < 2:
                continue
            features = sorted(instance.context.features(instance.trigger))
            for candidate in candidates:
                columns = self._columns(candidate, features, is_exemplar=not instance.source)
                indices.extend(map(self.columns.__getitem__, columns))
                row_ends.append(len(indices))
                answers.append(candidate.sense == instance.sense)
            sizes.append(len(candidates))
            sources.append(instance.source)
        self.matrix = csr_array((np.ones(len(indices)), indices, row_ends))
        self.sizes, self.answers, self.sources = map(np.array, (sizes, answers, sources))

    def _columns(
        self, candidate: Candidate, features: list[str], *, is_exemplar: bool
    ) -> Iterator[_Column]:
        sense = self.lexicon.senses[candidate.sense]
        # Every sense has about as many exemplars, so only running text says which is common.
        yield "exemplar" if is_exemplar else "bias", candidate.sense, ""
        yield "exemplar" if is_exemplar else "frame bias", sense.frame, ""
        yield "link", candidate.link, ""
        for feature in features:
            yield "frame", sense.frame, feature
            # Features that name words are too sparse to learn for each sense as well.
            if not _NAMES_WORDS.search(feature):
                yield "sense", candidate.sense, feature

    def fit(self, held_out: set[str]) -> Lexicon:
        """The lexicon with weights learned from the exemplars and all other documents."""
        importance = np.where(self.sources == "", EXEMPLAR_WEIGHT, 1.0)
        importance[np.isin(self.sources, list(held_out))] = 0
        starts, per_row = np.cumsum(self.sizes) - self.sizes, importance.repeat(self.sizes)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = self.matrix @ weights
            log_p = scores - np.logaddexp.reduceat(scores, starts).repeat(self.sizes)
            value = PENALTY / 2 * weights @ weights - importance @ log_p[self.answers]
            errors = per_row * (np.exp(log_p) - self.answers)
            return value, self.matrix.T @ errors + PENALTY * weights

        start, options = np.zeros(len(self.columns)), {"maxiter": 80, "maxcor": 5}
        weights = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        return self._stored(dict(zip(self.columns, weights.tolist(), strict=True)))

    def _stored(self, weights: dict[_Column, float]) -> Lexicon:
        tables: dict[str, dict] = defaultdict(lambda: defaultdict(dict))
        for (table, entry, feature), weight in weights.items():
            if not feature or abs(weight) >= SMALLEST_WEIGHT:
                tables[table][entry][feature] = round(weight * STEPS_PER_UNIT)
        senses = [
            replace(
                sense,
                bias=tables["bias"][number].get("", 0)
                + tables["frame bias"][sense.frame].get("", 0),
                weights=tables["sense"][number],
            )
            for number, sense in enumerate(self.lexicon.senses)
        ]
        links = {link: entry[""] for link, entry in tables["link"].items()}
        return replace(
            self.lexicon, senses=senses, frame_weights=dict(tables["frame"]), link_weights=links
        )
