"""Parquet files, through pyarrow."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    """Lists and mappings stay nested. A column whose values have no common type holds JSON."""
    parquet = import_parquet()
    import pyarrow

    def column(values: list[Any]) -> Any:
        try:
            return pyarrow.array(values)
        except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError):
            return pyarrow.array(json.dumps(value, ensure_ascii=False) for value in values)

    rows = list(records)
    columns = {name: column([row.get(name) for row in rows]) for name in header}
    parquet.write_table(pyarrow.table(columns), file)
