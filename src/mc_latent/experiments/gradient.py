"""Training by Adam on a margin or likelihood loss."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from mc_latent.experiments.stacking import stack, unstack
from mc_latent.features.batch import Batch, Encoded, batches
from mc_latent.optim import margin_loss, marginal_likelihood_loss
from mc_latent.reader import Model

Loss = Literal["margin", "softmax", "marginal_likelihood"]
"""A hinge or a softmax over the best alignments' scores, or a softmax over all alignments."""

_BATCH_SIZE = 32
_INITIAL_SHRINK = 0.02
_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}


class GradientFit:
    """Has `PerceptronFit`'s interface. Each model's rate falls linearly to 0 over `epochs`."""

    def __init__(
        self,
        model: Model,
        questions: Sequence[Encoded],
        trains_on: Tensor,
        rates: Tensor,
        seeds: Sequence[int],
        loss: Loss,
        epochs: int,
        weight_decay: float,
    ) -> None:
        self._loss, self._epochs, self._rates, self._seeds = loss, epochs, rates.tolist(), seeds
        self._models = [unstack(model, index) for index in range(len(seeds))]
        self._weight_decay = weight_decay
        self._moments = {weight: _start(weight) for m in self._models for weight in m.parameters()}
        self._epoch = torch.zeros((), dtype=torch.long)
        self._subsets = [tuple(row.nonzero()[:, 0].tolist()) for row in trains_on]
        device = model.temperature.device
        self._batches = {
            subset: [
                batch.to(device) for batch in batches((questions[i] for i in subset), _BATCH_SIZE)
            ]
            for subset in set(self._subsets)
        }

    def run_epoch(self) -> Tensor:
        """One pass over the questions. Returns each model's share of mistakes: [R]."""
        mistakes = [self._run_epoch(index) for index in range(len(self._models))]
        self._epoch += 1
        return torch.tensor(mistakes)

    def result(self) -> Model:
        return stack(self._models)

    def state_dict(self) -> dict[str, Tensor]:
        """All that changes between epochs. Copying into these tensors resumes a fit."""
        state = {"epoch": self._epoch}
        for index, model in enumerate(self._models):
            for key, weight in model.named_parameters():
                tensors = {"weight": weight.detach(), **self._moments[weight]}
                state.update({f"{index}.{key}.{name}": value for name, value in tensors.items()})
        return state

    def _run_epoch(self, index: int) -> float:
        model, epoch = self._models[index], int(self._epoch)
        pool = self._batches[self._subsets[index]]
        order = np.random.default_rng([self._seeds[index], epoch]).permutation(len(pool))
        mistakes = 0
        for step, place in enumerate(order):
            progress = (epoch + step / len(pool)) / self._epochs
            mistakes += self._step(model, self._rates[index] * (1 - progress), pool[place])
        return mistakes / len(self._subsets[index])

    def _step(self, model: Model, rate: float, batch: Batch) -> int:
        scores = model(batch, marginalize=self._loss == "marginal_likelihood")
        criterion = margin_loss if self._loss == "margin" else marginal_likelihood_loss
        model.zero_grad()
        (criterion(scores, batch.answer, reduction="sum") / _BATCH_SIZE).backward()
        # The class torch.optim.Adam would import the compiler, which takes over a second.
        settings: dict[str, Any] = _ADAM | {"lr": rate, "weight_decay": self._weight_decay}
        for weight in model.parameters():
            if weight.grad is not None:
                mean, square, steps = self._moments[weight].values()
                adam([weight.data], [weight.grad], [mean], [square], [], [steps], **settings)
        return int((scores.argmax(-1) != batch.answer).sum())


def _start(weight: Tensor) -> dict[str, Tensor]:
    """Shrink a weight, and give Adam's state for it."""
    weight.data *= _INITIAL_SHRINK
    step = torch.zeros((), device=weight.device)
    return {"mean": torch.zeros_like(weight), "square": torch.zeros_like(weight), "step": step}
