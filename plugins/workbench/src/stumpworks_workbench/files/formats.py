"""Opening a table by its file's extension."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet

from stumpworks_workbench.files.delimited import open_delimited
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.source import Source, numbered, rows_worth_a_batch
from stumpworks_workbench.files.workbook import open_workbook

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_BATCH_CELLS = 2**21


def extension(path: Path) -> str:
    """Return the extension that tells the format, in lower case and without ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_table(path: Path, wanted: Collection[str], options: ReadOptions) -> Source:
    """Open a table. The wanted names tell its header from any titles above it."""
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file. Save the data to a file first.")
    if extension(path) in PARQUET:
        return _open_parquet(path)
    if extension(path) in WORKBOOKS:
        return open_workbook(path, wanted, options)
    return open_delimited(path, wanted, options.encoding)


def _open_parquet(path: Path) -> Source:
    with _naming_damage(path):
        file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
    names = file.schema_arrow.names

    def frames() -> Iterator[pl.DataFrame]:
        with file, _naming_damage(path):
            n_rows = max(_BATCH_CELLS // len(names), rows_worth_a_batch(len(names)))
            for batch in file.iter_batches(n_rows):
                yield pl.DataFrame(batch.rename_columns(list(map(str, range(len(names))))))

    return Source(path, names, numbered(frames()), lambda record: f"row {record + 1}", typed=True)


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} is not a Parquet file, or is damaged: {error}") from error
