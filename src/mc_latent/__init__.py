"""Multiple-choice reading comprehension with exact latent alignments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mc_latent.data import Example, read_examples
    from mc_latent.errors import InputError
    from mc_latent.explain.drawing import draw
    from mc_latent.optim import AveragedPerceptron
    from mc_latent.reader import Prediction, Reader, Verdict, load
    from mc_latent.struct import CRFLayer, TreeCRF

__all__ = [
    "AveragedPerceptron",
    "CRFLayer",
    "Example",
    "InputError",
    "Prediction",
    "Reader",
    "TreeCRF",
    "Verdict",
    "draw",
    "load",
    "read_examples",
]

# Imported on first use, so that `mc-latent --help` never waits for torch.
_HOMES = {
    "AveragedPerceptron": "optim",
    "CRFLayer": "struct",
    "Example": "data",
    "InputError": "errors",
    "Prediction": "reader",
    "Reader": "reader",
    "TreeCRF": "struct",
    "Verdict": "reader",
    "draw": "explain.drawing",
    "load": "reader",
    "read_examples": "data",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
