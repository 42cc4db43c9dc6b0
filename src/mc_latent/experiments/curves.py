"""A run's learning curve, as CSV and for TensorBoard."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from mc_latent.data.runs import CURVE, TENSORBOARD
from mc_latent.experiments.run_folder import RunFolder
from mc_latent.experiments.settings import Settings

Epoch = list[list[float]]
"""For each run, its share of mistakes and its held-out accuracy, which is NaN if there is none."""


@contextmanager
def curve_log(folder: RunFolder, settings: Settings) -> Iterator[Callable[[int, Epoch], None]]:
    """A function that adds an epoch to an empty curve. A resumed fit adds its earlier ones too."""
    lines = ["epoch,rate,seed,mistakes,accuracy\n"]
    folder.write_text(CURVE, lines[0])
    with ExitStack() as cleanup:
        board = None
        if settings.trainer.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            board = cleanup.enter_context(SummaryWriter(folder.path / TENSORBOARD, purge_step=0))

        def add(epoch: int, points: Epoch) -> None:
            for run, (mistakes, accuracy) in zip(settings.runs, points, strict=True):
                if math.isnan(mistakes):  # The run has stopped early.
                    continue
                known = {"mistakes": mistakes} | (
                    {} if math.isnan(accuracy) else {"accuracy": accuracy}
                )
                lines.append(
                    f"{epoch},{run.rate},{run.seed},{mistakes},{known.get('accuracy', '')}\n"
                )
                for name, value in known.items():
                    if board:
                        board.add_scalar(f"{name}/rate_{run.rate}_seed_{run.seed}", value, epoch)
            folder.write_text(CURVE, "".join(lines))

        yield add
