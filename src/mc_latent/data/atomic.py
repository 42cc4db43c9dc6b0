"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from boltons.fileutils import atomic_save


@contextmanager
def replacing(path: Path, permissions: int | None = None) -> Iterator[BinaryIO]:
    """Writers must take turns: the part's fixed name lets one clear what a killed one left."""
    part = path.with_name(f".{path.name}.part")
    saver = atomic_save(str(path), part_file=part.name, overwrite_part=True, file_perms=permissions)
    with ExitStack() as cleanup, saver as file:
        cleanup.callback(_discard, file, part)
        yield file


def _discard(file: BinaryIO, part: Path) -> None:
    """On a full disk, `atomic_save` leaves the part behind and open."""
    with suppress(OSError):
        file.close()
    with suppress(OSError):
        part.unlink()
