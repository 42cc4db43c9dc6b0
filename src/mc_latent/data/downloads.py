"""Fetching a file whose checksum is known."""

from pathlib import Path
from typing import Any

RETRIES = 2
SILENT_SECONDS = 30
"""How long a server may send nothing. A slow download that keeps going has no limit."""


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
