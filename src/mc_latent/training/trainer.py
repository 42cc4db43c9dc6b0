"""Training one model: by the compiled perceptron if it is linear, else through autograd."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from boltons.iterutils import chunked
from torch import Tensor, nn
from torch.optim import Optimizer

from mc_latent.errors import InputError
from mc_latent.features.batch import Encoded
from mc_latent.model.model import Model
from mc_latent.optim import (
    AveragedPerceptron,
    margin_loss,
    marginal_likelihood_loss,
    perceptron_loss,
)
from mc_latent.scorers import inputs_of
from mc_latent.training.lessons import Lesson, Lessons
from mc_latent.training.linear import LinearModel
from mc_latent.training.recipe import Recipe, Run

MakeOptimizer = Callable[[list[dict[str, Any]]], Optimizer]
"""From parameter groups to an optimizer, such as `partial(torch.optim.RMSprop, lr=0.01)`."""

_EVIDENCE_WEIGHT = 0.15
"""Of holding alignments to the evidence, beside a likelihood. At 1 it cost accuracy."""
_LOSSES: dict[str, Callable[..., Tensor]] = {
    "perceptron": perceptron_loss,
    "margin": margin_loss,
    "softmax": marginal_likelihood_loss,
    "marginal_likelihood": marginal_likelihood_loss,
}
_MARGINS = {"perceptron": 0.0, "margin": 1.0}
_TORCH_OPTIMIZERS = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "sgd": torch.optim.SGD}


class Trainer:
    """Trains a scorer or a `Model` in place, an epoch at a time, on its own device and dtype.

    Algorithm 2 on a sum of `LinearPotential`s runs as one compiled loop on the CPU, and leaves the
    weights and the optimizer as their own steps would. Anything else goes through `forward`.

    Args:
        module: Any module from a `Batch` to scores.
        questions: From `Extractor.encode`.
        recipe: The loss, the optimizer, the batches and the number of epochs.
        runs: One `Run`: the seed and the rate.
        optimizer: Your own, or a function that makes it, in place of the recipe's. Its rate is
            left alone, while that of the recipe's torch optimizer falls linearly to 0.
    """

    def __init__(
        self,
        module: nn.Module,
        questions: Sequence[Encoded] | Lessons,
        recipe: Recipe = Recipe(),
        runs: Sequence[Run] = (Run(),),
        optimizer: Optimizer | MakeOptimizer | None = None,
    ) -> None:
        if len(runs) != 1:
            raise InputError(f"runs: a Trainer takes one, not {len(runs)}; `fit` takes several")
        self.model = module if isinstance(module, Model) else Model({"scorer": module})
        self.epoch = 0
        self._lessons = questions if isinstance(questions, Lessons) else Lessons(questions, recipe)
        self._recipe, self._run = recipe, runs[0]
        self._weights = learned_weights(self.model, recipe)
        if not self._weights:
            raise InputError("the model has no weight to learn")
        self._like = next(iter(self._weights.values())).detach()
        groups = self._groups(self._run.rate)
        self._first_rates = []
        if isinstance(optimizer, Optimizer):
            self.optimizer = optimizer
        elif optimizer is not None:
            self.optimizer = optimizer([{"params": group["params"]} for group in groups])
        elif recipe.optimizer_name == "perceptron":
            self.optimizer = AveragedPerceptron(groups)
        else:
            kind = _TORCH_OPTIMIZERS[recipe.optimizer_name]
            self.optimizer = kind(groups, weight_decay=recipe.weight_decay)
            self._first_rates = [group["lr"] for group in groups]
        self._averager = self.optimizer if isinstance(self.optimizer, AveragedPerceptron) else None
        self._linear = LinearModel.of(self.model) if recipe.is_online and not optimizer else None
        if self._linear:
            self._packed = self._lessons.packed(self._linear.form)

    @property
    def is_compiled(self) -> bool:
        """Whether epochs run in the compiled loop, which other threads can run beside."""
        return self._linear is not None

    def run_epoch(self) -> list[float]:
        """One pass over the questions. Returns the run's share of mistakes, in a list."""
        if self._first_rates and self.epoch >= self._recipe.epochs:
            raise InputError(f"the rate has fallen to 0 after the recipe's {self.epoch} epochs")
        order = self._lessons.order(self._run, self.epoch)
        if self._linear and self._averager:
            margin = _MARGINS[self._recipe.loss]
            mistakes = self._linear.learn(self._packed, order, margin, self._averager)
        else:
            steps, wrong = chunked(order, self._recipe.step_size), []
            with self._learning():
                for number, places in enumerate(steps):
                    self._set_rates(self.epoch + number / len(steps))
                    wrong += self._learn(self._lessons.of(places, self._like))
            mistakes = int(torch.cat(wrong).sum())
        self.epoch += 1
        if not torch.stack([each.isfinite().all() for each in self._weights.values()]).all():
            raise InputError(f"training diverged in epoch {self.epoch}; try a lower rate")
        return [mistakes / len(order)]

    @contextmanager
    def result(self) -> Iterator[Model]:
        """The model as it would be if training ended now: averaged, under the perceptron."""
        with self._averager.averaged() if self._averager else nullcontext():
            yield self.model

    def state_dict(self) -> dict[str, Tensor]:
        """All that changes between epochs, as plain tensors."""
        state = {f"model/{key}": value for key, value in self.model.state_dict().items()}
        # The optimizer's own `state_dict` would import the compiler, which takes a second.
        groups = self.optimizer.param_groups
        for index, weight in enumerate(each for group in groups for each in group["params"]):
            values = self.optimizer.state.get(weight, {})
            state |= {f"optimizer/{index}/{key}": value for key, value in values.items()}
        if self._averager:
            state["steps"] = torch.as_tensor(groups[0]["steps"])
        return state | {"epoch": torch.tensor(self.epoch)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        """Resume exactly."""
        self.epoch = int(state["epoch"])
        self.model.load_state_dict(under("model/", state))
        optimizer: dict[str, Any] = self.optimizer.state_dict() | {"state": {}}
        for path, value in under("optimizer/", state).items():
            index, key = path.split("/")
            optimizer["state"].setdefault(int(index), {})[key] = value.clone()
        for group in optimizer["param_groups"] if self._averager else ():
            group["steps"] = int(state["steps"])
        self.optimizer.load_state_dict(optimizer)

    def _groups(self, rate: float) -> list[dict[str, Any]]:
        by_factor: dict[float, list[Tensor]] = {}
        for name, weight in self._weights.items():
            factors = [each for part, each in self._recipe.rate_factors.items() if part in name]
            by_factor.setdefault(factors[-1] if factors else 1.0, []).append(weight)
        return [{"params": each, "lr": rate * factor} for factor, each in by_factor.items()]

    def _set_rates(self, epochs_done: float) -> None:
        for group, rate in zip(self.optimizer.param_groups, self._first_rates, strict=False):
            group["lr"] = rate * (1 - epochs_done / self._recipe.epochs)

    @contextmanager
    def _learning(self) -> Iterator[None]:
        """Dropout on, with draws that depend on the seed and the epoch alone."""
        was_training, devices = self.model.training, [self._like.device] * self._like.is_cuda
        with torch.random.fork_rng(devices), torch.enable_grad():
            seed = int(np.random.SeedSequence([self._run.seed, self.epoch]).generate_state(1)[0])
            (torch if devices else torch.default_generator).manual_seed(seed)
            self.model.train()
            try:
                yield
            finally:
                self.model.train(was_training)

    def _learn(self, lessons: Sequence[Lesson]) -> list[Tensor]:
        """Lines 6 to 12 of Algorithm 2, for any loss. Returns which questions were got wrong."""
        weights, mistakes = list(self._weights.values()), []
        for weight in weights:
            weight.grad = None
        # A right answer moves nothing, but to look would make a GPU wait at every step.
        skips = self._averager and self._recipe.loss == "perceptron" and self._like.is_cpu
        for lesson in lessons:
            scores = self.model(lesson.batch, self._recipe.loss == "marginal_likelihood")
            batch, ruled = lesson.batch, scores.detach()
            for scorer in self.model.scorers.values():
                if overrule := getattr(scorer, "overrule", None):
                    ruled = ruled + overrule(ruled, batch, self.model.temperature)
            mistakes.append(ruled.argmax(-1) != batch.answer)
            if skips and not lesson.is_marked and (scores.argmax(-1) == batch.answer).all():
                continue
            if (loss := self._loss(scores, lesson)).requires_grad:
                loss.backward(inputs=weights)
        self.optimizer.step()
        return mistakes

    def _loss(self, scores: Tensor, lesson: Lesson) -> Tensor:
        loss, batch = self._recipe.loss, lesson.batch
        # A model that is trained further has scores on the scale that its temperature undoes.
        scale = 1 if loss in _MARGINS else self.model.temperature
        total = _LOSSES[loss](scores / scale, batch.answer, reduction="sum")
        if lesson.is_marked:
            scorers = [] if loss in _MARGINS else list(self.model.scorers.values())
            own = [each for each in scorers if hasattr(each, "evidence_loss")]
            total = total + evidence_loss(own, lesson).sum()
            free = {x.name for each in own for x in inputs_of(each)} & batch.trees.keys()
            if free != batch.trees.keys():
                # The rivals stay free, the right option's other alignments among them.
                trees = {**lesson.held.trees, **{name: batch.trees[name] for name in free}}
                held = self.model(replace(batch, trees=trees), loss == "marginal_likelihood")
                shortfall = (scores - held).gather(-1, batch.answer[:, None]).sum() / scale
                total = total + shortfall * (1 if loss in _MARGINS else _EVIDENCE_WEIGHT)
        return total if self._averager else total / self._recipe.step_size


def evidence_loss(scorers: Iterable[nn.Module], lesson: Lesson) -> Tensor:
    """[Q]: the sum of the `evidence_loss` of the scorers that give one."""
    methods = [getattr(each, "evidence_loss", None) for each in scorers]
    losses = [method(lesson.batch, lesson.marked) for method in methods if method]
    return sum((each for each in losses if each is not None), lesson.marked[:, 0] * 0.0)


def learned_weights(model: nn.Module, recipe: Recipe) -> dict[str, Tensor]:
    return {
        name: weight
        for name, weight in model.named_parameters()
        if weight.requires_grad and any(part in name for part in recipe.only or [""])
    }


def under(prefix: str, state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The part of a flat state whose keys start with `prefix`, without it."""
    return {k.removeprefix(prefix): value for k, value in state.items() if k.startswith(prefix)}
