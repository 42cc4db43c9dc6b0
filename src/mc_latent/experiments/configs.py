"""Composing the configs under `conf/`, on the command line or in a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import MISSING, DictConfig, OmegaConf, open_dict
from omegaconf.errors import (
    ConfigAttributeError,
    ConfigKeyError,
    MissingMandatoryValue,
    OmegaConfBaseException,
)

from mc_latent.errors import InputError, import_extra
from mc_latent.experiments import CONF, groups
from mc_latent.experiments.overrides import as_overrides, parse_override

if TYPE_CHECKING:
    from mc_latent.experiments.settings import Settings

PRIMARY = "train"
_PLUGINS = {
    "joblib": "hydra_joblib_launcher",
    "submitit": "hydra_submitit_launcher",
    "optuna": "hydra_optuna_sweeper",
}


def compose(*words: str, config_dir: str | Path | None = None) -> DictConfig:
    """The config that `mc-latent train WORDS` would run. It can be called any number of times.

    >>> compose("data=mc500", "trainer.folds=5").trainer.folds
    5
    """
    config = compose_with_hydra_node(words, config_dir)
    with open_dict(config):
        del config["hydra"]
    return config


def compose_with_hydra_node(words: Sequence[str], config_dir: str | Path | None) -> DictConfig:
    overrides = as_overrides(words, config_dir)
    with own_hydra(overrides):
        return compose_with(overrides, RunMode.RUN)


@contextmanager
def own_hydra(overrides: Sequence[str]) -> Iterator[None]:
    """Hydra reads our configs inside. A caller that uses Hydra too gets its own back."""
    callers = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        hydra.initialize_config_dir(str(CONF), PRIMARY, version_base="1.3")
        for word in overrides:
            _check_group_choice(word, overrides)
        _store_schema()
        yield
    finally:
        GlobalHydra.instance().clear()
        if callers:
            GlobalHydra.instance().initialize(callers)


def compose_with(overrides: Sequence[str], mode: RunMode) -> DictConfig:
    """Call it inside `own_hydra`. Unlike `hydra.compose`, it can take a sweep's overrides."""
    loader = GlobalHydra.instance().config_loader()
    with one_line_errors():
        return loader.load_configuration(PRIMARY, list(overrides), mode, from_shell=False)


def settings_of(config: Mapping[Any, Any]) -> "Settings":
    """A config, resolved and checked. A plain dictionary is never interpolated."""
    from mc_latent.experiments.settings import parse_settings

    if not isinstance(config, DictConfig):
        return parse_settings(config)
    with one_line_errors():
        # Read in place: a copy would resolve ${now:...} to another time.
        values = {str(key): config[key] for key in config if key != "hydra"}
        plain = {key: _resolved(value) for key, value in values.items()}
    return parse_settings(plain)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Turn the complaints of Hydra, OmegaConf and YAML into an `InputError`."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(_describe(error)) from error


def _resolved(value: Any) -> Any:
    if not OmegaConf.is_config(value):
        return value
    return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)


def _describe(error: BaseException) -> str:
    cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else error
    if isinstance(cause, MissingMandatoryValue):
        return f"{cause.full_key} needs a value: add {cause.full_key}=..."
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and cause.parent_node is not None:
        keys = [str(key) for key in cause.parent_node if key != "hydra"]
        return f"{cause.full_key}: no such key; choose from {', '.join(keys)}"
    if isinstance(cause, OmegaConfBaseException):
        return f"{cause.full_key or 'config'}: {str(cause).splitlines()[0]}"
    text = str(error).partition("Config search path:")[0]
    if "Ambiguous value" in text:
        return f"{text.splitlines()[0]}: write a list as [a,b], or sweep with -m"
    for name, plugin in _PLUGINS.items():
        if f"hydra/launcher/{name}" in text or f"hydra/sweeper/{name}" in text:
            import_extra(f"hydra_plugins.{plugin}", "sweeps")
    return " ".join(text.split())


def _check_group_choice(word: str, overrides: Sequence[str]) -> None:
    """Refuse `model=papr` by itself, before the schema costs an import of torch."""
    override = parse_override(word)
    group = override.key_or_group
    if group not in groups() or override.is_delete():
        return
    loader = GlobalHydra.instance().config_loader()
    with one_line_errors():
        options = loader.get_group_options(group, config_name=PRIMARY, overrides=list(overrides))
    swept = override.is_discrete_sweep()
    for choice in override.sweep_iterator() if swept else [override.value()]:
        if not isinstance(choice, dict) and choice not in options:
            raise InputError(f"{group}={choice}: no such {group}; choose from {', '.join(options)}")


def _store_schema() -> None:
    from mc_latent.experiments.settings import Settings

    schema = OmegaConf.create(Settings().to_dict())
    schema.data.train = MISSING  # A group cannot unset a default.
    # These are checked against the model, so any key may be given there without a `+`.
    for node in (schema.model.settings, schema.optim.rate_factors):
        OmegaConf.set_struct(node, False)
    ConfigStore.instance().store("mc_latent_schema", schema, provider="mc_latent")
