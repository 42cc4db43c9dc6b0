"""The settings that build a scorer again, as it is now."""

from contextlib import suppress
from typing import Any

import msgspec
import torch
from torch import nn

from mc_latent.errors import InputError
from mc_latent.scorers.catalog import (
    TARGET,
    catalog_name,
    make_scorer,
    plain_attributes,
    setting_types,
)


def describe(name: str, scorer: nn.Module) -> dict[str, Any]:
    """Its settings. If the catalogue cannot rebuild it, the target is a path that none imports."""
    kind = type(scorer)
    path = f"{kind.__module__}.{kind.__qualname__}"
    built = getattr(scorer, "built_from", None)
    settings: dict[str, Any] = built[0] if built else {TARGET: catalog_name(kind) or path}
    at_first: dict[str, Any] = built[1] if built else {}
    changed = present_settings(scorer).items()
    settings = settings | {k: v for k, v in changed if k not in at_first or at_first[k] != v}
    with suppress(InputError), torch.random.fork_rng(devices=[]):
        again = make_scorer(name, settings)
        # Only a scorer made by hand can have had arguments that nothing recorded.
        if outline(again) != outline(scorer) or not (built or _same_attributes(again, scorer)):
            settings[TARGET] = path
    if settings[TARGET] == name:
        del settings[TARGET]
    return msgspec.to_builtins(settings)


def present_settings(module: nn.Module) -> dict[str, Any]:
    """The constructor's arguments that the module keeps in attributes of the same name."""
    names = setting_types(type(module))
    return {name: value for name, value in plain_attributes(module).items() if name in names}


def outline(module: nn.Module) -> list[Any]:
    """Its modules' classes, their inputs and the shapes of their weights."""
    return [
        (
            path,
            type(each),
            [(entry.name, entry.definition()[0]) for entry in getattr(each, "inputs", ())],
            [(key, weight.shape) for key, weight in each.named_parameters(recurse=False)],
        )
        for path, each in module.named_modules(remove_duplicate=False)
    ]


def attributes(module: nn.Module) -> list[dict[str, Any]]:
    """The plain attributes of each of its modules."""
    return list(map(plain_attributes, module.modules()))


def _same_attributes(fresh: nn.Module, used: nn.Module) -> bool:
    """Some libraries add attributes of their own on first use."""
    pairs = zip(attributes(fresh), attributes(used), strict=False)
    return all(first.items() <= second.items() for first, second in pairs)
