"""Scorers from their names and settings, and those settings from a scorer as it is now.

A name is built in, installed under the entry points `mc_latent.scorers`, or supplied.
"""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from importlib.metadata import entry_points
from typing import Any, get_type_hints

import msgspec
import torch
from torch import nn

from mc_latent.checking import checked
from mc_latent.errors import InputError
from mc_latent.features.structures import ONE_SENTENCE, SENTENCE_PAIR
from mc_latent.features.table import Table
from mc_latent.scorers.frame import AnswerFrameScorer, FrameScorer
from mc_latent.scorers.joint_tree import JointTreeScorer
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.lexical import LexicalScorer
from mc_latent.scorers.match import MatchScorer
from mc_latent.scorers.neural import NeuralScorer
from mc_latent.scorers.potentials import LinearPotential
from mc_latent.scorers.score_file import ScoreFileScorer
from mc_latent.scorers.sentence_pair import SentencePairScorer
from mc_latent.scorers.smith import SlidingWindowScorer, SmithScorer
from mc_latent.scorers.tree import AnswerTreeScorer, QuestionTreeScorer
from mc_latent.scorers.wording import WordingScorer

_PAPERS = (LexicalScorer, QuestionTreeScorer, AnswerTreeScorer, FrameScorer, SentencePairScorer)
_WITHOUT_ENTITIES = (MatchScorer, SmithScorer, SlidingWindowScorer, WordingScorer, NeuralScorer)
_OTHERS = (AnswerFrameScorer, JointTreeScorer, ScoreFileScorer)
BUILT_IN: dict[str, Any] = {kind.name: kind for kind in (*_PAPERS, *_WITHOUT_ENTITIES, *_OTHERS)}
ENTRY_POINTS = "mc_latent.scorers"
TARGET = "_target_"
"""The setting that says what to build, where a scorer's own name does not."""
_OF_EVERY_MODULE = frozenset(vars(nn.Module()))

Supplied = Mapping[str, Any]
"""By scorer name or target: a class or other factory, a module, a `Table`, or a dotted path."""


def reads_entities(scorer: nn.Module) -> bool:
    """Whether it may read named entities, which take the parser's slowest pass."""
    if type(scorer) is JointTreeScorer:
        return not scorer.has_default_inputs
    return type(scorer) not in _WITHOUT_ENTITIES


def make_scorer(
    name: str, settings: Mapping[str, Any], supplied: Supplied | None = None, trusted: bool = False
) -> nn.Module:
    """A new scorer. A target is imported only if the settings are `trusted`, as a config's are."""
    supplied, target = supplied or {}, str(settings.get(TARGET, name))
    maker = _find(name, target, supplied, trusted and TARGET in settings)
    if isinstance(maker, nn.Module):
        return maker
    arguments = {
        key: make_scorer(f"{name}.{key}", value, supplied, trusted) if _is_spec(value) else value
        for key, value in settings.items()
        if key != TARGET
    }
    if isinstance(maker, Table):
        table = maker
        scorer = make_module(name, lambda: _table_scorer(table), arguments)
    else:
        scorer = make_module(name, maker, arguments)
    recorded = {**settings, TARGET: catalog_name(maker) or target}
    scorer.built_from = recorded, plain_attributes(scorer)
    return scorer


def make_module(name: str, maker: Callable[..., Any], settings: Mapping[str, Any]) -> Any:
    """`maker(**settings)`, with each setting checked against its annotation."""
    if not callable(maker):
        raise InputError(f"scorer {name}: expected a class or a Table, not {type(maker).__name__}")
    signature, types = inspect.signature(maker), setting_types(maker)
    if any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        types = dict.fromkeys(settings, Any) | types
    types |= {key: Any for key in types if isinstance(settings.get(key), nn.Module)}
    arguments = checked(f"scorer {name}", settings, types, f"scorer {name}, setting ")
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"scorer {name}: {error}") from error
    if not isinstance(module := maker(**arguments), nn.Module):
        raise InputError(f"scorer {name}: expected an nn.Module, not {type(module).__name__}")
    return module


def setting_types(maker: Callable[..., Any]) -> dict[str, Any]:
    """The arguments that a class or function takes by name."""
    try:
        hints = get_type_hints(
            maker.__init__ if inspect.isclass(maker) else maker, None, None, True
        )
    except (NameError, TypeError):  # Such as names imported only for type checkers.
        hints = {}
    return {
        each.name: hints.get(each.name, Any)
        for each in inspect.signature(maker).parameters.values()
        if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD)
    }


def plain_attributes(module: nn.Module) -> dict[str, Any]:
    """Those that hold numbers, text or lists of them, as settings do."""

    def is_plain(value: Any) -> bool:
        values = value if isinstance(value, list | tuple) else [value]
        return all(isinstance(each, bool | int | float | str | None) for each in values)

    return {
        name: copy(value)
        for name, value in vars(module).items()
        if name not in _OF_EVERY_MODULE and is_plain(value)
    }


def catalog_name(maker: Any) -> str | None:
    """The name under which any process finds this class or table. Imports no new package."""
    if built_in := [name for name, kind in BUILT_IN.items() if kind is maker]:
        return built_in[0]
    points = entry_points(group=ENTRY_POINTS)
    return next((x.name for x in points if x.module in sys.modules and x.load() is maker), None)


def is_known(name: str) -> bool:
    """Whether a scorer of this name is built in or installed."""
    return name in BUILT_IN or name in entry_points(group=ENTRY_POINTS).names


def _find(name: str, target: str, supplied: Supplied, may_import: bool) -> Any:
    for key in (name, target):
        if key in supplied:
            return _imported(supplied[key]) if isinstance(supplied[key], str) else supplied[key]
    if target in BUILT_IN:
        return BUILT_IN[target]
    installed = entry_points(group=ENTRY_POINTS)
    paths = {point.value for point in installed if point.name == target}
    if len(paths) > 1:
        raise InputError(f"scorer {target} is installed twice: {' and '.join(sorted(paths))}")
    if paths or may_import:
        return _imported(paths.pop() if paths else target)
    known = ", ".join(sorted({*BUILT_IN, *installed.names}))
    was = f" (it was {target})" if target != name else ""
    raise InputError(
        f"unknown scorer {name!r}{was}; choose from {known}. Give your own as "
        f"load(..., scorers={{{name!r}: YourClass}}), --scorer {name}=your_module.YourClass, "
        f"or model.settings.{name}.{TARGET} in a config"
    )


def _table_scorer(table: Table) -> nn.Module:
    """A weight for each feature, of the option or of its best sentence or pair of sentences."""
    if table.scope == "option":
        return LinearPotential(table)
    if table.scope == "sentence":
        return LatentScorer(ONE_SENTENCE, LinearPotential(table), None)
    if table.scope == "sentence pair":
        return LatentScorer(SENTENCE_PAIR, None, LinearPotential(table))
    raise InputError(f"table {table.name}: features of a {table.scope} need a LatentScorer")


def _imported(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {path}: {error}") from error


def _is_spec(value: Any) -> bool:
    return isinstance(value, Mapping) and TARGET in value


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
