"""What `predict` and `check` share: read a file to its end first, then work, and resume."""

import sys
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mc_latent.cli.arguments import load_reader
from mc_latent.errors import InputError, display_name, located

if TYPE_CHECKING:
    from mc_latent.reader import Reader

Row = TypeVar("Row")
Result = dict[str, Any]


def run_job(
    arguments: Namespace,
    unit: str,
    read: Callable[[], Iterator[Row]],
    require_english: Callable[[Row], None],
    work: Callable[["Reader", Iterator[Row]], Iterable[tuple[Row, Result]]],
    write: Callable[[Iterable[Result], str | None], None],
) -> None:
    """`work` turns the rows that `read` gives into results, which `write` puts in the output."""
    from tqdm.auto import tqdm

    from mc_latent.data.output.files import check_output, output_file
    from mc_latent.data.output.journal import open_journal
    from mc_latent.data.output.predictions import output_format

    def in_english(rows: Iterable[Row]) -> Iterator[Row]:
        for number, row in enumerate(rows, 1):
            with located(f"{display_name(arguments.file)}: {unit} {number}"):
                require_english(row)
            yield row

    def results(rows: Iterator[Row], done: int = 0) -> Iterable[tuple[Row, Result]]:
        pairs = work(reader, rows)
        return tqdm(pairs, total=total, initial=done, unit=unit, delay=5, mininterval=1)

    check_output(output := arguments.output, arguments.file)
    output_format(output)
    # A pipe can be read only once. A file is checked to its end, before and after the slow load.
    total = sum(1 for _ in read()) if _is_file(arguments.file) else None
    rows = read()
    rows = chain([next(rows)], rows)
    reader = load_reader(arguments)
    if reader.english_only and total:
        deque(in_english(read()), maxlen=0)
    elif reader.english_only:
        rows = in_english(rows)

    if (path := output_file(output)) is None:
        write((result for _, result in results(rows)), output)
        return
    with open_journal(path, _identity(reader, arguments.model)) as journal:
        rows = journal.skip_done(rows)
        if journal.count:
            print(f"{output}: resuming after {journal.count:,} {unit}s", file=sys.stderr)
        try:
            for row, result in results(rows, journal.count):
                journal.add(row, result)
            write(journal.results(), output)
        except (InputError, OSError, KeyboardInterrupt):
            if journal.count:
                kept = f"{journal.count:,} results are kept; the same command goes on from there"
                print(f"{output}: not written yet, but {kept}", file=sys.stderr)
            raise


def _is_file(name: str) -> bool:
    path = Path(name).expanduser()
    is_descriptor = name == "-" or name.startswith(("/dev/stdin", "/dev/fd/"))
    return not is_descriptor and (path.is_file() or path.is_dir())


def _identity(reader: "Reader", model: str | None) -> str:
    """Changes with the code and with the checkpoint, whose manifest holds its weights' digest."""
    from mc_latent.experiments.run_folder import code_digest, digest
    from mc_latent.model.checkpoint import MANIFEST, find_checkpoint
    from mc_latent.reader import DEFAULT_MODEL

    manifest = find_checkpoint(model or DEFAULT_MODEL) / MANIFEST
    return digest([code_digest(reader.model), manifest.read_bytes()])
