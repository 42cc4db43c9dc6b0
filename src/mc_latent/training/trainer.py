"""The one training loop: any module, through its own `forward`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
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
from mc_latent.training.lessons import Curriculum, Lesson, Lessons, Step
from mc_latent.training.recipe import Recipe, Run
from mc_latent.training.stacking import is_stackable

MakeOptimizer = Callable[[list[dict[str, Any]]], Optimizer]
"""From parameter groups to an optimizer, such as `partial(torch.optim.RMSprop, lr=0.01)`."""

_LOOKAHEAD = 3
"""About the questions between two mistakes. More would only add padding."""
_EVIDENCE_WEIGHT = 0.15
"""Beside a likelihood. At 1, `neural` lost accuracy and evidence precision in cross-validation."""
_LOSSES: dict[str, Callable[..., Tensor]] = {
    "perceptron": perceptron_loss,
    "margin": margin_loss,
    "softmax": marginal_likelihood_loss,
    "marginal_likelihood": marginal_likelihood_loss,
}
_TORCH_OPTIMIZERS = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "sgd": torch.optim.SGD}


class Trainer:
    """Trains a scorer or a `Model` in place, an epoch at a time, on its own device and dtype.

    Args:
        module: Any module from a `Batch` to scores.
        questions: From `Extractor.encode`.
        recipe: The loss, the optimizer, the batches and the number of epochs.
        runs: The seed and the rate. Several need a `stack` of as many models, and the perceptron.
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
        self.model = module if isinstance(module, Model) else Model({"scorer": module})
        self.epoch = 0
        lessons = questions if isinstance(questions, Lessons) else Lessons(questions)
        self._recipe, self._seed = recipe, runs[0].seed
        self._weights = learned_weights(self.model, recipe)
        if not self._weights:
            raise InputError("the model has no weight to learn")
        like = next(iter(self._weights.values())).detach()
        # Each run of a stack has its own rate, which therefore weighs its loss.
        self._rates = like.new_tensor([[run.rate] for run in runs]) if len(runs) > 1 else None
        groups = self._groups(runs[0].rate if len(runs) == 1 else 1.0)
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
        self._device = like.device
        # A right answer moves nothing, but to look would make a GPU wait at every step.
        self._skips = bool(self._averager) and recipe.loss == "perceptron" and like.is_cpu
        # Between mistakes a lone model stands still, so it can score a few questions at once.
        self._looks_ahead = (
            self._skips
            and (len(runs), recipe.step_size, recipe.shuffles) == (1, 1, False)
            and is_stackable(self.model)
            and not (
                recipe.use_evidence and any(each.example.evidence for each in lessons.questions)
            )
        )
        size = _LOOKAHEAD if self._looks_ahead else recipe.step_size
        self._curriculum = Curriculum(lessons, runs, recipe, like, size)

    def run_epoch(self) -> list[float]:
        """One pass over the questions. Returns each run's share of mistakes."""
        if self._first_rates and self.epoch >= self._recipe.epochs:
            raise InputError(f"the rate has fallen to 0 after the recipe's {self.epoch} epochs")
        mistakes = []
        with self._learning():
            for number, step in enumerate(self._curriculum.steps(self.epoch)):
                self._set_rates(self.epoch + number / len(self._curriculum))
                mistakes += self._learn_ahead(step) if self._looks_ahead else self._learn(step)
        self.epoch += 1
        if not torch.stack([each.isfinite().all() for each in self._weights.values()]).all():
            raise InputError(f"training diverged in epoch {self.epoch}; try a lower rate")
        totals = torch.cat(mistakes, -1).sum(-1).numpy(force=True)
        return (totals / self._curriculum.counts).tolist()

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
            steps = state["steps"]
            group["steps"] = steps.to(self._device) if steps.ndim else int(steps)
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
        was_training, devices = self.model.training, [self._device] * (self._device.type == "cuda")
        with torch.random.fork_rng(devices), torch.enable_grad():
            seed = int(np.random.SeedSequence([self._seed, self.epoch]).generate_state(1)[0])
            (torch if devices else torch.default_generator).manual_seed(seed)
            self.model.train()
            try:
                yield
            finally:
                self.model.train(was_training)

    def _learn(self, step: Step) -> list[Tensor]:
        """Lines 6 to 12 of Algorithm 2, for any loss. Returns which questions were got wrong."""
        mistakes, moved = [], False
        for lesson in step.lessons:
            scores = self.model(lesson.batch, self._recipe.loss == "marginal_likelihood")
            wrong = scores.argmax(-1) != lesson.batch.answer
            if step.learners is not None:
                wrong = wrong * step.learners[:, None]
            mistakes.append(wrong)
            if self._skips and not lesson.taught and not wrong.any():
                continue
            self._differentiate(self._loss(scores, lesson, step.learners), afresh=not moved)
            moved = True
        if self._averager and not moved:
            self._averager.skip(rows=step.learners)
        elif self._averager:
            self._averager.step(rows=step.learners)
        elif moved:
            self.optimizer.step()
        return mistakes

    def _learn_ahead(self, step: Step) -> list[Tensor]:
        """`_learn` for each of a few questions in turn, which are scored again after an update."""
        mistakes: list[bool] = []
        for batch, _ in step.lessons:
            done = 0
            while done < len(batch):
                scores = self.model(batch)
                wrong = (scores.argmax(-1) != batch.answer).tolist()[done:]
                right = wrong.index(True) if any(wrong) else len(wrong)
                self.optimizer.skip(right)  # type: ignore[attr-defined]
                mistakes, done = mistakes + wrong[: right + 1], done + right + 1
                if any(wrong):
                    self._differentiate(perceptron_loss(scores[done - 1], batch.answer[done - 1]))
                    self.optimizer.step()
        return [torch.tensor(mistakes)]

    def _differentiate(self, loss: Tensor, afresh: bool = True) -> None:
        weights = list(self._weights.values())
        for weight in weights if afresh else ():
            weight.grad = None
        if loss.requires_grad:
            loss.backward(inputs=weights)

    def _loss(self, scores: Tensor, lesson: Lesson, learners: Tensor | None) -> Tensor:
        loss = self._recipe.loss
        answer = lesson.batch.answer.expand(scores.shape[:-1])
        # A model that is trained further has scores on the scale that its temperature undoes.
        is_hinge = loss in ("perceptron", "margin")
        scale = 1 if is_hinge else self.model.temperature
        losses = _LOSSES[loss](scores if is_hinge else scores / scale, answer, reduction="none")
        if lesson.taught:
            # The rivals stay free, the right option's other alignments among them.
            held = self.model(lesson.taught, loss == "marginal_likelihood")
            shortfall = (scores - held).gather(-1, answer[..., None]).squeeze(-1)
            losses = losses + (shortfall if is_hinge else _EVIDENCE_WEIGHT * shortfall / scale)
        if self._rates is not None:
            losses = losses * (self._rates if learners is None else self._rates * learners[:, None])
        return losses.sum() if self._averager else losses.sum() / self._recipe.step_size


def learned_weights(model: nn.Module, recipe: Recipe) -> dict[str, Tensor]:
    return {
        name: weight
        for name, weight in model.named_parameters()
        if weight.requires_grad and any(part in name for part in recipe.only or [""])
    }


def under(prefix: str, state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The part of a flat state whose keys start with `prefix`, without it."""
    return {k.removeprefix(prefix): value for k, value in state.items() if k.startswith(prefix)}
