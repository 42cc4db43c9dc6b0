"""Algorithm 2, for one model or for a stack of them at once."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from mc_latent.experiments.linear import LinearModel, Search
from mc_latent.features.batch import Batch, Encoded, batches
from mc_latent.optim import AveragedPerceptron
from mc_latent.reader import Model

_LOOKAHEAD = 4


@dataclass(frozen=True)
class _Block:
    """Q consecutive questions, scored together."""

    answers: np.ndarray
    padding: np.ndarray
    """[Q, O]: -inf at padded options, else 0."""
    searches: list[Search]
    batch: Batch | None
    """Kept only if some scorer runs as a module."""


class PerceptronFit:
    """Trains a stack of R models, each on its own subset of the questions, in their order.

    `trains_on` is [R, questions] and `rates` is [R]. Each model ends with the weights that it
    would have reached alone. Scorers that are not plain sums of `LinearPotential`s learn by
    autograd, which is slower.
    """

    def __init__(
        self, model: Model, questions: Sequence[Encoded], trains_on: Tensor, rates: Tensor
    ) -> None:
        self.model = model
        self._questions, self._trains_on = questions, trains_on
        self._rates = rates.numpy(force=True)
        self._linear = LinearModel(model)
        self._others = torch.nn.ModuleList(
            scorer for name, scorer in model.scorers.items() if name not in self._linear.names
        )
        self._sums = {key: torch.zeros_like(value) for key, value in model.named_parameters()}
        self._steps = model.temperature.new_zeros(len(rates))

    def run_epoch(self) -> Tensor:
        """One pass over the questions. Returns each model's share of mistakes: [R]."""
        steps_before, mistakes = self._steps.clone(), np.zeros(len(self._rates))
        self._linear.read()
        for learners, blocks in self._stretches:
            # A model's average covers only the stretches that it learns from.
            weights = [self._linear.weights, *self._others.parameters()]
            optimizer = AveragedPerceptron(weights, lr=1.0)
            with torch.inference_mode(not self._others):
                for block in blocks:
                    self._learn(block, optimizer, learners, mistakes)
            steps = self._steps.new_tensor(learners * sum(len(block.answers) for block in blocks))
            self._steps += steps
            with optimizer.averaged():
                self._linear.write()
                for key, weight in self.model.named_parameters():
                    self._sums[key] += weight.detach() * _per_model(steps, weight)
        self._linear.write()
        return self._steps.new_tensor(mistakes) / (self._steps - steps_before)

    def result(self) -> Model:
        """The stack with its weights averaged over all steps so far, if there were any."""
        averaged = deepcopy(self.model)
        for key, weight in averaged.named_parameters():
            steps = _per_model(self._steps, weight)
            weight.data = torch.where(steps > 0, self._sums[key] / steps, weight.data)
        return averaged

    def state_dict(self) -> dict[str, Tensor]:
        """All that changes between epochs. Copying into these tensors resumes a fit."""
        sums = {f"sum.{key}": value for key, value in self._sums.items()}
        return {**self.model.state_dict(), **sums, "steps": self._steps}

    @cached_property
    def _stretches(self) -> list[tuple[np.ndarray, list[_Block]]]:
        """Runs of questions that the same models learn from, and a mask [R] of those models."""
        # Weights change only at a mistake, so a lone model can score several questions ahead.
        size = _LOOKAHEAD if len(self._rates) == 1 else 1
        members = zip(self._trains_on.T.tolist(), self._questions, strict=True)
        return [
            (np.array(learners), list(map(self._block, batches((q for _, q in stretch), size))))
            for learners, stretch in groupby(members, key=lambda member: member[0])
            if any(learners)
        ]

    def _block(self, batch: Batch) -> _Block:
        like = self._steps
        return _Block(
            batch.answer.numpy(),
            np.where(batch.option_mask.numpy(), 0, -np.inf),
            self._linear.searches(batch),
            batch.to(like.device, like.dtype) if self._others else None,
        )

    def _learn(
        self,
        block: _Block,
        optimizer: AveragedPerceptron,
        learners: np.ndarray,
        mistakes: np.ndarray,
    ) -> None:
        """Lines 6 to 12 for each question of a block, which is scored again after each update."""
        shape = (len(learners), *block.padding.shape)
        runs, done = np.arange(len(learners)), 0
        while done < len(block.answers):
            found = [search() for search in block.searches]
            outputs = [scorer(block.batch).expand(shape) for scorer in self._others]
            parts = [scores for scores, _ in found] + [scores.flatten(1) for scores in outputs]
            scores = sum(parts[1:], parts[0]).numpy(force=True).reshape(shape)
            guesses = (scores + block.padding).argmax(-1)
            wrong = (guesses != block.answers) & learners[:, None]
            ahead = wrong.any(0).tolist()[done:]
            if True not in ahead:
                optimizer.skip(len(ahead))
                return
            optimizer.skip(ahead.index(True))
            mistake = done + ahead.index(True)

            # The gradient is C · (Φ(x, ŷ) - Φ(x, y*)), so these are the options' coefficients.
            signs, rates = np.zeros(shape), self._rates * wrong[:, mistake]
            signs[runs, mistake, guesses[:, mistake]] = rates
            signs[:, mistake, block.answers[mistake]] = -rates
            coefficients = torch.from_numpy(signs.reshape(len(runs), 1, -1)).to(self._steps)
            features = [phi for _, find_features in found for phi in find_features()]
            self._linear.set_gradient(coefficients, features)
            if learned := [scores for scores in outputs if scores.requires_grad]:
                torch.autograd.backward(learned, [coefficients.view(shape)] * len(learned))
            optimizer.step()
            self._linear.refresh()
            if learned:
                self._others.zero_grad()
            mistakes += wrong[:, mistake]
            done = mistake + 1


def _per_model(values: Tensor, weight: Tensor) -> Tensor:
    return values.view(-1, *[1] * (weight.ndim - 1))
