"""The sum of scorers, the reader that feeds it raw text, and checkpoints."""

from mc_latent.model.model import Architecture, Model
from mc_latent.reader.prediction import Prediction
from mc_latent.reader.reader import DEFAULT_MODEL, Reader, load
from mc_latent.reader.verdict import Verdict

__all__ = ["DEFAULT_MODEL", "Architecture", "Model", "Prediction", "Reader", "Verdict", "load"]
