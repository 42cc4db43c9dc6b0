"""Digests of large files, so that an identity follows content without reading it every run."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from boltons.fileutils import atomic_save
from filelock import FileLock

from mc_latent.data.locations import cache_folder
from mc_latent.errors import InputError

_DIGEST_BYTES = 12
_SMALL_FILE = 2**20


def fingerprint(path: Path) -> str:
    """A digest of the whole file, remembered until the file is replaced or written to."""
    try:
        status = path.stat()
        state = (path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        memo = cache_folder() / "fingerprints-1" / hashlib.sha256(repr(state).encode()).hexdigest()
        if memo.is_file() and len(digest := memo.read_bytes()) == _DIGEST_BYTES:
            return digest.hex()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()[:_DIGEST_BYTES]
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    if status.st_size > _SMALL_FILE:
        with cache_entry(memo) as entry:
            entry.write(digest)
    return digest.hex()


@contextmanager
def cache_entry(path: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all, while other runs of a sweep may be writing it too."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / "lock"), atomic_save(str(path), overwrite_part=True) as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot write to the cache: {error.strerror}") from error
