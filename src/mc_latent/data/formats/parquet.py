"""Parquet files, through pyarrow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from types import ModuleType
from typing import Any, BinaryIO

from mc_latent.data.formats.text import unreadable_as
from mc_latent.errors import import_extra

_BATCH_ROWS = 1_000


def import_parquet() -> ModuleType:
    return import_extra("pyarrow.parquet", "parquet")


def read_parquet(file: BinaryIO) -> Iterator[dict[str, Any]]:
    """The rows, a batch in memory at a time."""
    parquet = import_parquet()
    with unreadable_as("a Parquet file"):
        for batch in parquet.ParquetFile(file).iter_batches(_BATCH_ROWS):
            yield from batch.to_pylist()


def write_parquet(
    file: BinaryIO, header: Sequence[str], records: Iterable[Mapping[str, Any]]
) -> None:
    """Lists and mappings stay nested."""
    parquet = import_parquet()
    import pyarrow

    rest, tables = iter(records), []
    while batch := list(islice(rest, _BATCH_ROWS)):
        tables.append(pyarrow.table({name: [row.get(name) for row in batch] for name in header}))
    # A column's type is known only at the end: it may be null for the first thousand rows.
    whole = pyarrow.concat_tables(tables or [pyarrow.table({})], promote_options="permissive")
    parquet.write_table(whole, file)
