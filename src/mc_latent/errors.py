"""The one error for what a user can put right, and the import of optional packages."""

import reprlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

MAX_MESSAGE_CHARACTERS = 900
"""About ten lines of a terminal."""


class InputError(ValueError):
    """A bad file, text, setting or checkpoint. The message is one line: place, then cause."""

    def __init__(self, message: object) -> None:
        super().__init__(abridge(str(message)))


def abridge(text: str, limit: int = MAX_MESSAGE_CHARACTERS) -> str:
    """Drop the middle of a long text: a message starts with the place and ends with the fix.

    >>> abridge("abcdefghijklmnopqrstuvwxyz", 11)
    'abcd...wxyz'
    """
    half = (limit - 3) // 2
    return text if len(text) <= limit else f"{text[:half]}...{text[-half:]}"


def brief(value: object) -> str:
    """A user's value as a message quotes it: on one line, and short however deeply it nests."""
    return abridge(reprlib.repr(value), 80)


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def display_name(path: str | Path) -> str:
    """What a one-line message calls this file."""
    name = str(path)
    if name == "-":
        return "standard input"
    return abridge(name if name.isprintable() else repr(name), 300)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is not installed: run pip install ".[{extra}]" in the mc_latent checkout'
        ) from error


def import_from_working_directory() -> None:
    """Let users name their own modules. It comes last, so no file there hides a package."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
