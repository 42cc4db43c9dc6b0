"""The MCTest release (Richardson, Burges and Renshaw 2013): found, downloaded and verified."""

import hashlib
import os
import zipfile
from pathlib import Path

from mc_latent.data.example import Example
from mc_latent.data.locations import cache_folder
from mc_latent.data.mctest_formats import parse_tsv
from mc_latent.errors import InputError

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
    """One split of "mc160" or "mc500", from `folder`, `MCTEST_DIR` or a cached download."""
    if f"{name}.{split}.tsv" not in FINGERPRINTS:
        raise InputError(f"MCTest has no {name}.{split}: use mc160 or mc500; train, dev or test")
    folder = folder or os.environ.get("MCTEST_DIR")
    root = Path(folder).expanduser() if folder else _download()
    stories, answers = (_read_verified(root, f"{name}.{split}.{end}") for end in ("tsv", "ans"))
    return list(parse_tsv(stories.splitlines(), answers.splitlines(), f"{name}.{split}.tsv"))


def fingerprint(content: bytes) -> str:
    """A checksum that ignores white space, because git and unzip may change line endings."""
    return hashlib.sha256(b" ".join(content.split())).hexdigest()[:16]


def _read_verified(root: Path, file: str) -> str:
    place, content = _find(root, file)
    if fingerprint(content) != FINGERPRINTS[file]:
        raise InputError(f"{place}: truncated, edited or not MCTest's {file}; fetch it again")
    return content.decode("ascii")


def _find(root: Path, file: str) -> tuple[Path, bytes]:
    for path in sorted(root.rglob(file)):
        return path, path.read_bytes()
    for path in sorted(root.rglob("*.zip")):
        try:
            with zipfile.ZipFile(path) as archive:
                for member in archive.namelist():
                    if Path(member).name == file:
                        return path / member, archive.read(member)
        except zipfile.BadZipFile as error:
            raise InputError(f"{path}: damaged archive ({error}); fetch it again") from error
    raise InputError(f"{root}: {file} is not in this folder, zipped or unpacked")


def _download() -> Path:
    import pooch

    folder = cache_folder() / "mctest"
    for archive, checksum in ARCHIVES.items():
        try:
            pooch.retrieve(URL + archive, checksum, archive, folder, progressbar=True)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{URL}{archive}: download failed ({type(error).__name__}); "
                "set MCTEST_DIR to a folder that holds MCTest"
            ) from error
    return folder
