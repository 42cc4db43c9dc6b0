"""What tables and structures share: how they are told apart, cached, copied and pickled."""

import hashlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from pickle import PicklingError
from typing import Any, Self

import cloudpickle

from mc_latent.errors import InputError


class Input(ABC):
    """Something that a scorer reads from a batch, where it goes by its `name`."""

    name: str
    version: str | Callable[[], str]

    @abstractmethod
    def definition(self) -> tuple[list[str], list[Callable[..., Any]]]:
        """Its labels, and the functions that compute it."""

    @property
    def cache_key(self) -> str | None:
        """Changes whenever the values may. None if a function holds something that hides that."""
        labels, functions = self.definition()
        version = self.version() if callable(self.version) else self.version
        outside = [each for whole in functions for each in _parts(whole) if not _built_in(each)]
        try:
            code = _digest(functions, outside) if outside else ""
        except (PicklingError, TypeError, RuntimeError):
            return None
        return repr((self.name, labels, version, code))

    def __reduce__(self) -> tuple[Any, ...]:
        # Plain pickle refuses the lambdas that features are usually written as.
        return _restore, (type(self), cloudpickle.dumps(vars(self)))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def distinct(inputs: Iterable[Input]) -> tuple[Input, ...]:
    """One of each name. Two that differ under one name would overwrite each other in a batch."""
    by_name: dict[str, Input] = {}
    for entry in inputs:
        first = by_name.setdefault(entry.name, entry)
        if first is not entry and not _same(first, entry):
            raise InputError(f"two different tables or structures are named {entry.name!r}")
    return tuple(by_name.values())


def _same(first: Input, second: Input) -> bool:
    key = first.cache_key
    return key == second.cache_key if key else first.definition() == second.definition()


def _restore(kind: type[Input], state: bytes) -> Input:
    return kind(**cloudpickle.loads(state))


def _parts(function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    """A function, or all those that a `partial` binds together."""
    if isinstance(function, partial):
        for each in (function.func, *function.args, *function.keywords.values()):
            if callable(each):
                yield from _parts(each)
    else:
        yield function


def _built_in(function: Callable[..., Any]) -> bool:
    """The cache watches this package's source by itself."""
    return str(getattr(function, "__module__", "")).startswith("mc_latent.")


def _digest(functions: list[Callable[..., Any]], outside: list[Callable[..., Any]]) -> str:
    """The functions with all that they hold, and the files of the packages that define them."""
    code = [getattr(function, "__code__", None) for function in outside]
    packages = {str(getattr(each, "__module__", "")).partition(".")[0] for each in outside}
    stamps = [
        (str(path), path.stat().st_size, path.stat().st_mtime_ns)
        for package in sorted(packages)
        for path in _files(package)
    ]
    return hashlib.sha256(cloudpickle.dumps((functions, code, stamps))).hexdigest()


def _files(package: str) -> list[Path]:
    module = sys.modules.get(package)
    paths = [path for folder in getattr(module, "__path__", ()) for path in Path(folder).rglob("*")]
    paths.append(Path(getattr(module, "__file__", None) or ""))
    return sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)
