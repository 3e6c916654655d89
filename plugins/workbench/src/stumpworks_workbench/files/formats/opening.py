"""Opening a table by its file's extension."""

from collections.abc import Collection
from pathlib import Path

from stumpworks_workbench.files.formats.delimited import open_delimited
from stumpworks_workbench.files.formats.parquet import open_parquet
from stumpworks_workbench.files.formats.source import Source
from stumpworks_workbench.files.formats.workbook import open_workbook
from stumpworks_workbench.files.options import ReadOptions

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def extension(path: Path) -> str:
    """Return the extension that tells the format, in lower case and without ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_table(
    path: Path, wanted: Collection[str], options: ReadOptions, habit: str | None = None
) -> Source:
    """Open a table. The wanted names tell its header, and ``habit`` is training's decimal mark."""
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file. Save the data to a file first.")
    if extension(path) in PARQUET:
        return open_parquet(path)
    if extension(path) in WORKBOOKS:
        return open_workbook(path, wanted, options, habit)
    return open_delimited(path, wanted, options)
