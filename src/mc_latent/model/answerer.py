"""What answering and explaining need of a reader."""

from typing import Protocol

from mc_latent.features.extractor import Extractor
from mc_latent.model.model import Model


class Answerer(Protocol):
    """A model, and the extractor that feeds it."""

    @property
    def model(self) -> Model: ...

    @property
    def extractor(self) -> Extractor: ...
