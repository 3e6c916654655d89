"""Parquet, read and written batch by batch."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from stumpworks_workbench.files.formats.source import Source, numbered, rows_worth_a_batch

_BATCH_CELLS = 2**21


def open_parquet(path: Path) -> Source:
    """Stream the rows, with the file's own types."""
    with _naming_damage(path):
        file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
    names = file.schema_arrow.names

    def frames() -> Iterator[pl.DataFrame]:
        with file, _naming_damage(path):
            n_rows = max(_BATCH_CELLS // len(names), rows_worth_a_batch(len(names)))
            for batch in file.iter_batches(n_rows):
                yield pl.DataFrame(batch.rename_columns(list(map(str, range(len(names))))))

    return Source(path, names, numbered(frames()), lambda record: f"row {record + 1}", typed=True)


def write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Write one or more frames of the same types."""
    tables = (frame.to_arrow() for frame in frames)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} is not a Parquet file, or is damaged: {error}") from error
