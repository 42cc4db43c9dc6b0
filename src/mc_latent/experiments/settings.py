"""The typed form of a config. Its fields come from `Architecture`, `Recipe` and `Run`."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import asdict, dataclass, field, fields, make_dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import msgspec
import torch
import yaml

from mc_latent.checking import checked
from mc_latent.errors import InputError, import_extra, import_from_working_directory
from mc_latent.experiments.datasets import Data
from mc_latent.model.checkpoint import find_checkpoint, read_checkpoint, read_manifest
from mc_latent.model.model import Architecture, Model
from mc_latent.scorers.catalog import TARGET, is_known
from mc_latent.text.sources import make_annotator, make_vectors
from mc_latent.training.further import inherited_recipe
from mc_latent.training.initial import initial_model
from mc_latent.training.recipe import Recipe, Run

_UNDER_OPTIM = {"loss", "optimizer", "weight_decay", "batch_size", "rate_factors"}
"""Fields of `Recipe` that a config holds under `optim`. The others are under `trainer`."""
_FROM_INIT = "from init"
"""A value that `conf/model/init.yaml` leaves to the checkpoint."""


@dataclass(frozen=True)
class _Optim:
    rate: float | Annotated[tuple[float, ...], msgspec.Meta(min_length=1)] = Run.rate


@dataclass(frozen=True)
class _Trainer:
    seeds: int | Annotated[tuple[int, ...], msgspec.Meta(min_length=1)] = Run.seed
    folds: Annotated[int, msgspec.Meta(ge=2)] | None = None
    use_dev: bool = False
    device: str = "cpu"
    validate_epochs: bool | None = None
    """Grade held-out questions after each epoch. By default only where that is quick."""
    tensorboard: bool = False


def _with_recipe(base: type, under_optim: bool) -> Any:
    types, defaults = get_type_hints(Recipe, include_extras=True), vars(Recipe())
    names = [name for name in defaults if (name in _UNDER_OPTIM) == under_optim]
    added = [
        (name, types[name], field(default_factory=partial(copy, defaults[name]))) for name in names
    ]
    return make_dataclass(base.__name__[1:], added, bases=(base,), frozen=True)


if TYPE_CHECKING:
    Optim = _Optim
    Trainer = _Trainer
else:
    Optim, Trainer = _with_recipe(_Optim, True), _with_recipe(_Trainer, False)


@dataclass(frozen=True)
class Settings:
    """Everything that a run depends on."""

    data: Data = field(default_factory=Data)
    annotator: dict[str, Any] = field(default_factory=dict)
    vectors: dict[str, Any] = field(default_factory=dict)
    model: Architecture = field(default_factory=lambda: Architecture(()))
    optim: Optim = field(default_factory=Optim)
    trainer: Trainer = field(default_factory=Trainer)
    output: Annotated[str, msgspec.Meta(min_length=1)] = "outputs"
    init: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    """A shipped model, checkpoint or run whose weights training starts from."""

    def start(self) -> Model | None:
        """The model of `init`. The config supplies the classes that a checkpoint may not import."""
        if self.init is None:
            return None
        sources = make_annotator(self.annotator), make_vectors(self.vectors)
        own = {each: each for each in _targets(self.model.settings) if not is_known(each)}
        own |= {n: s[TARGET] for n, s in self.model.settings.items() if s.get(TARGET) in own}
        return read_checkpoint(find_checkpoint(self.init), *sources, own)[0]

    @property
    def recipe(self) -> Recipe:
        values = vars(self.optim) | vars(self.trainer)
        return Recipe(**{each.name: values[each.name] for each in fields(Recipe)})

    @property
    def seeds(self) -> list[int]:
        return _distinct(self.trainer.seeds)

    @property
    def rates(self) -> list[float]:
        return _distinct(self.optim.rate)

    @property
    def runs(self) -> list[Run]:
        return [Run(seed, rate) for rate in self.rates for seed in self.seeds]

    @property
    def validation(self) -> str | None:
        """The held-out questions that rates, jobs and the temperature are chosen on."""
        if self.trainer.folds:
            return "cross_validation"
        return "dev" if self.data.dev and not self.trainer.use_dev else None

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self))

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.to_dict(), sort_keys=False, allow_unicode=True)


def parse_settings(config: Mapping[str, Any]) -> Settings:
    """Check all that can be checked without reading data."""
    types = get_type_hints(Settings, include_extras=True)
    settings = Settings(**checked("the config", _completed(config), types))
    if len(settings.runs) > len(settings.seeds) and not settings.validation:
        raise InputError("optim.rate: choosing among rates needs a dev set or trainer.folds")
    if settings.trainer.tensorboard:
        import_extra("tensorboard", "tensorboard")
    make_annotator(settings.annotator)
    make_vectors(settings.vectors)
    if _targets(settings.model.settings):
        import_from_working_directory()
    model = initial_model(settings.model, 0, settings.start())
    settings.recipe.check(model, has_dev=settings.validation == "dev")
    try:
        torch.zeros(1, device=settings.trainer.device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"trainer.device: {str(error).splitlines()[0]}") from error
    return settings


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted key.

    >>> dict(flatten({"optim": {"rate": 0.1}, "output": "run"}))
    {'optim.rate': 0.1, 'output': 'run'}
    """
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _completed(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """With the architecture and the recipe of `init` wherever the config gives none."""
    if not isinstance(config.get("init"), str):
        if _FROM_INIT in [value for _, value in flatten(config)]:
            raise InputError("model=init needs init=NAME: a shipped model, a checkpoint or a run")
        return config
    manifest = read_manifest(find_checkpoint(config["init"]))
    stored = vars(Recipe()) | inherited_recipe(manifest.recipe) | asdict(manifest.architecture)
    completed = dict(config)
    for section in ("model", "optim", "trainer"):
        given = config.get(section, {}).items()
        completed[section] = {k: stored[k] if v == _FROM_INIT else v for k, v in given}
    factors = completed["optim"].get("rate_factors", {})
    if isinstance(factors, Mapping):
        completed["optim"]["rate_factors"] = {**stored["rate_factors"], **factors}
    settings = completed["model"]["settings"] = dict(completed["model"].get("settings", {}))
    for name in completed["model"].get("scorers", ()):
        if earlier := manifest.architecture.settings.get(name):
            given = settings.get(name, {})
            _require_own_targets(name, earlier, given, config["init"])
            settings[name] = earlier | given
    return completed


def _require_own_targets(
    name: str, earlier: Mapping[str, Any], given: Mapping[str, Any], init: str
) -> None:
    """A config's targets are imported, so it must not inherit one from a checkpoint."""
    inherited = {key: value for key, value in earlier.items() if key not in given}
    for key, target in flatten(inherited, f"model.settings.{name}."):
        if key.endswith(TARGET) and not is_known(str(target)):
            raise InputError(
                f"{init}: a scorer is not installed; if you trust it, add {key}={target}"
            )


def _targets(settings: Mapping[str, Any]) -> list[str]:
    return [str(value) for key, value in flatten(settings) if key.endswith(TARGET)]


def _distinct(values: Any) -> list[Any]:
    return list(dict.fromkeys(values)) if isinstance(values, tuple) else [values]
