"""The one error for what a user can put right, and the import of optional packages."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """A bad file, text, setting or checkpoint. The message is one line: place, then cause."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is not installed: run pip install ".[{extra}]" in the mc_latent checkout'
        ) from error
