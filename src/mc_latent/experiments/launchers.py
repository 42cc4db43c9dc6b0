"""What Hydra's launchers and sweepers need beyond their own defaults."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from omegaconf import DictConfig

from mc_latent.errors import InputError

_WATCH_SECONDS = 0.25


def uses(config: DictConfig, plugin: str) -> bool:
    choices = config.hydra.runtime.choices
    return any(choices[f"hydra/{role}"].startswith(plugin) for role in ("launcher", "sweeper"))


def plugin_defaults(config: DictConfig) -> Iterator[str]:
    """Overrides to put before the user's."""
    sweeper = config.hydra.sweeper
    if uses(config, "optuna"):
        yield "hydra.sweeper.direction=maximize"
        # A rerun proposes the finished trials, unless it continues a stored study.
        seed = _stored_trials(sweeper) if sweeper.storage else 0
        if sweeper.sampler.get("seed", 0) is None:
            yield f"hydra.sweeper.sampler.seed={seed}"
    elif uses(config, "submitit_local") and sweeper.get("max_batch_size", 0) is None:
        from joblib import cpu_count

        # Left alone, this launcher starts every job at once.
        yield f"hydra.sweeper.max_batch_size={max(1, cpu_count() // _cores_per_job(config))}"


@contextmanager
def thread_limit(config: DictConfig) -> Iterator[None]:
    """submitit's jobs inherit this environment. joblib divides the cores by itself."""
    limited = uses(config, "submitit") and "OMP_NUM_THREADS" not in os.environ
    if limited:
        os.environ["OMP_NUM_THREADS"] = str(_cores_per_job(config))
    try:
        yield
    finally:
        if limited:
            del os.environ["OMP_NUM_THREADS"]


def lifeline(config: DictConfig) -> int | None:
    """The process that jobs must not outlive. A cluster's jobs are meant to outlive a login."""
    return os.getpid() if uses(config, "joblib") or uses(config, "submitit_local") else None


@cache
def end_with(pid: int | None) -> None:
    """End this process soon after that one: a killed sweep has no chance to stop its jobs."""
    if pid is not None and pid != os.getpid():
        threading.Thread(target=_watch, args=(pid,), daemon=True).start()


def _watch(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        sweep = psutil.Process(pid)
        while sweep.is_running() and sweep.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    os._exit(1)  # Files are written whole or not at all, so the job can be resumed.


def _stored_trials(sweeper: DictConfig) -> int:
    """How many trials the study already has. This also tries the storage before any work."""
    import optuna
    from sqlalchemy.exc import SQLAlchemyError

    if not isinstance(sweeper.storage, str):
        return 0
    try:
        studies = optuna.get_all_study_summaries(sweeper.storage)
    except (SQLAlchemyError, ImportError, RuntimeError) as error:
        raise InputError(f"hydra.sweeper.storage: {str(error).splitlines()[0]}") from error
    return sum(study.n_trials for study in studies if study.study_name == sweeper.study_name)


def _cores_per_job(config: DictConfig) -> int:
    return config.hydra.launcher.cpus_per_task or 1
