"""Finds spaCy's trained pipeline, and fetches it on first use: PyPI does not carry it."""

import asyncio
import hashlib
import json
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock

from mc_latent.data.locations import cache_folder
from mc_latent.errors import InputError
from mc_latent.text.fingerprint import fingerprint

if TYPE_CHECKING:
    from spacy.language import Language

DEFAULT_PIPELINE = "en_core_web_lg"
CHANNEL = "conda-forge"
VERSION = "3.8.0"
SHA256 = "7f327ddbca8c1a72d9e2540dfdb11c1a6a0d2303b56d0f0f9420a8c8565850c5"


def load_pipeline(name: str = DEFAULT_PIPELINE) -> "Language":
    """The pipeline with this package name or in this folder, loaded once per process."""
    return _load(name)  # `cache` would tell an omitted argument from its default.


@cache
def _load(name: str) -> "Language":
    folder = pipeline_folder(name)
    import spacy

    try:
        return spacy.load(folder, exclude=["senter"])
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{folder}: spaCy cannot load this pipeline: {_one_line(error)}"
        ) from error


def pipeline_folder(name: str = DEFAULT_PIPELINE) -> Path:
    """The folder that holds the pipeline's config.cfg: the user's own, installed, or fetched."""
    return _own_folder(name) or _installed_folder(name) or _fetched_folder(name)


def pipeline_identity(name: str = DEFAULT_PIPELINE) -> str:
    """Such as "en_core_web_lg/3.8.0". Neither loads nor fetches the pipeline."""
    if folder := _own_folder(name):
        # Retraining changes neither a folder's name nor the version in it.
        files = sorted(filter(Path.is_file, folder.rglob("*")))
        digest = hashlib.sha256("".join(map(fingerprint, files)).encode())
        return f"folder/{digest.hexdigest()[:16]}"
    if folder := _installed_folder(name):
        return f"{name}/{json.loads((folder / 'meta.json').read_bytes())['version']}"
    _require_fetchable(name)
    return f"{name}/{VERSION}"


def _own_folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder if (folder / "config.cfg").is_file() else None


def _installed_folder(name: str) -> Path | None:
    spec = find_spec(name) if name.isidentifier() else None
    if spec is None or spec.origin is None:
        return None
    return next((path.parent for path in Path(spec.origin).parent.glob("*/config.cfg")), None)


def _require_fetchable(name: str) -> None:
    if name != DEFAULT_PIPELINE:
        raise InputError(
            f"{name}: neither an installed spaCy pipeline nor a folder with a config.cfg"
        )


def _fetched_folder(name: str) -> Path:
    _require_fetchable(name)
    folder = cache_folder() / "spacy" / f"{name}-{VERSION}"
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / f"{name}.lock"):
            if not folder.is_dir():  # Another process may have fetched it while we waited.
                _fetch(name, folder)
    except Exception as error:  # py-rattler's errors share no narrower base class.
        raise InputError(
            f"{folder}: could not fetch {name} from {CHANNEL} ({_one_line(error)}); "
            f"try again, or run python -m spacy download {name}"
        ) from error
    return folder


def _fetch(name: str, folder: Path) -> None:
    print(f"Fetching spaCy's {name} (310 MB, once) into {folder} ...", file=sys.stderr)
    for leftover in folder.parent.glob(f"{folder.name}*.partial"):  # From an interrupted run.
        shutil.rmtree(leftover, ignore_errors=True)
    # Jupyter's thread already runs an event loop, so the download gets a thread of its own:
    # one of ThreadPool's, which Ctrl-C does not wait for.
    with (
        TemporaryDirectory(
            ".partial", folder.name, folder.parent, ignore_cleanup_errors=True
        ) as partial,
        ThreadPool(1) as thread,
    ):
        thread.apply(asyncio.run, [_download(name, Path(partial))])
        Path(partial, "package", "site-packages", name, folder.name).rename(folder)


async def _download(name: str, into: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    checksum = bytes.fromhex(SHA256)
    [builds] = await Gateway(cache_dir=into / "index").query(
        [CHANNEL], ["noarch"], [f"spacy-model-{name} =={VERSION}"], recursive=False
    )
    url = next((build.url for build in builds if build.sha256 == checksum), None)
    if url is None:
        raise LookupError(f"it has no build of version {VERSION} with the expected checksum")
    received, _ = await download_and_extract(Client(), url, into / "package", checksum)
    if received != checksum:
        raise ValueError("the download's checksum is wrong")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
