"""The lexical matchers of Smith et al. 2015 and Richardson et al. 2013."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import nn

from mc_latent.features.batch import Batch
from mc_latent.features.smith import COMPONENTS, RICHARDSON, Reading, sentence_table, smith_table
from mc_latent.features.table import Table
from mc_latent.scorers.contract import Inference
from mc_latent.scorers.potentials import LinearPotential, OptionScorer


class _Matcher(OptionScorer):
    """A table under given weights. Unless they are `fixed`, all but the zeros are learned."""

    def __init__(self, table: Table, weights: Sequence[float], fixed: bool, stemming: bool) -> None:
        features = tuple(
            replace(feature, prior=weight if fixed or weight == 0 else None)
            for feature, weight in zip(table.features, weights, strict=True)
        )
        super().__init__(LinearPotential(replace(table, features=features)))
        self.inputs = (sentence_table(stemming),)

    def infer(self, batch: Batch) -> Inference:
        """The scores, and one point of support that the two best sentences share by overlap."""
        overlap = batch.features[self.inputs[0].name][..., 0]
        best = overlap.argsort(dim=-1, descending=True, stable=True)[..., :2]
        shares = nn.functional.normalize(overlap.gather(-1, best), p=1, dim=-1)
        return Inference(self(batch), torch.zeros_like(overlap).scatter(-1, best, shares))


class SmithScorer(_Matcher):
    """Smith et al.'s system. The weights are their MC500 ones; 0 switches a component off.

    `reading` is "paper", the system as its text tells it, or "authors", as their scores show it.
    """

    name = "smith"
    symbol = "Smith"
    description = "Smith et al.'s word matching, in a window that slides over the passage."

    def __init__(
        self,
        *,
        windows: float = 1.0,
        whole_story: float = 6.0,
        two_sentences: float = 1.0,
        distance: float = 11.0,
        stemming: bool = True,
        coreference: bool = True,
        negation: bool = True,
        reading: Reading = "paper",
        fixed: bool = False,
    ) -> None:
        given = {
            "windows": windows,
            "whole_story": whole_story,
            "two_sentences": two_sentences,
            "distance": distance,
        }
        weights = [
            given[each.setting] * (coreference or not each.coreference)
            for each in COMPONENTS[reading]
        ]
        super().__init__(smith_table(stemming, negation, reading), weights, fixed, stemming)
        self.stemming, self.negation, self.reading = stemming, negation, reading


class SlidingWindowScorer(_Matcher):
    """Richardson et al.'s baseline: SW+D, or SW with `distance=0`."""

    name = "sliding_window"
    symbol = "SW"
    description = "Counts shared words in a window that slides over the passage."

    def __init__(self, *, distance: float = 1.0, fixed: bool = False) -> None:
        super().__init__(RICHARDSON, [1.0, distance], fixed, stemming=False)
