"""Where caches and downloads live, and fetching a file whose checksum is known."""

import os
from pathlib import Path
from typing import Any

import platformdirs

FEATURES = "features"
FINGERPRINTS = "fingerprints-1"
VECTOR_INDICES = "vector-indices-1"
PIPELINES = "spacy"
MCTEST = "mctest"
RETRIES = 2
SILENT_SECONDS = 30
"""How long a server may send nothing. A slow download that keeps going has no limit."""


def cache_folder() -> Path:
    """`MC_LATENT_CACHE` if it is set, otherwise the user's cache folder."""
    return named_cache_folder() or _user_cache_folder()


def named_cache_folder() -> Path | None:
    name = os.environ.get("MC_LATENT_CACHE")
    return Path(name).expanduser() if name else None


def caching_is_on() -> bool:
    """With `MC_LATENT_NO_CACHE=1`, nothing that comes from a user's files is kept or looked up."""
    return os.environ.get("MC_LATENT_NO_CACHE", "").lower() in ("", "0", "false")


def download_folder(name: str) -> Path:
    """Its place in the cache; in the user's own, if the named one lacks it and cannot take it."""
    folder = cache_folder() / name
    nearest = next(filter(os.path.exists, (folder, *folder.absolute().parents)))
    usable = nearest.is_dir() and (nearest == folder or os.access(nearest, os.W_OK))
    return folder if usable else _user_cache_folder() / name


def _user_cache_folder() -> Path:
    return platformdirs.user_cache_path("mc_latent")


def download(url: str, sha256: str, folder: Path) -> Path:
    """The file in `folder`, fetched unless it is there and whole.

    When the last try fails, raises `OSError`, or `ValueError` for a wrong checksum.
    """
    import pooch
    from tqdm import tqdm

    name = Path(url).name

    def fetch(url: str, file: Any, *_: Any, **__: Any) -> None:
        # pooch's own bar stays open after a failure, and would share the error's line.
        with tqdm(total=1, unit="B", unit_scale=True, desc=name) as bar:
            pooch.HTTPDownloader(progressbar=bar, timeout=SILENT_SECONDS)(url, file, None)

    files = pooch.Pooch(folder, "", {name: sha256}, {name: url}, retry_if_failed=RETRIES)
    return Path(files.fetch(name, downloader=fetch))
