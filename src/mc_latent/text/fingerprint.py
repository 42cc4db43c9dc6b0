"""Digests of large files, so that an identity follows content without reading it every run."""

import hashlib
from pathlib import Path

from mc_latent.data.locations import FINGERPRINTS, cache_folder
from mc_latent.data.store import Store
from mc_latent.errors import InputError

_DIGEST_BYTES = 12
_SMALL_FILE = 2**20


def fingerprint(path: Path) -> str:
    """A digest of the whole file, remembered until the file is replaced or written to."""
    store = Store(cache_folder() / FINGERPRINTS)
    try:
        status = path.stat()
        state = repr((path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        if remembered := store.get(state, str):
            return remembered
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()[:_DIGEST_BYTES].hex()
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    if status.st_size > _SMALL_FILE:
        with store.writing():
            store.put(state, digest)
    return digest
