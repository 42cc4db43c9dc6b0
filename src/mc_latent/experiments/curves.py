"""A run's learning curve, as CSV and for TensorBoard."""

import math

from torch import Tensor

from mc_latent.experiments.run_files import CURVE
from mc_latent.experiments.run_folder import RunFolder
from mc_latent.experiments.settings import Settings


def write_curve(folder: RunFolder, settings: Settings, curve: Tensor) -> None:
    """`curve` is [epochs, runs, 2]: the training loss, and the held-out accuracy or NaN."""
    lines = ["epoch,rate,seed,loss,accuracy"]
    for epoch, points in enumerate(curve.tolist(), 1):
        for run, (loss, accuracy) in zip(settings.runs, points, strict=True):
            lines.append(
                f"{epoch},{run.rate},{run.seed},{loss},{'' if math.isnan(accuracy) else accuracy}"
            )
    folder.write_text(CURVE, "\n".join(lines) + "\n")
