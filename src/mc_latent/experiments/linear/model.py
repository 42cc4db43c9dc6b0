"""Θ as one matrix, and the searches for z that read it."""

from collections.abc import Iterator

import torch
from torch import Tensor

from mc_latent.experiments.linear.enumeration import Enumeration, is_enumerable
from mc_latent.experiments.linear.forest import Forest
from mc_latent.experiments.linear.scorer import linear_scorers
from mc_latent.features.batch import Batch
from mc_latent.reader import Model
from mc_latent.scorers import LinearPotential

Search = Enumeration | Forest


class LinearModel:
    """A working copy of the linear scorers in a stack of R models. `weights` is [R, features]."""

    def __init__(self, model: Model) -> None:
        scorers = linear_scorers(model)
        self.names = set(scorers)
        self._listed = [each for each in scorers.values() if is_enumerable(each)]
        self._trees = [each for each in scorers.values() if not is_enumerable(each)]
        # Columns lie in the order in which the searches hand back their features.
        blocks = [scorer.nodes + scorer.edges for scorer in self._listed]
        blocks.append([potential for scorer in self._trees for potential in scorer.nodes])
        blocks.append([potential for scorer in self._trees for potential in scorer.edges])
        self._potentials = [potential for block in blocks for potential in block]
        widths = [sum(len(potential.table.features) for potential in block) for block in blocks]
        self.weights, self._scale, self._prior, self._effective = (
            model.temperature.new_zeros(len(model.temperature), sum(widths)) for _ in range(4)
        )
        self._blocks = self._effective.split(widths, 1)

    def searches(self, batch: Batch) -> list[Search]:
        """For a batch on the CPU. Their scores add up to those of the scorers."""
        *listed, node, edge = self._blocks
        searches: list[Search] = [
            Enumeration(scorer, batch, weights)
            for scorer, weights in zip(self._listed, listed, strict=True)
        ]
        return [*searches, Forest(self._trees, batch, node, edge)] if self._trees else searches

    def read(self) -> None:
        """Take the weights, scales and priors that the modules hold now."""
        for name, matrix in {
            "weight": self.weights,
            "scale": self._scale,
            "prior": self._prior,
        }.items():
            for potential, columns in self._columns(matrix):
                columns.copy_(getattr(potential, name).detach())
        self.refresh()

    def write(self) -> None:
        """Hand the weights back to the modules."""
        for potential, columns in self._columns(self.weights):
            potential.weight.detach().copy_(columns)

    def set_gradient(self, coefficients: Tensor, features: list[Tensor]) -> None:
        """To the sum of the options' Φ, as the searches gave it, times `coefficients` [R, 1, T]."""
        if features:
            self.weights.grad = coefficients.bmm(torch.cat(features, -1)).squeeze(1) * self._scale

    def refresh(self) -> None:
        """Let the searches see a change to `weights`, as `LinearPotential` would count it."""
        torch.addcmul(self._prior, self.weights, self._scale, out=self._effective)

    def _columns(self, matrix: Tensor) -> Iterator[tuple[LinearPotential, Tensor]]:
        start = 0
        for potential in self._potentials:
            width = len(potential.table.features)
            yield potential, matrix.narrow(1, start, width)
            start += width
