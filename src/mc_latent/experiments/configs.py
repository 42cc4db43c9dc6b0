"""Composing the configs under `conf/`, on the command line or in a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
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
from mc_latent.experiments.overrides import parse_override, protect
from mc_latent.experiments.run_files import CONF, groups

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
    overrides = [protect(word) for word in words]
    return compose_with(start_hydra(overrides, config_dir), overrides, RunMode.RUN)


def start_hydra(overrides: Sequence[str], config_dir: str | Path | None) -> Hydra:
    """A Hydra of our own: `hydra.main` prints tracebacks, and `initialize` works only once."""
    version.setbase("1.3")
    search_path = create_config_search_path(f"file://{CONF}")
    if config_dir is not None:
        if not Path(config_dir).is_dir():
            raise InputError(f"{config_dir}: not a folder of configs")
        own = f"file://{Path(config_dir).absolute()}"
        search_path.prepend("command-line", own, anchor=SearchPathQuery(provider="schema"))
    hydra = Hydra(PRIMARY, ConfigLoaderImpl(search_path))
    for override in overrides:
        _check_group_choice(hydra, override)
    _store_schema()
    return hydra


def compose_with(hydra: Hydra, overrides: Sequence[str], mode: RunMode) -> DictConfig:
    with one_line_errors():
        return hydra.compose_config(PRIMARY, list(overrides), mode, from_shell=False)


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


def _check_group_choice(hydra: Hydra, word: str) -> None:
    """Refuse `model=papr` by itself, before the schema costs an import of torch."""
    override = parse_override(word)
    group = override.key_or_group
    if group not in groups() or override.is_delete():
        return
    options = hydra.config_loader.get_group_options(group)
    swept = override.is_discrete_sweep()
    for choice in override.sweep_iterator() if swept else [override.value()]:
        if not isinstance(choice, dict) and choice not in options:
            raise InputError(f"{group}={choice}: no such {group}; choose from {', '.join(options)}")


def _store_schema() -> None:
    from mc_latent.experiments.settings import Settings

    schema = OmegaConf.create(Settings().to_dict())
    schema.data.train = MISSING  # A group cannot unset a default.
    # Scorers check their own settings, so any key may be given there without a `+`.
    OmegaConf.set_struct(schema.model.settings, False)
    ConfigStore.instance().store("mc_latent_schema", schema, provider="mc_latent")
