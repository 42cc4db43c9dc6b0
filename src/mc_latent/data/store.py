"""Computed values on disk, a file per entry, safe to share between jobs and machines."""

import hashlib
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from filelock import FileLock

from mc_latent.data.locations import caching_is_on, named_cache_folder
from mc_latent.data.output.files import replacing

FORMAT = 1
_READ_WRITE = 0o666
_KEY_PATTERN = "[0-9a-f]" * 64
_REPORTED: set[Path] = set()


@dataclass(frozen=True)
class Store:
    """MessagePack values by key. The least recently used go first once `max_bytes` is passed.

    Entries hold users' text, so they are private unless `MC_LATENT_CACHE` names a shared folder.
    A store that is turned off, or cannot be read or written, only lacks entries.
    """

    folder: Path
    max_bytes: int = 4 * 2**30

    def get(self, key: Any, kind: Any = Any) -> Any:
        """The value as `kind`, or None if it is missing or damaged."""
        if not caching_is_on():
            return None
        self.close_to_outsiders()
        path = self._path(key)
        try:
            entry = memoryview(path.read_bytes())
        except OSError:
            return None
        if len(entry) <= 4 or entry[:4] != _checksum(entry[4:]):
            return None
        with suppress(OSError):  # A cache that is shared read-only still serves.
            os.utime(path)
        return msgspec.msgpack.decode(entry[4:], type=kind, ext_hook=_unpack_array)

    def put(self, key: Any, value: Any) -> None:
        """Store a value. Call it inside `writing()`."""
        if not caching_is_on():
            return
        payload = msgspec.msgpack.encode(value, enc_hook=_pack_array)
        with self._optional(), replacing(self._path(key), self._file_mode) as file:
            file.write(_checksum(payload) + payload)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One writer at a time: the others wait, then find its entries instead of redoing them."""
        with ExitStack() as stack:
            if caching_is_on():
                with self._optional():
                    self._create()
                    stack.enter_context(self._lock())
                    stack.callback(self._trim)
            yield

    def sizes(self) -> list[int]:
        """The bytes of each entry."""
        return [status.st_size for _, status in self._entries()]

    def clear(self) -> None:
        if self._entries():
            with self._lock():
                for path, _ in self._entries():
                    path.unlink()

    def close_to_outsiders(self) -> None:
        """Take away the access of all with whom the folder was not shared on purpose."""
        with suppress(OSError):  # There is no folder yet, or it is another user's.
            mode = stat.S_IMODE(self.folder.stat().st_mode)
            if mode & self._outsiders:
                self.folder.chmod(mode & ~self._outsiders)
                for path, status in self._entries():
                    path.chmod(stat.S_IMODE(status.st_mode) & ~self._outsiders)

    @cached_property
    def _outsiders(self) -> int:
        """The permission bits of the group, and of other users, unless they were invited."""
        modes = 0
        if self.folder.parent == named_cache_folder():
            for folder in filter(os.path.isdir, (self.folder.parent, self.folder)):
                modes |= folder.stat().st_mode
        # Folders are readable by default, so only the right to write or setgid is an invitation.
        if modes & stat.S_IWOTH:
            return 0
        return stat.S_IRWXO | (0 if modes & (stat.S_IWGRP | stat.S_ISGID) else stat.S_IRWXG)

    @property
    def _file_mode(self) -> int:
        return self.folder.stat().st_mode & _READ_WRITE & ~self._outsiders

    def _create(self) -> None:
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self.folder.mkdir(0o700)
            # The umask would keep a shared folder's other users from writing.
            shared = stat.S_IMODE(self.folder.parent.stat().st_mode) & ~self._outsiders
            with suppress(OSError):  # Not every file system has permissions.
                self.folder.chmod(0o700 | shared)
        self.close_to_outsiders()

    def _lock(self) -> FileLock:
        return FileLock(self.folder / "lock", mode=self._file_mode)

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if self.folder not in _REPORTED:
                _REPORTED.add(self.folder)
                cause = error.strerror or error
                print(f"{self.folder}: {cause}; going on without caching", file=sys.stderr)

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(msgspec.msgpack.encode((FORMAT, key))).hexdigest()
        return self.folder / f"{digest}.entry"

    def _entries(self) -> list[tuple[Path, os.stat_result]]:
        """Half-written ones too, and nothing that a user keeps in a folder of the same name."""
        entries = []
        for path in self.folder.glob(f"*{_KEY_PATTERN}.entry*"):
            with suppress(FileNotFoundError):  # A writer has just renamed or dropped it.
                entries.append((path, path.stat()))
        return entries

    def _trim(self) -> None:
        kept = 0
        for path, status in sorted(self._entries(), key=lambda entry: -entry[1].st_mtime_ns):
            kept += status.st_size
            if kept > self.max_bytes:
                with suppress(OSError):  # In a sticky folder, only an entry's owner may.
                    path.unlink()


def _pack_array(array: np.ndarray) -> msgspec.msgpack.Ext:
    parts = (array.dtype.str, array.shape, array.tobytes())
    return msgspec.msgpack.Ext(0, msgspec.msgpack.encode(parts))


def _unpack_array(code: int, data: memoryview) -> np.ndarray:
    dtype, shape, values = msgspec.msgpack.decode(data)
    return np.frombuffer(values, dtype).reshape(shape)


def _checksum(payload: bytes | memoryview) -> bytes:
    return zlib.crc32(payload).to_bytes(4)
