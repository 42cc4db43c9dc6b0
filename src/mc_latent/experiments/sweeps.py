"""Many runs through Hydra's launchers and sweepers."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from mc_latent.errors import InputError
from mc_latent.experiments.configs import (
    PRIMARY,
    compose_with,
    one_line_errors,
    settings_of,
    start_hydra,
)
from mc_latent.experiments.overrides import parse_override, protect
from mc_latent.experiments.run_files import ERROR

_MAX_LABEL_CHARACTERS = 100


@dataclass(frozen=True)
class Sweep:
    """Where a sweep is, and the folders of the jobs that failed this time."""

    folder: Path
    failed: list[Path]


def sweep(*words: str, config_dir: str | Path | None = None) -> Sweep:
    """What `mc-latent train -m WORDS` runs. Finished jobs are skipped; a failure stops no other."""
    overrides = [protect(word, sweep=True) for word in words]
    hydra = start_hydra(overrides, config_dir)
    config = compose_with(hydra, overrides, RunMode.MULTIRUN)
    with one_line_errors():
        folder = Path(config.output).expanduser().absolute()
    if "${" in str(folder):
        raise InputError(f"{folder}: Hydra's launchers cannot write to a path that holds '${{'")
    searched = config.hydra.sweeper.get("params") or {}
    parsed = map(parse_override, [*(f"{k}={v}" for k, v in searched.items()), *overrides])
    by_key = {each.key_or_group: each for each in parsed}
    _check_choices(hydra, list(by_key.values()), needs_objective=_uses(config, "optuna"))
    overrides = [
        *_plugin_defaults(config),
        *(word for word in overrides if parse_override(word).key_or_group != "output"),
        protect(f"output={folder}"),
    ]
    job = partial(_run_job, [key for key, each in by_key.items() if each.is_sweep_override()])
    earlier = _failures(folder)
    try:
        with one_line_errors(), _thread_limit(config):
            hydra.multirun(PRIMARY, job, overrides)
    except InputError:
        raise
    except (RuntimeError, ValueError) as error:  # A killed job, no Slurm, or no good Optuna trial.
        cause = str(error).partition("\n")[0]
        raise InputError(f"the sweep stopped, and finished jobs are kept: {cause}") from error
    return Sweep(folder, sorted(path for path, _ in _failures(folder) - earlier))


def _run_job(swept: Sequence[str], config: DictConfig) -> float | None:
    """The held-out accuracy. A failure gives None: an exception would end the whole sweep."""
    from mc_latent.experiments.run_folder import RunFolder
    from mc_latent.experiments.training import train_in

    plain: Any = OmegaConf.to_container(config, resolve=True)
    path = _job_folder(plain, swept)
    try:
        return train_in(path, settings_of(config), reuse_across_code=True)["objective"]
    except Exception as error:
        RunFolder(path).record_failure(plain)
        print(f"{path}: failed: {error}", file=sys.stderr)
        return None


def _job_folder(config: Mapping[str, Any], swept: Sequence[str]) -> Path:
    """Found by a digest of the settings, so that a sweep can be reordered or widened."""
    from mc_latent.experiments.run_folder import digest, identity

    words: Any = OmegaConf.to_container(HydraConfig.get().overrides.task)
    varied = sorted(word for word in words if parse_override(word).key_or_group in swept)
    label = re.sub(r"[^\w.,=-]+", "_", ",".join(varied), flags=re.ASCII).strip("_") or "job"
    root, ending = Path(config["output"]), f"@{digest(identity(config))[:10]}"
    return next(root.glob(f"*{ending}"), root / f"{label[:_MAX_LABEL_CHARACTERS]}{ending}")


def _check_choices(hydra: Hydra, overrides: Sequence[Override], needs_objective: bool) -> None:
    """Check each swept value once, beside the first value of every other key."""
    choices = [_samples(override) for override in overrides]
    first = [words[0] for words in choices]
    variants = [
        [*first[:index], word, *first[index + 1 :]]
        for index, words in enumerate(choices)
        for word in words[1:]
    ]
    for words in [first, *variants]:
        settings = settings_of(compose_with(hydra, words, RunMode.RUN))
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


def _plugin_defaults(config: DictConfig) -> Iterator[str]:
    sweeper = config.hydra.sweeper
    if _uses(config, "optuna"):
        yield "hydra.sweeper.direction=maximize"
        if sweeper.sampler.get("seed", 0) is None:
            yield "hydra.sweeper.sampler.seed=0"  # A rerun then proposes the finished trials.
    elif _uses(config, "submitit_local") and sweeper.get("max_batch_size", 0) is None:
        from joblib import cpu_count

        # Left alone, this launcher starts every job at once.
        yield f"hydra.sweeper.max_batch_size={max(1, cpu_count() // _cores_per_job(config))}"


@contextmanager
def _thread_limit(config: DictConfig) -> Iterator[None]:
    """submitit's jobs inherit this environment. joblib divides the cores by itself."""
    limited = _uses(config, "submitit") and "OMP_NUM_THREADS" not in os.environ
    if limited:
        os.environ["OMP_NUM_THREADS"] = str(_cores_per_job(config))
    try:
        yield
    finally:
        if limited:
            del os.environ["OMP_NUM_THREADS"]


def _cores_per_job(config: DictConfig) -> int:
    return config.hydra.launcher.cpus_per_task or 1


def _uses(config: DictConfig, plugin: str) -> bool:
    choices = config.hydra.runtime.choices
    return any(choices[f"hydra/{role}"].startswith(plugin) for role in ("launcher", "sweeper"))


def _failures(folder: Path) -> set[tuple[Path, int]]:
    return {(path.parent, path.stat().st_mtime_ns) for path in folder.glob(f"*/{ERROR}")}
