"""Output files: checked before any work, then replaced whole or not at all."""

import codecs
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from boltons.fileutils import atomic_save

from mc_latent.data import runs
from mc_latent.data.formats.files import files_under
from mc_latent.data.formats.mctest import answer_files
from mc_latent.errors import InputError, display_name

_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/([0-9]+)")
_STANDARD_STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}
_RESULTS = {
    "model.json": ("the checkpoint", r"model\.json|.*\.safetensors"),
    runs.RECORD: ("the run", runs.OWN_PATHS),
}
"""By the file that marks a folder: what the folder is, and the paths in it that are its own."""


def check_output(output: str | Path | None, *inputs: str | Path | None) -> None:
    """Refuse an output that cannot be written, or would change an input, a checkpoint or a run."""
    _check_writable(output)
    if (path := output_file(output)) is None:
        return
    with write_errors(str(output)):
        overlaps = (_overlap(path, Path(each).expanduser()) for each in inputs if each)
        problem = next(filter(None, overlaps), None)
        if not problem and (result := result_at(path)):
            problem = f"is part of {result}; write somewhere else"
    if problem:
        raise InputError(f"{display_name(str(output))}: {problem}")


def output_file(output: str | Path | None) -> Path | None:
    """The file that writing to `output` replaces; None for a standard stream, pipe or device."""
    if output is None or _descriptor(output) is not None:
        return None
    path = Path(output).expanduser()
    return None if _is_stream(path) else _real(path)


@contextmanager
def open_output(output: str | Path | None) -> Iterator[TextIO]:
    """A UTF-8 text stream to a file, or to standard output for None or "-".

    A file appears, or replaces the old one, only when the block ends without an error. A link is
    followed. Pipes and devices are written directly. BrokenPipeError is left to the caller.
    """
    if _descriptor(output or "-") == 1 and not hasattr(sys.stdout, "buffer"):  # Jupyter
        yield sys.stdout
        return
    with open_binary_output(output) as file:
        yield cast(TextIO, codecs.getwriter("utf-8")(file))


@contextmanager
def open_binary_output(output: str | Path | None) -> Iterator[BinaryIO]:
    """Like `open_output`, for bytes."""
    _check_writable(output)
    target = "-" if output is None else output
    with write_errors(target), _open_bytes(target) as file:
        yield file
        file.flush()


def _check_writable(output: str | Path | None) -> None:
    if output is not None and _descriptor(output) is None:
        with write_errors(output):
            problem = _why_unwritable(Path(output).expanduser())
        if problem:
            raise InputError(f"{display_name(output)}: {problem}")


@contextmanager
def _open_bytes(output: str | Path) -> Iterator[BinaryIO]:
    path, descriptor = Path(output).expanduser(), _descriptor(output)
    if descriptor == 1:
        sys.stdout.flush()
        yield sys.stdout.buffer
    elif descriptor is not None:
        # Opening it by name would empty a file that the shell is appending to.
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            yield file
    elif _is_stream(path):
        with path.open("wb") as file:
            yield file
    else:
        with taking_turns(_real(path)), replacing(_real(path)) as file:
            yield file


@contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """One writer of `path` at a time, among threads and processes."""
    from filelock import FileLock

    lock = path.with_name(f".{path.name}.lock")
    with FileLock(lock):
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


@contextmanager
def write_errors(output: str | Path) -> Iterator[None]:
    """Turn the system's errors into a refusal that names `output`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if str(output) == "-" else display_name(output)
        culprit = f" ({display_name(error.filename)})" if error.filename else ""
        raise InputError(f"{name}: not written: {error.strerror or error}{culprit}") from error


def _descriptor(output: str | Path) -> int | None:
    match = _DESCRIPTOR.fullmatch(str(output))
    return int(match[1]) if match else _STANDARD_STREAMS.get(str(output))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError on a loop of links.


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _why_unwritable(path: Path) -> str | None:
    folder = _real(path).parent
    if path.is_dir():
        return "is a folder; the output must be a file"
    if path.exists() and not os.access(path, os.W_OK):
        return "no permission to write this file"
    if _is_stream(path):
        return None
    if not folder.is_dir():
        return f"there is no folder {display_name(folder)}"
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"no permission to write in {display_name(folder)}"
    return None


def _overlap(output: Path, source: Path) -> str | None:
    if str(source) == "-":
        files = [Path("/dev/stdin")]  # The shell may have opened the output as standard input.
    elif source.is_dir() and _real(output).is_relative_to(_real(source)):
        return f"is inside the input folder {display_name(source)}; write somewhere else"
    else:
        files = list(files_under(source))
        files += [ans for tsv in files if ".tsv" in tsv.name.lower() for ans in answer_files(tsv)]
    if any(_is_same_file(output, file) for file in files):
        return f"would overwrite the input ({display_name(source)}); write somewhere else"
    return None


def _is_same_file(output: Path, file: Path) -> bool:
    if output.exists() and file.exists():
        return output.samefile(file)
    return file.suffix.lower() == ".ans" and _real(output) == _real(file)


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


def result_at(path: Path) -> str | None:
    """The checkpoint or run that has this path as a file of its own, or would have."""
    for folder in path.parents:
        inside = path.relative_to(folder).as_posix()
        for marker, (kind, own) in _RESULTS.items():
            if re.fullmatch(own, inside, re.I) and _is_stored_format(folder / marker):
                return f"{kind} in {display_name(folder)}"
    return None


def _is_stored_format(path: Path) -> bool:
    """Tells a manifest from, say, earlier predictions that a user called model.json."""
    try:
        with path.open("rb") as file:
            content = json.load(file)
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(content, dict) and "format" in content
