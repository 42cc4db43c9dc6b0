"""The MCTest release (Richardson, Burges and Renshaw 2013): found, downloaded and verified."""

import hashlib
import os
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from mc_latent.data.example import Example
from mc_latent.data.formats.mctest import parse_answers, parse_tsv
from mc_latent.data.formats.text import Lines
from mc_latent.data.locations import MCTEST, download, download_folder
from mc_latent.errors import InputError, display_name

URL = "https://mattr1.github.io/mctest/data/"
ARCHIVES = {
    "MCTest.zip": "31007cfc3a760bc9d3f9aca8579cf5a9408ffc04c34a9c241a26cfb8190ac2d9",
    "MCTestAnswers.zip": "820639f8fefba60e0c4a739380e372a82c3a1f52ea7374e3fe3d755408546b45",
}
FINGERPRINTS = {
    "mc160.train.tsv": "3dee8f40186f9cf8",
    "mc160.train.ans": "3201d114da31a597",
    "mc160.dev.tsv": "08612b2bff30ad7d",
    "mc160.dev.ans": "6dea704387289535",
    "mc160.test.tsv": "eb2c3f93c6523d54",
    "mc160.test.ans": "9aee7896ca07c4c4",
    "mc500.train.tsv": "14c64961801255d9",
    "mc500.train.ans": "deb66ddbbab756ca",
    "mc500.dev.tsv": "9c7be18558a146e5",
    "mc500.dev.ans": "d2d13535ebe66997",
    "mc500.test.tsv": "1a98f391a5d107e2",
    "mc500.test.ans": "6256dbc8931ae4ee",
}


def load_mctest(name: str, split: str, folder: str | Path | None = None) -> list[Example]:
    """One split of "mc160" or "mc500", from `folder`, `MCTEST_DIR` or a cached download.

    `split` is "train", "dev" or "test", and ids are such as "mc500.dev.0.1". The files may be
    zipped or unpacked, up to three folders deep. Each is checked against a checksum, so read an
    edited copy with `read_examples`. MCTest's Microsoft Research licence is in its archives.
    """
    if f"{name}.{split}.tsv" not in FINGERPRINTS:
        raise InputError(f"MCTest has no {name}.{split}: use mc160 or mc500; train, dev or test")
    folder = folder or os.environ.get("MCTEST_DIR")
    root = Path(folder).expanduser() if folder else _download()
    if not root.is_dir():
        raise InputError(
            f"{display_name(root)}: not a folder; MCTEST_DIR must name MCTest's folder"
        )
    stories, answers = (_read_verified(root, f"{name}.{split}.{end}") for end in ("tsv", "ans"))
    return list(parse_tsv(stories, parse_answers(answers)))


def fingerprint(content: bytes) -> str:
    """A checksum that ignores white space, because git and unzip may change line endings."""
    return hashlib.sha256(b" ".join(content.split())).hexdigest()[:16]


def _read_verified(root: Path, file: str) -> Lines:
    place, content = _find(root, file)
    if fingerprint(content) != FINGERPRINTS[file]:
        raise InputError(
            f"{display_name(place)}: truncated, edited or not MCTest's {file}; fetch it again"
        )
    return enumerate(content.decode("ascii").splitlines(keepends=True), 1)


def _find(root: Path, file: str) -> tuple[Path, bytes]:
    for path in chain(_near(root, file), _near(root, "[Mm][Cc][Tt]est*.zip")):
        try:
            if path.name == file:
                return path, path.read_bytes()
            with zipfile.ZipFile(path) as archive:
                for member in archive.namelist():
                    if Path(member).name == file:
                        return path / member, archive.read(member)
        except (
            OSError,
            EOFError,
            RuntimeError,
            ValueError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise InputError(f"{display_name(path)}: damaged or unreadable ({error})") from None
    archive_name = "MCTestAnswers.zip" if file.endswith("test.ans") else "MCTest.zip"
    raise InputError(f"{display_name(root)}: holds no {file}, which is part of {archive_name}")


def _near(root: Path, pattern: str) -> Iterator[Path]:
    """Matches down to three folders deep, through links too, the shallowest first."""
    for depth in range(4):
        yield from sorted(root.glob("*/" * depth + pattern))


def _download() -> Path:
    folder = download_folder(MCTEST)
    for archive, checksum in ARCHIVES.items():
        try:
            download(URL + archive, checksum, folder)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot download {URL}{archive} to {folder} ({_cause(error)}); "
                "try again, or set MCTEST_DIR to a folder that holds MCTest"
            ) from None
    return folder


def _cause(error: OSError | ValueError) -> str:
    if not isinstance(error, OSError):
        return "wrong checksum"
    return error.strerror or type(error).__name__
