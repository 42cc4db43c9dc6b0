"""Many seeds, rates and folds an epoch at a time. Those in the compiled loop share the cores."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import msgspec
import torch
from torch import Tensor

from mc_latent.features.batch import Encoded
from mc_latent.model.model import Architecture, Model
from mc_latent.training.initial import initial_models
from mc_latent.training.lessons import Lessons
from mc_latent.training.linear import LinearModel
from mc_latent.training.recipe import Recipe, Run
from mc_latent.training.splits import Split
from mc_latent.training.trainer import MakeOptimizer, Trainer, learned_weights, under


class Fitting:
    """Trains a model for each run. After each epoch, `models` hold what each would get alone.

    With `recipe.patience`, the models stop early by their accuracy on `dev`, and keep their
    starting weights if no epoch does as well.
    """

    def __init__(
        self,
        models: Sequence[Model],
        questions: Sequence[Encoded],
        runs: Sequence[Run],
        recipe: Recipe,
        dev: Split | None = None,
        optimizer: MakeOptimizer | None = None,
    ) -> None:
        recipe.check(models[0], dev is not None)
        self.models, self.epoch = list(models), 0
        for model, run in zip(models, runs, strict=True):
            model.eval().recipe = msgspec.to_builtins(recipe) | {"rate": run.rate}
        self._recipe, self._dev = recipe, dev if recipe.patience else None
        first = self._dev.accuracies(self.models) if self._dev else [0.0] * len(runs)
        # An epoch that ties with the start has also learnt the training questions.
        self._best_accuracy = torch.tensor(first, dtype=torch.float64) - 1e-9
        self._best_epoch = torch.zeros(len(runs), dtype=torch.long)
        self._graded: tuple[int, int, list[float]] = 0, 0, []
        self._latest = deepcopy(self.models) if self._dev else self.models
        self._trainers: list[tuple[Trainer, int, Model]] = []
        lessons = Lessons(questions, recipe)
        for row, model in enumerate(self._latest):
            for trainee in model.trainees():
                if learned_weights(trainee, recipe):
                    live = deepcopy(trainee)
                    # Rounding between epochs would change which later answers are wrong.
                    if recipe.is_online and LinearModel.of(live):
                        live.double()
                    trainer = Trainer(live, lessons, recipe, [runs[row]], optimizer)
                    self._trainers.append((trainer, row, trainee))

    @property
    def is_finished(self) -> bool:
        return self.epoch >= self._recipe.epochs or not self._trainers or not self._going().any()

    def run_epoch(self) -> list[float]:
        """One pass over the questions. Returns each run's share of mistakes; NaN once it stops."""
        going = self._going()
        trainers = {trainer: row for trainer, row, _ in self._trainers if going[row]}
        if all(each.is_compiled for each in trainers):
            with ThreadPoolExecutor(torch.get_num_threads()) as pool:
                shares = list(pool.map(Trainer.run_epoch, trainers))
        else:
            shares = [each.run_epoch() for each in trainers]
        # A run's voters come after its sum, whose mistakes are the ones to report.
        mistakes = dict(zip(reversed(trainers.values()), reversed(shares), strict=True))
        self.epoch += 1
        self._publish()
        if self._dev:
            for row, accuracy in enumerate(self.accuracies(self._dev)):
                if going[row] and accuracy > self._best_accuracy[row]:
                    self._best_accuracy[row], self._best_epoch[row] = accuracy, self.epoch
                    self.models[row].load_state_dict(self._latest[row].state_dict())
        return [mistakes[row][0] if going[row] else torch.nan for row in range(len(self.models))]

    def accuracies(self, split: Split) -> list[float]:
        """Each run's percent right after the last epoch."""
        if self._graded[:2] != (id(split), self.epoch):
            self._graded = id(split), self.epoch, split.accuracies(self._latest)
        return self._graded[2]

    def state_dict(self) -> dict[str, Tensor]:
        """All that changes between epochs, as plain tensors."""
        return {
            f"{number}/{key}": value
            for number, each in enumerate(self._stateful())
            for key, value in each.state_dict().items()
        } | {"epoch": torch.tensor(self.epoch), "best": self._best_accuracy, "at": self._best_epoch}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        """Resume exactly."""
        self.epoch = int(state["epoch"])
        self._best_accuracy, self._best_epoch = state["best"].clone(), state["at"].clone()
        for number, each in enumerate(self._stateful()):
            each.load_state_dict(under(f"{number}/", state))
        self._publish()

    def _stateful(self) -> list[Trainer | Model]:
        return [*(trainer for trainer, *_ in self._trainers), *(self.models if self._dev else ())]

    def _going(self) -> Tensor:
        return self.epoch - self._best_epoch < (self._recipe.patience or torch.inf)

    def _publish(self) -> None:
        for trainer, _, trainee in self._trainers:
            with trainer.result() as trained:
                trainee.load_state_dict(trained.state_dict())


def fit(
    architecture: Architecture,
    questions: Sequence[Encoded],
    runs: Sequence[Run] = (Run(),),
    recipe: Recipe = Recipe(),
    device: torch.device | str = "cpu",
) -> list[Model]:
    """A new, trained model for each run."""
    models = [each.to(device) for each in initial_models(architecture, questions, runs, recipe)]
    fitting = Fitting(models, questions, runs, recipe)
    while not fitting.is_finished:
        fitting.run_epoch()
    return models
