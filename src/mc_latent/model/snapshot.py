"""What explaining needs of a reader, and a copy of that as it was when it answered."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Protocol

import torch

from mc_latent.features.extractor import Extractor
from mc_latent.model.model import Model
from mc_latent.scorers.catalog import attributes, outline

_MAX_COPIED_WEIGHTS = 4_000_000
"""Past this, comparing them would slow every answer."""


@dataclass(frozen=True)
class Snapshot:
    """A model, and the extractor that feeds it."""

    model: Model
    extractor: Extractor


def snapshot(model: Model, extractor: Extractor, last: Snapshot | None) -> Snapshot:
    """The `last` one if nothing has changed. A large or uncopyable model stands for itself."""
    weights = [*model.parameters(), *model.buffers()]
    if sum(weight.numel() for weight in weights) > _MAX_COPIED_WEIGHTS:
        return Snapshot(model, extractor)
    if last and last.model is not model and last.extractor is extractor:
        former = [*last.model.parameters(), *last.model.buffers()]
        alike = all(view(model) == view(last.model) for view in (outline, attributes))
        if alike and len(weights) == len(former) and all(map(_same, weights, former)):
            return last
    try:
        with torch.inference_mode(False):
            return Snapshot(deepcopy(model), extractor)
    except (TypeError, RuntimeError):
        return Snapshot(model, extractor)


def _same(first: torch.Tensor, second: torch.Tensor) -> bool:
    return (first.device, first.dtype) == (second.device, second.dtype) and first.equal(second)


class Answerer(Protocol):
    """A model, and the extractor that feeds it."""

    @property
    def model(self) -> Model: ...

    @property
    def extractor(self) -> Extractor: ...
