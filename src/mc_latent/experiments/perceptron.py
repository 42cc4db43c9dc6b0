"""Algorithm 2, for one model or for a stack of them at once."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby

import torch
from torch import Tensor

from mc_latent.features.batch import Batch, Encoded, batches
from mc_latent.optim import AveragedPerceptron, perceptron_loss
from mc_latent.reader import Model

_LOOKAHEAD = 6


class PerceptronFit:
    """Trains a stack of R models, each on its own subset of the questions, in their order.

    `trains_on` is [R, questions] and `rates` is [R]. Each model ends with the weights that it
    would have reached alone.
    """

    def __init__(
        self, model: Model, questions: Sequence[Encoded], trains_on: Tensor, rates: Tensor
    ) -> None:
        self.model = model
        like = model.temperature
        self._rates = rates.to(like)
        self._sums = {key: torch.zeros_like(value) for key, value in model.named_parameters()}
        self._steps = torch.zeros_like(self._rates)
        # Weights change only at a mistake, so a lone model can score several questions ahead.
        size = _LOOKAHEAD if len(rates) == 1 else 1
        self._stretches: list[tuple[Tensor, list[Batch]]] = []
        members = zip(trains_on.T.tolist(), questions, strict=True)
        for learners, stretch in groupby(members, key=lambda member: member[0]):
            if any(learners):
                grouped = batches((question for _, question in stretch), size)
                moved = [batch.to(like.device, like.dtype) for batch in grouped]
                self._stretches.append((torch.tensor(learners).to(like), moved))

    def run_epoch(self) -> Tensor:
        """One pass over the questions. Returns each model's share of mistakes: [R]."""
        steps_before, mistakes = self._steps.clone(), torch.zeros_like(self._steps)
        for learners, stretch in self._stretches:
            # A model's average covers only the stretches that it learns from.
            optimizer = AveragedPerceptron(self.model.parameters(), lr=1.0)
            for batch in stretch:
                mistakes += self._learn(batch, optimizer, learners)
            steps = learners * sum(map(len, stretch))
            self._steps += steps
            with optimizer.averaged():
                for key, weight in self.model.named_parameters():
                    self._sums[key] += weight.detach() * _per_model(steps, weight)
        return mistakes / (self._steps - steps_before)

    def result(self) -> Model:
        """The stack with its weights averaged over all steps so far."""
        averaged = deepcopy(self.model)
        for key, weight in averaged.named_parameters():
            weight.data = self._sums[key] / _per_model(self._steps, weight)
        return averaged

    def state_dict(self) -> dict[str, Tensor]:
        """All that changes between epochs. Copying into these tensors resumes a fit."""
        sums = {f"sum.{key}": value for key, value in self._sums.items()}
        return {**self.model.state_dict(), **sums, "steps": self._steps}

    def _learn(self, batch: Batch, optimizer: AveragedPerceptron, learners: Tensor) -> Tensor:
        mistakes = torch.zeros_like(learners)
        done = 0
        while done < len(batch):
            scores = self.model(batch)
            wrong = (scores.argmax(-1) != batch.answer) * learners[:, None]
            ahead = wrong.any(0).tolist()[done:]
            if True not in ahead:
                optimizer.skip(len(ahead))
                break
            optimizer.skip(ahead.index(True))
            mistake = done + ahead.index(True)
            answer = batch.answer[mistake].expand(len(learners))
            losses = perceptron_loss(scores[:, mistake], answer, "none")
            losses.backward(self._rates * learners)
            optimizer.step()
            self.model.zero_grad()
            mistakes += wrong[:, mistake]
            done = mistake + 1
        return mistakes


def _per_model(values: Tensor, weight: Tensor) -> Tensor:
    return values.view(-1, *[1] * (weight.ndim - 1))
