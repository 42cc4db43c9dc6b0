"""Digests of large files, so that an identity follows content without reading it every run."""

import hashlib
from pathlib import Path
from uuid import uuid4

from boltons.fileutils import atomic_save

from mc_latent.data.locations import cache_folder
from mc_latent.errors import InputError

_DIGEST_BYTES = 12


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
        memo.parent.mkdir(parents=True, exist_ok=True)
        with atomic_save(str(memo), part_file=f"{uuid4().hex}.part") as file:
            file.write(digest)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    return digest.hex()
