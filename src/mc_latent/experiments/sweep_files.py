"""The files at the top of a sweep's folder, written without replacing one of the user's."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec
import yaml
from filelock import FileLock

from mc_latent.data.output.files import replacing
from mc_latent.errors import InputError

TABLE, PLOT = "sweep.csv", "sweep.png"
PLOT_DPI = 150

_LEDGER = ".reports.json"
_LOCK = ".reports.lock"
_HYDRAS_FILES = {
    "multirun.yaml": {"hydra", "annotator", "trainer"},
    "optimization_results.yaml": {"name", "best_params", "best_value"},
}
_UNLISTED_TABLE = re.compile(rb'"rank","job",.*"seeds","validation","status"\r\n')


class _Ledger(msgspec.Struct):
    """The digest of each report as it was written. A file that differs is the user's now."""

    format: int = 1
    digests: dict[str, str] = {}


def require_room_for_hydra(folder: Path) -> None:
    """Hydra's sweepers write these two files without looking."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; the output must be a folder")
    for name, keys in _HYDRAS_FILES.items():
        if os.path.lexists(folder / name) and not _is_yaml_with(folder / name, keys):
            raise InputError(f"{folder}: already holds another {name}; choose another output")


def write_reports(folder: Path, contents: Mapping[str, bytes]) -> dict[str, str]:
    """The name that each file got: its own, or a numbered one if that is taken."""
    names = {}
    with FileLock(folder / _LOCK):
        ledger = _read_ledger(folder)
        for wanted, content in contents.items():
            name = names[wanted] = next(
                name
                for name in _numbered(Path(wanted))
                if not os.path.lexists(folder / name) or _is_as_written(folder / name, ledger)
            )
            _replace(folder / name, content)
            ledger.digests[name] = _digest(content)
            _replace(folder / _LEDGER, msgspec.json.encode(ledger))
    return names


def _is_yaml_with(path: Path, keys: set[str]) -> bool:
    with suppress(OSError, yaml.YAMLError):
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)
        # A full disk or a kill can leave one of Hydra's files empty.
        return content is None or (isinstance(content, dict) and keys <= set(content))
    return False


def _numbered(name: Path) -> Iterator[str]:
    yield name.name
    yield from (f"{name.stem}-{number}{name.suffix}" for number in count(2))


def _is_as_written(path: Path, ledger: _Ledger) -> bool:
    plain = path.is_file() and not path.is_symlink()
    return plain and ledger.digests.get(path.name) == _digest(path.read_bytes())


def _read_ledger(folder: Path) -> _Ledger:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((folder / _LEDGER).read_bytes(), type=_Ledger)
    return _Ledger(digests={path.name: _digest(path.read_bytes()) for path in _unlisted(folder)})


def _unlisted(folder: Path) -> Iterator[Path]:
    """The reports in a sweep of version 0.1, which has no ledger, known by their form."""
    from PIL import Image

    with suppress(OSError):
        if _UNLISTED_TABLE.match((folder / TABLE).read_bytes()):
            yield folder / TABLE
            with Image.open(folder / PLOT) as plot:
                if round(plot.info.get("dpi", (0,))[0]) == PLOT_DPI:
                    yield folder / PLOT


def _replace(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
