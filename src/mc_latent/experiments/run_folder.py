"""A run's folder: claimed by one run, written a whole file at a time, and resumable."""

import hashlib
import inspect
import json
import math
import platform
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch
from filelock import FileLock
from torch import Tensor, nn

from mc_latent.data import open_output
from mc_latent.data import runs as files
from mc_latent.data.output.files import replacing
from mc_latent.data.runs import CURVE, TENSORBOARD
from mc_latent.errors import InputError
from mc_latent.experiments.settings import Settings, flatten
from mc_latent.features.cache import source_digest

_LIBRARIES = ("mc-latent", "torch", "numpy", "spacy", "stanza", "transformers", "hydra-core")
_LIBRARY_MODULES = ("mc_latent", "torch", "transformers")
_RESULTS = (files.METRICS, files.STATE, files.MODEL)
_BY_PRODUCTS = (files.CONFIG, files.CURVE, files.ERROR, files.PREDICTIONS, files.TENSORBOARD)
_NOT_IDENTITY = ("output", "trainer.device", "trainer.tensorboard")

FEATURE_SET = "feature set"
"""The one input of a run that follows from its code."""


def digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]


def code_digest(model: nn.Module | None = None) -> str:
    """Of this package, and of the files that define the user's own modules in `model`."""
    homes = {type(module).__module__ for module in (model.modules() if model else ())}
    sources = []
    for home in sorted(homes):
        if home.partition(".")[0] not in _LIBRARY_MODULES:
            with suppress(OSError, TypeError, KeyError):  # A notebook has no source file.
                sources.append(inspect.getsource(sys.modules[home]))
    return digest([source_digest("."), sources])


def identity(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that decide a run's result, by dotted key."""
    return {key: value for key, value in flatten(config) if key not in _NOT_IDENTITY}


def job_digest(config: Mapping[str, Any]) -> str:
    """Names a sweep's job. It stays the same when a release adds a key with a default."""
    defaults = identity(Settings().to_dict())
    return digest({k: v for k, v in identity(config).items() if v != defaults.get(k)})[:10]


@dataclass(frozen=True)
class RunFolder:
    """The files of one run. `metrics.json` is written last, and marks it finished."""

    path: Path
    code: str = field(default_factory=code_digest)
    """The digest of the code that is running now."""

    @property
    def is_finished(self) -> bool:
        return (self.path / files.METRICS).exists()

    def read_json(self, name: str) -> dict[str, Any]:
        return files.read_json(self.path / name)

    def write_text(self, name: str, text: str) -> None:
        with open_output(self.path / name) as file:
            file.write(text)

    def write_json(self, name: str, value: Mapping[str, Any]) -> None:
        self.write_text(name, json.dumps(value, indent=2, ensure_ascii=False) + "\n")

    def save_state(self, tensors: Mapping[str, Tensor]) -> None:
        copies = {key: value.cpu().contiguous().clone() for key, value in tensors.items()}
        data = safetensors.torch.save(copies)
        with replacing(self.path / files.STATE) as file:
            file.write(self._seal(data) + data)

    def load_state(self) -> dict[str, Tensor] | None:
        """None if there is none, it is damaged, or other code wrote it: the fit starts again."""
        with suppress(FileNotFoundError):
            stored = (self.path / files.STATE).read_bytes()
            if stored[:32] == self._seal(stored[32:]):
                return safetensors.torch.load(stored[32:])
        return None

    def finish(self, metrics: Mapping[str, Any]) -> None:
        self.write_json(files.METRICS, metrics)
        (self.path / files.STATE).unlink(missing_ok=True)

    def record_failure(self, config: Mapping[str, Any]) -> None:
        """Keep the traceback of the exception that is being handled, if the disk has room."""
        with suppress(InputError, OSError):
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.path / files.RECORD).exists():
                self.write_json(files.RECORD, _record(config, {}, self.code))
            self.write_text(files.ERROR, traceback.format_exc())

    def _seal(self, data: bytes) -> bytes:
        return hashlib.sha256(self.code.encode() + data).digest()


@contextmanager
def claim(
    path: Path, settings: Settings, inputs: Mapping[str, str], code: str
) -> Iterator[RunFolder]:
    """Hold a folder, unless it has results from other settings or other `inputs`."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: is a file; the output must be a folder")
    path.mkdir(parents=True, exist_ok=True)
    folder, config = RunFolder(path, code), settings.to_dict()
    record = _record(config, inputs, code)
    with FileLock(path / files.LOCK):
        _require_free(folder, record)
        (path / files.ERROR).unlink(missing_ok=True)
        if folder.is_finished:
            yield folder
            return
        folder.write_json(files.RECORD, record)
        folder.write_text(files.CONFIG, settings.to_yaml())
        try:
            yield folder
        except Exception:
            folder.record_failure(config)
            raise


def _require_free(folder: RunFolder, record: Mapping[str, Any]) -> None:
    path = folder.path
    present = [name for name in (*_RESULTS, *_BY_PRODUCTS) if (path / name).exists()]
    if not (path / files.RECORD).exists():
        if present:
            raise InputError(f"{path}: already holds {present[0]}; choose another output")
        return
    stored = folder.read_json(files.RECORD)
    if not set(present) & set(_RESULTS):
        return
    defaults = identity(Settings().to_dict())
    old, new = (defaults | each["settings"] | each["inputs"] for each in (stored, record))
    if stored["code"] != record["code"]:
        old[FEATURE_SET] = new[FEATURE_SET]
    for key in old | new:
        if old.get(key) != new.get(key):
            raise InputError(
                f"{path}: holds another run, whose {key} is {old.get(key)!r} and not "
                f"{new.get(key)!r}; choose another output"
            )


def _record(config: Mapping[str, Any], inputs: Mapping[str, str], code: str) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return {
        "format": files.FORMAT,
        "settings": identity(config),
        "inputs": dict(inputs),
        "code": code,
        "versions": versions,
        "platform": platform.platform(),
        "threads": torch.get_num_threads(),
    }


Epoch = list[list[float]]
"""For each run, its share of mistakes and its held-out accuracy, which is NaN if there is none."""


@contextmanager
def curve_log(folder: RunFolder, settings: Settings) -> Iterator[Callable[[list[Epoch]], None]]:
    """A function that is given the whole curve so far, and writes it."""
    header, logged = "epoch,rate,seed,mistakes,accuracy\n", 0
    folder.write_text(CURVE, header)
    with ExitStack() as cleanup:
        board = None
        if settings.trainer.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            board = cleanup.enter_context(SummaryWriter(folder.path / TENSORBOARD, purge_step=0))

        def write(curve: list[Epoch]) -> None:
            nonlocal logged
            lines = [header]
            for epoch, points in enumerate(curve, 1):
                for run, point in zip(settings.runs, points, strict=True):
                    named = zip(("mistakes", "accuracy"), point, strict=True)
                    known = {name: value for name, value in named if not math.isnan(value)}
                    if "mistakes" not in known:  # The run has stopped early.
                        continue
                    cells = epoch, run.rate, run.seed, point[0], known.get("accuracy", "")
                    lines.append(",".join(map(str, cells)) + "\n")
                    for name, value in known.items():
                        if board and epoch > logged:
                            board.add_scalar(
                                f"{name}/rate_{run.rate}_seed_{run.seed}", value, epoch
                            )
            logged = len(curve)
            folder.write_text(CURVE, "".join(lines))

        yield write
