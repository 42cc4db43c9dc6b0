"""One trainer, cross-validation and calibration. Nothing here knows Hydra."""

from mc_latent.training.recipe import Recipe, Run
from mc_latent.training.trainer import Trainer

__all__ = ["Recipe", "Run", "Trainer"]
