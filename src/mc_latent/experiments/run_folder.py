"""A run's folder: claimed by one run, written a whole file at a time, and resumable."""

import hashlib
import json
import platform
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch
from boltons.fileutils import atomic_save
from filelock import FileLock
from torch import Tensor

from mc_latent.data import open_output
from mc_latent.errors import InputError
from mc_latent.experiments.configs import to_yaml
from mc_latent.experiments.run_files import (
    CONFIG,
    CURVE,
    ERROR,
    FORMAT,
    METRICS,
    MODEL,
    PREDICTIONS,
    RECORD,
    STATE,
    TENSORBOARD,
    read_json,
)
from mc_latent.experiments.settings import Settings, flatten
from mc_latent.features.cache import source_digest

_LIBRARIES = ("mc-latent", "torch", "numpy", "spacy", "stanza", "transformers", "hydra-core")
_RESULTS = (METRICS, STATE, MODEL)
_ALL = (*_RESULTS, CONFIG, CURVE, ERROR, PREDICTIONS, TENSORBOARD)
_NOT_IDENTITY = ("output", "trainer.device", "trainer.tensorboard")


def digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


def identity(settings: Settings) -> dict[str, Any]:
    """The settings that decide a run's result, by dotted key."""
    return {key: value for key, value in flatten(settings.to_dict()) if key not in _NOT_IDENTITY}


@dataclass(frozen=True)
class RunFolder:
    """The files of one run. `metrics.json` is written last, and marks it finished."""

    path: Path
    record: dict[str, Any]

    def bind_inputs(self, inputs: Mapping[str, str]) -> None:
        """Record digests of the data, parser and vectors. Results from others are never reused."""
        if _has_results(self.path):
            _require_same(self.path, self.record["inputs"], inputs)
        if not (self.path / METRICS).exists():
            self.record.update(inputs=dict(inputs), **_environment())
            self.write_json(RECORD, self.record)

    def finished_metrics(self) -> dict[str, Any] | None:
        if not (self.path / METRICS).exists():
            return None
        same_code = self.record["code"] == _code()
        note = "" if same_code else ", by another version of the code"
        print(f"{self.path}: already finished{note}", file=sys.stderr)
        return read_json(self.path / METRICS)

    def write_text(self, name: str, text: str) -> None:
        with open_output(self.path / name) as file:
            file.write(text)

    def write_json(self, name: str, value: Mapping[str, Any]) -> None:
        text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
        self.write_text(name, text + "\n")

    def save_state(self, tensors: Mapping[str, Tensor]) -> None:
        copies = {key: value.cpu().contiguous().clone() for key, value in tensors.items()}
        data = safetensors.torch.save(copies)
        with atomic_save(str(self.path / STATE), overwrite_part=True) as file:
            file.write(_seal(data) + data)

    def load_state(self) -> dict[str, Tensor] | None:
        """None if there is none, it is damaged, or other code wrote it: the fit starts again."""
        with suppress(FileNotFoundError):
            stored = (self.path / STATE).read_bytes()
            if stored[:32] == _seal(stored[32:]):
                return safetensors.torch.load(stored[32:])
        return None

    def finish(self, metrics: Mapping[str, Any]) -> None:
        self.write_json(METRICS, metrics)
        (self.path / STATE).unlink(missing_ok=True)


@contextmanager
def claim(path: Path, settings: Settings) -> Iterator[RunFolder]:
    """Hold the folder for one run. An error inside the block leaves its traceback there."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: is a file; the output must be a folder")
    path.mkdir(parents=True, exist_ok=True)
    with FileLock(path / ".lock"):
        folder = _open(path, settings)
        try:
            yield folder
        except Exception:
            if not (path / METRICS).exists():
                with suppress(InputError):  # The disk may be full.
                    folder.write_text(ERROR, traceback.format_exc())
            raise


def _open(path: Path, settings: Settings) -> RunFolder:
    record = {"format": FORMAT, "settings": identity(settings), "inputs": {}}
    if not (path / RECORD).exists():
        if taken := [name for name in _ALL if (path / name).exists()]:
            raise InputError(f"{path}: already holds {taken[0]}; choose another output")
    else:
        stored = read_json(path / RECORD)
        if _has_results(path):
            _require_same(path, stored["settings"], identity(settings))
            record = stored
    folder = RunFolder(path, record)
    if not (path / METRICS).exists():
        folder.write_json(RECORD, record)
        folder.write_text(CONFIG, to_yaml(settings))
        (path / ERROR).unlink(missing_ok=True)
    return folder


def _has_results(path: Path) -> bool:
    return any((path / name).exists() for name in _RESULTS)


def _require_same(path: Path, stored: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    for key in stored | given:
        if stored.get(key) != given.get(key):
            raise InputError(
                f"{path}: holds another run, whose {key} is {stored.get(key)!r} and not "
                f"{given.get(key)!r}; choose another output"
            )


def _code() -> str:
    return source_digest(".")[:16]


def _seal(data: bytes) -> bytes:
    return hashlib.sha256(_code().encode() + data).digest()


def _environment() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return {
        "code": _code(),
        "versions": versions,
        "platform": platform.platform(),
        "threads": torch.get_num_threads(),
    }
