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
def curve_log(folder: RunFolder, settings: Settings) -> Iterator[Callable[[list[Epoch]], None]]:
    """A function that is given the whole curve so far, and writes it."""
    header, logged = "epoch,rate,seed,mistakes,accuracy\n", 0
    folder.write_text(CURVE, header)
    with ExitStack() as cleanup:
        board = None
        if settings.trainer.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            board = cleanup.enter_context(SummaryWriter(folder.path / TENSORBOARD, purge_step=0))

        def write(curve: list[Epoch]) -> None:
            nonlocal logged
            lines = [header]
            for epoch, points in enumerate(curve, 1):
                for run, point in zip(settings.runs, points, strict=True):
                    named = zip(("mistakes", "accuracy"), point, strict=True)
                    known = {name: value for name, value in named if not math.isnan(value)}
                    if "mistakes" not in known:  # The run has stopped early.
                        continue
                    cells = epoch, run.rate, run.seed, point[0], known.get("accuracy", "")
                    lines.append(",".join(map(str, cells)) + "\n")
                    for name, value in known.items():
                        if board and epoch > logged:
                            board.add_scalar(
                                f"{name}/rate_{run.rate}_seed_{run.seed}", value, epoch
                            )
            logged = len(curve)
            folder.write_text(CURVE, "".join(lines))

        yield write
