"""Parses and features on disk, a file per entry, safe to share between jobs and machines."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from boltons.fileutils import atomic_save
from filelock import FileLock

from mc_latent.data.locations import cache_folder

FORMAT = 1
_PACKAGE = Path(__file__).parent.parent


@cache
def source_digest(*packages: str) -> str:
    """Changes with any code or data in these packages, so that no entry outlives its recipe."""
    digest = hashlib.sha256()
    for package in packages:
        for path in sorted((_PACKAGE / package).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.read_bytes())
    return digest.hexdigest()


def _pack_array(array: np.ndarray) -> msgspec.msgpack.Ext:
    parts = (array.dtype.str, array.shape, array.tobytes())
    return msgspec.msgpack.Ext(0, msgspec.msgpack.encode(parts))


def _unpack_array(code: int, data: memoryview) -> np.ndarray:
    dtype, shape, values = msgspec.msgpack.decode(data)
    return np.frombuffer(values, dtype).reshape(shape)


def _checksum(payload: bytes | memoryview) -> bytes:
    return zlib.crc32(payload).to_bytes(4)


@dataclass(frozen=True)
class Cache:
    """MessagePack values by key. The least recently used go first once `max_bytes` is passed."""

    folder: Path = field(default_factory=lambda: cache_folder() / "features")
    max_bytes: int = 4 * 2**30

    def get(self, key: Any, kind: Any = Any) -> Any:
        """The value as `kind`, or None if it is missing or damaged."""
        path = self._path(key)
        try:
            entry = memoryview(path.read_bytes())
        except FileNotFoundError:
            return None
        if len(entry) <= 4 or entry[:4] != _checksum(entry[4:]):
            return None
        with suppress(OSError):  # A cache that is shared read-only still serves.
            os.utime(path)
        return msgspec.msgpack.decode(entry[4:], type=kind, ext_hook=_unpack_array)

    def put(self, key: Any, value: Any) -> None:
        """Store a value. Call it inside `writing()`."""
        payload = msgspec.msgpack.encode(value, enc_hook=_pack_array)
        with atomic_save(str(self._path(key)), overwrite_part=True) as file:
            file.write(_checksum(payload) + payload)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One writer at a time: the others wait, then find its entries instead of redoing them."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            try:
                yield
            finally:
                self._trim(self.max_bytes)

    def sizes(self) -> list[int]:
        """The bytes of each entry."""
        return [path.stat().st_size for path in self._entries()]

    def clear(self) -> None:
        with self.writing():
            self._trim(-1)

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(msgspec.msgpack.encode((FORMAT, key))).hexdigest()
        return self.folder / f"{digest}.entry"

    def _entries(self) -> list[Path]:
        return list(self.folder.glob("*.entry*"))

    def _trim(self, max_bytes: int) -> None:
        kept = 0
        for path in sorted(self._entries(), key=lambda path: -path.stat().st_mtime_ns):
            kept += path.stat().st_size
            if kept > max_bytes:
                path.unlink()
