"""Many runs through Hydra's launchers and sweepers."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from mc_latent.data.runs import ERROR
from mc_latent.errors import InputError
from mc_latent.experiments.configs import (
    PRIMARY,
    compose_with,
    one_line_errors,
    own_hydra,
    settings_of,
)
from mc_latent.experiments.launchers import end_with, lifeline, plugin_defaults, thread_limit, uses
from mc_latent.experiments.overrides import as_overrides, parse_override, protect

_MAX_LABEL_CHARACTERS = 100
_HYDRAS_FILES = {
    "multirun.yaml": {"hydra", "annotator", "trainer"},
    "optimization_results.yaml": {"name", "best_params", "best_value"},
}


@dataclass(frozen=True)
class Sweep:
    """Where a sweep is, and the folders of the jobs that failed this time."""

    folder: Path
    failed: list[Path]


def sweep(*words: str, config_dir: str | Path | None = None) -> Sweep:
    """What `mc-latent train -m WORDS` runs. Finished jobs are skipped; a failure stops no other."""
    overrides = as_overrides(words, config_dir, sweep=True)
    with own_hydra(overrides):
        return _sweep(overrides)


def _sweep(overrides: list[str]) -> Sweep:
    config = compose_with(overrides, RunMode.MULTIRUN)
    with one_line_errors():
        folder = Path(config.output).expanduser().absolute()
    if "${" in str(folder):
        raise InputError(f"{folder}: Hydra's launchers cannot write to a path that holds '${{'")
    _require_room_for_hydra(folder)
    searched = config.hydra.sweeper.get("params") or {}
    parsed = map(parse_override, [*(f"{k}={v}" for k, v in searched.items()), *overrides])
    by_key = {each.key_or_group: each for each in parsed}
    _check_choices(list(by_key.values()), needs_objective=uses(config, "optuna"))
    folder.mkdir(parents=True, exist_ok=True)  # Optuna's database may be meant to go there.
    with one_line_errors():
        overrides = [
            *plugin_defaults(config),
            *(word for word in overrides if parse_override(word).key_or_group != "output"),
            protect(f"output={folder}"),
        ]
    swept = [key for key, each in by_key.items() if each.is_sweep_override()]
    job, earlier = _Job(swept, lifeline(config)), _failures(folder)
    # The only other way to a sweeper is `hydra.main`, which reads sys.argv and prints tracebacks.
    hydra: Any = GlobalHydra.instance().hydra
    try:
        with one_line_errors(), thread_limit(config):
            hydra.multirun(PRIMARY, job, overrides)
    except InputError:
        raise
    except (RuntimeError, ValueError) as error:  # A killed job, no Slurm, or no good Optuna trial.
        cause = str(error).partition("\n")[0]
        raise InputError(f"the sweep stopped, and finished jobs are kept: {cause}") from error
    return Sweep(folder, sorted(path for path, _ in _failures(folder) - earlier))


@dataclass(frozen=True)
class _Job:
    """What a launcher calls with each job's config, perhaps on another machine."""

    swept: Sequence[str]
    sweep_process: int | None

    def __call__(self, config: DictConfig) -> float | None:
        """The held-out accuracy. A failure gives None: an exception would end the whole sweep."""
        end_with(self.sweep_process)
        from mc_latent.experiments.run_folder import RunFolder
        from mc_latent.experiments.training import train_in

        plain: Any = OmegaConf.to_container(config, resolve=True)
        root = Path(plain["output"])
        path = self._folder(root, plain)
        try:
            settings = settings_of(config)
            path = self._folder(root, settings.to_dict())  # 1 is 1.0 now.
            return train_in(path, settings, reuse_across_code=True)["objective"]
        except Exception as error:
            RunFolder(path).record_failure(plain)
            print(f"{path}: failed: {error}", file=sys.stderr)
            return None

    def _folder(self, root: Path, config: Mapping[str, Any]) -> Path:
        """Found by its settings, so that a sweep can be reordered or widened."""
        from mc_latent.experiments.run_folder import job_digest

        digest = job_digest(config)
        words: Any = OmegaConf.to_container(HydraConfig.get().overrides.task)
        varied = sorted(word for word in words if parse_override(word).key_or_group in self.swept)
        label = re.sub(r"[^\w.,=-]+", "_", ",".join(varied), flags=re.ASCII).strip("_") or "job"
        return next(root.glob(f"*@{digest}"), root / f"{label[:_MAX_LABEL_CHARACTERS]}@{digest}")


def _require_room_for_hydra(folder: Path) -> None:
    """Hydra's sweepers write these two files without looking."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; the output must be a folder")
    for name, keys in _HYDRAS_FILES.items():
        if os.path.lexists(folder / name) and not _is_yaml_with(folder / name, keys):
            raise InputError(f"{folder}: already holds another {name}; choose another output")


def _is_yaml_with(path: Path, keys: set[str]) -> bool:
    with suppress(OSError, yaml.YAMLError):
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)
        # A full disk or a kill can leave one of Hydra's files empty.
        return content is None or (isinstance(content, dict) and keys <= set(content))
    return False


def _check_choices(overrides: Sequence[Override], needs_objective: bool) -> None:
    """Check each swept value once, beside the first value of every other key."""
    choices = [_samples(override) for override in overrides]
    first = [words[0] for words in choices]
    variants = [
        [*first[:index], word, *first[index + 1 :]]
        for index, words in enumerate(choices)
        for word in words[1:]
    ]
    for words in [first, *variants]:
        settings = settings_of(compose_with(words, RunMode.RUN))
        if needs_objective and not settings.validation:
            raise InputError("Optuna needs held-out accuracy: give a dev set or trainer.folds")


def _samples(override: Override) -> list[str]:
    """Every choice, or both ends of a range or an interval."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    span: Any = override.value()
    if override.is_interval_sweep():
        values = [span.start, span.end]
    else:
        values = list(override.sweep_string_iterator())
    if not values:
        raise InputError(f"{override.input_line}: there is nothing to sweep over")
    if override.is_range_sweep():
        values = [values[0], values[-1]]
    return [f"{override.get_key_element()}={value}" for value in values]


def _failures(folder: Path) -> set[tuple[Path, int]]:
    return {(path.parent, path.stat().st_mtime_ns) for path in folder.glob(f"*/{ERROR}")}
