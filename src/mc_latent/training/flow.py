"""The one flow of `Reader.fit` and `mc-latent train`: folds, epochs, the curve and calibration."""

from collections.abc import Callable, Sequence
from itertools import takewhile

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from mc_latent.model.model import Model
from mc_latent.training.calibration import can_calibrate, fit_stage_weights, fit_temperature
from mc_latent.training.cross_validation import assign_folds, out_of_fold
from mc_latent.training.fitting import Fitting
from mc_latent.training.recipe import Recipe, Run
from mc_latent.training.splits import Split
from mc_latent.training.trainer import MakeOptimizer

_CALIBRATION_FOLDS = 3
"""Two numbers are fitted on them, which is not worth more than twice the training again."""
_JUDGED_FOR_THE_CURVE = 64
"""A second stage takes about a second a question, so it counts its mistakes on this many."""

State = dict[str, Tensor]


class Flow:
    """Which models to train, and the held-out questions that choose among and calibrate them.

    Those are the `folds` if any, else `dev`, else a few folds of the first run: a model is far too
    sure of the answers that it has learnt. `calibrates=False` spares those.
    """

    def __init__(
        self,
        train: Split,
        dev: Split | None,
        runs: Sequence[Run],
        recipe: Recipe,
        folds: int | None = None,
        calibrates: bool = True,
    ) -> None:
        self._train, self._dev, self._recipe, self._reported = train, dev, recipe, list(runs)
        examples = train.examples
        folded: list[Run] = []
        self.held_out, self._calibrates = dev or train, calibrates or dev or folds
        if folds:
            fold_of = assign_folds(examples, folds)
            folded, self.held_out = out_of_fold(examples, train.encoded, fold_of, runs, len(runs))
        elif calibrates and not dev and recipe.epochs and len(examples) > 1:
            count = min(len({each.passage for each in examples}), _CALIBRATION_FOLDS)
            by_question = [number % _CALIBRATION_FOLDS for number in range(len(examples))]
            fold_of = assign_folds(examples, count) if count > 1 else by_question
            first = runs[:1]
            folded, self.held_out = out_of_fold(examples, train.encoded, fold_of, first, len(runs))
        self.runs = [*runs, *folded]
        """Each rate and seed on all the questions, then without each fold. A model for each."""

    def train(
        self,
        models: Sequence[Model],
        validates: bool,
        optimizer: MakeOptimizer | None = None,
        resumed: State | None = None,
        save: Callable[[State], None] | None = None,
    ) -> Tensor:
        """Train in place. `save` gets the state after each epoch, with the curve as "curve".

        The curve is [epochs, runs, 2]: the whole model's share of mistakes, and if `validates`
        its held-out accuracy. It holds NaN for a run that has stopped.
        """
        recipe, count = self._recipe, len(self._reported)
        fitting = Fitting(models, self._train.encoded, self.runs, recipe, self._dev, optimizer)
        curve = torch.zeros(0, count, 2, dtype=torch.float64)
        if resumed:
            curve = resumed["curve"]
            fitting.load_state_dict(resumed)
        stride = -(-len(self._train.examples) // _JUDGED_FOR_THE_CURVE) if models[0].stage else 1
        sample = Split.whole(self._train.examples[::stride], self._train.encoded[::stride], count)
        epochs = takewhile(lambda _: not fitting.is_finished, range(len(curve), recipe.epochs))
        for _ in tqdm(epochs, "training", recipe.epochs, unit="epoch", initial=len(curve), delay=1):
            point = curve.new_full((count, 2), torch.nan)
            point[:, 0] = curve.new_tensor(fitting.run_epoch()[:count])
            if models[0].stage or models[0].vote:  # Training sees only the sum.
                wrong = 1 - curve.new_tensor(fitting.accuracies(sample)) / 100
                point[:, 0] = wrong.where(point[:, 0].isfinite(), torch.nan)
            if validates:
                point[:, 1] = curve.new_tensor(fitting.accuracies(self.held_out))
            curve = torch.cat([curve, point[None]])
            if save:
                save({**fitting.state_dict(), "curve": curve})
        return curve

    def calibrate(self, models: Sequence[Model]) -> int:
        """Fit the constants. Returns the run to keep: the first of the rate that does best."""
        if not self._calibrates:
            return 0
        fit_stage_weights(models, self.held_out)
        scores = self.held_out.score(models)
        accuracies = [each["all"] for each in self.held_out.grade(scores)]
        rates = np.array([run.rate for run in self._reported[: len(accuracies)]])
        chosen = int(np.argmax([np.mean(accuracies, where=rates == rate) for rate in rates]))
        if can_calibrate(models[chosen], len(scores)):
            temperature = fit_temperature([row[chosen] for row in scores], self.held_out.answers)
            for model in models:
                model.temperature.fill_(temperature)
        return chosen
