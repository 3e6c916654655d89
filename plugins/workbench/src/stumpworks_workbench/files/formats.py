"""Opening a table by its file's extension."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from stumpworks_workbench.files.delimited import open_delimited
from stumpworks_workbench.files.header import HEAD_ROWS, find_header, quoted
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.source import Source, numbered, rows_worth_a_batch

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
        return _open_workbook(path, wanted, options.sheet)
    return open_delimited(path, wanted, options.encoding)


def _open_parquet(path: Path) -> Source:
    try:
        file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
    except pa.ArrowException as error:
        raise ValueError(f"{path} is not a Parquet file, or is damaged: {error}") from error
    names = file.schema_arrow.names

    def frames() -> Iterator[pl.DataFrame]:
        with file:
            n_rows = max(_BATCH_CELLS // len(names), rows_worth_a_batch(len(names)))
            for batch in file.iter_batches(n_rows):
                yield pl.DataFrame(batch.rename_columns(list(map(str, range(len(names))))))

    return Source(path, names, numbered(frames()), lambda record: f"row {record + 1}", typed=True)


def _open_workbook(path: Path, wanted: Collection[str], chosen: str | None) -> Source:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            titles = [s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            if chosen is not None and chosen not in titles:
                raise ValueError(f"{path} has no sheet {chosen!r}, only {quoted(titles)}.")
            sheets = {
                t: workbook.get_sheet_by_name(t, load_merged_cells=False)
                for t in titles
                if chosen in (None, t)
            }
    except CalamineError as error:
        raise ValueError(f"{path} is not a workbook, or is damaged: {error}") from error
    headers = {
        title: find_header(_as_text(sheet.to_python(nrows=HEAD_ROWS)), wanted)
        for title, sheet in sheets.items()
    }
    title = max(headers, key=lambda t: (headers[t].n_wanted, headers[t].width > 0), default="")
    if not title or not headers[title].width:
        raise ValueError(f"{path} is empty.")
    header = headers[title]
    if len(rivals := [t for t, h in headers.items() if h.n_wanted == header.n_wanted > 0]) > 1:
        raise ValueError(f"The sheets {quoted(rivals)} of {path} all fit. Choose with --sheet.")
    names, *rows = _as_text(sheets[title].to_python()[header.position :])
    schema = dict.fromkeys(map(str, range(len(names))), pl.String)
    frame = pl.DataFrame(rows, schema, orient="row").select(pl.all().replace("", None))
    first_row = (sheets[title].start or (0, 0))[0] + header.position + 2
    source = Source(path, names, numbered([frame]), lambda record: f"row {record + first_row}")
    if len(titles) > 1 or header.position:
        source.notes.append(f"Read the sheet {title!r}, from its header in row {first_row - 1}.")
    return source


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    """Write cells without loss, so that a sheet is typed exactly as a CSV file is."""
    return [
        [repr(cell).removesuffix(".0") if type(cell) is float else str(cell) for cell in row]
        for row in rows
    ]
