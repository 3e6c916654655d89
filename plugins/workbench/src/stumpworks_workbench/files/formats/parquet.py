"""Parquet, read and written batch by batch."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from stumpworks import BaseReader
from stumpworks_workbench.files.formats.source import Source, numbered, rows_worth_a_batch

_BATCH_CELLS = 2**23


class ParquetReader(BaseReader):
    """Reads Parquet files."""

    def read(self, path: Path) -> Source:
        """Stream the rows, with the file's own types."""
        with _naming_damage(path):
            table = pl.scan_parquet(path.absolute(), glob=False)
            names, n_rows = table.collect_schema().names(), table.select(pl.len()).collect().item()

        def batches() -> Iterator[pl.DataFrame]:
            size = max(_BATCH_CELLS // len(names), rows_worth_a_batch(len(names)))
            with _naming_damage(path):
                for start in range(0, n_rows, size):
                    yield numbered(table.slice(start, size).collect(), start + 1)

        return Source(path, names, batches(), "row", typed=True)


def write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Write one or more frames of the same types. They wait on disk, since polars cannot append."""
    with TemporaryDirectory(dir=path.absolute().parent, prefix=".") as folder:
        parts: list[Path] = []
        for frame in frames:
            parts.append(Path(folder, str(len(parts))))
            frame.write_parquet(parts[-1], compression="lz4", statistics=False)
        with path.open("wb") as file:
            pl.scan_parquet(parts, glob=False).sink_parquet(file, compression="snappy")


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError(f"{path} is not a Parquet file, or is damaged: {error}") from error
