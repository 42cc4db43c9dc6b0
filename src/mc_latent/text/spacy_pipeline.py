"""Finds spaCy's trained pipeline, and fetches it on first use: PyPI does not carry it."""

import asyncio
import hashlib
import json
import re
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock

from mc_latent.data.locations import PIPELINES, RETRIES, download, download_folder
from mc_latent.errors import InputError
from mc_latent.text.fingerprint import fingerprint

if TYPE_CHECKING:
    from spacy.language import Language

DEFAULT_PIPELINE = "en_core_web_lg"
CHANNEL = "conda-forge"
VERSION = "3.8.0"
SHA256 = "7f327ddbca8c1a72d9e2540dfdb11c1a6a0d2303b56d0f0f9420a8c8565850c5"
INDEX_SECONDS = 120
"""For each request to the channel's index. py-rattler's limit covers the whole response."""

_PATCH_RELEASE = re.compile(r"^(spacy/\w+/\d+\.\d+)\.\d+$")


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


def without_patch_release(identity: str) -> str:
    """What must agree between a checkpoint's annotator or vectors and those that are found.

    >>> without_patch_release("spacy/en_core_web_lg/3.8.1")
    'spacy/en_core_web_lg/3.8'
    """
    return _PATCH_RELEASE.sub(r"\1", identity)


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
    folder = download_folder(f"{PIPELINES}/{name}-{VERSION}")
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
    from rattler.package_streaming import extract

    with TemporaryDirectory(
        ".partial", folder.name, folder.parent, ignore_cleanup_errors=True
    ) as temporary:
        partial = Path(temporary)
        # Jupyter's thread already runs an event loop, so the search gets a thread of its own:
        # one of ThreadPool's, which Ctrl-C does not wait for.
        with ThreadPool(1) as thread:
            search = thread.apply_async(asyncio.run, [_find_build(name, partial / "index")])
            while not search.ready():  # One endless wait could miss a Ctrl-C at its start.
                search.wait(0.1)
        extract(download(search.get(), SHA256, partial), partial / "package")
        (partial / "package" / "site-packages" / name / folder.name).rename(folder)


async def _find_build(name: str, index: Path) -> str:
    from rattler import Client, Gateway
    from rattler.networking.middleware import RetryMiddleware

    client = Client([RetryMiddleware(RETRIES)], timeout=INDEX_SECONDS)
    [builds] = await Gateway(cache_dir=index, client=client).query(
        [CHANNEL], ["noarch"], [f"spacy-model-{name} =={VERSION}"], recursive=False
    )
    for build in builds:
        if build.sha256 == bytes.fromhex(SHA256):
            return str(build.url)
    raise LookupError(f"it has no build of version {VERSION} with the expected checksum")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
