"""Scorers by name. A module of this package that defines one needs no other registration."""

import inspect
import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
from torch import nn

from mc_latent.errors import InputError


@cache
def scorer_classes() -> dict[str, type[nn.Module]]:
    """Every `nn.Module` in this package that has a `name`."""
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    modules = [import_module(f"{__package__}.{module.name}") for module in found]
    return {
        vars(value)["name"]: value
        for module in modules
        for value in vars(module).values()
        if inspect.isclass(value) and issubclass(value, nn.Module) and "name" in vars(value)
    }


def make_scorer(name: str, settings: Mapping[str, Any]) -> nn.Module:
    """A new scorer. `settings` are its keyword-only arguments, checked against their types."""
    classes = scorer_classes()
    if name not in classes:
        raise InputError(f"unknown scorer {name!r}; choose from {', '.join(sorted(classes))}")
    return make_module(name, classes[name], settings)


def make_module(name: str, kind: type[nn.Module], settings: Mapping[str, Any]) -> nn.Module:
    types = {
        parameter.name: parameter.annotation
        for parameter in inspect.signature(kind).parameters.values()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    checked = {}
    for key, value in settings.items():
        if key not in types:
            choices = f"choose from {', '.join(types)}" if types else "it has none"
            raise InputError(f"scorer {name} has no setting {key!r}; {choices}")
        try:
            checked[key] = msgspec.convert(value, types[key])
        except msgspec.ValidationError as error:
            raise InputError(f"scorer {name}, setting {key}: {error}") from error
    return kind(**checked)
