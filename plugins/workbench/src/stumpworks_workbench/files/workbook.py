"""Spreadsheets. Their cells become text, so that a sheet is typed exactly as a CSV file is."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from stumpworks_workbench.files.header import HEAD_ROWS, find_header, quoted
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.parser import as_text
from stumpworks_workbench.files.source import Source, numbered

MAX_SHEET_CELLS = 2**26
MAX_WORKBOOK_BYTES = 2**32
_DECLARED_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>/]*><(?!/)')
_GROUPED_OR_FRACTION = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def open_workbook(path: Path, wanted: Collection[str], options: ReadOptions) -> Source:
    """Find the sheet and the header that hold the wanted names, and read the rows below it."""
    chosen = options.sheet
    try:
        _refuse_oversized(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            titles = [s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            if chosen is not None and chosen not in titles:
                raise ValueError(f"{path} has no sheet {chosen!r}, only {quoted(titles)}.")
            sheets = {
                t: workbook.get_sheet_by_name(t, load_merged_cells=False)
                for t in titles
                if chosen in (None, t)
            }
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a workbook, or is damaged: {error}") from error
    for sheet in sheets.values():
        _check_extent(path, sheet.height, sheet.width)
    headers = {
        title: find_header(list(map(_as_text, sheet.to_python(nrows=HEAD_ROWS))), wanted)
        for title, sheet in sheets.items()
    }
    title = max(headers, key=lambda t: (headers[t].n_wanted, headers[t].width > 0), default="")
    if not title or not headers[title].width:
        raise ValueError(f"{path} is empty.")
    header = headers[title]
    if len(rivals := [t for t, h in headers.items() if h.n_wanted == header.n_wanted > 0]) > 1:
        raise ValueError(f"The sheets {quoted(rivals)} of {path} all fit. Choose with --sheet.")
    rows = sheets[title].to_python()[header.position :]
    names, columns = _as_text(rows[0]), enumerate(zip(*rows, strict=True))
    frame = pl.DataFrame({str(j): _as_column(cells[1:], options.decimal) for j, cells in columns})
    first_row = (sheets[title].start or (0, 0))[0] + header.position + 2
    source = Source(path, names, numbered([frame]), lambda record: f"row {record + first_row}")
    if len(titles) > 1 or header.position:
        source.notes.append(f"Read the sheet {title!r}, from its header in row {first_row - 1}.")
    return source


def _as_text(cells: Iterable[Any]) -> list[str]:
    return [repr(cell).removesuffix(".0") if type(cell) is float else str(cell) for cell in cells]


def _as_column(cells: Sequence[Any], decimal: str | None) -> pl.Series:
    """Write a column so that no reading of its text can change a cell that holds a number."""
    if decimal != "," and set(map(type, cells)) == {float}:
        return as_text(pl.Series(cells))
    text = pl.Series(_as_text(cells), dtype=pl.String)
    if decimal == "," or text.str.contains(r"^\W*\d[\d. ]*,\d+\W*$").any():
        pairs = zip(cells, text, strict=True)
        text = pl.Series([_unmistakable(t, decimal) if type(c) is float else t for c, t in pairs])
    return text.replace("", None)


def _unmistakable(number: str, decimal: str | None) -> str:
    if decimal == ",":
        return number.replace(".", ",")
    return number + "0" if _GROUPED_OR_FRACTION.fullmatch(number) else number


def _refuse_oversized(path: Path) -> None:
    """Look before loading, since one stray far cell makes the reader fill the space up to it."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise ValueError(
                f"{path} unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 30} GiB. "
                "Save the data as CSV or Parquet."
            )
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    _check_extent(path, *_extent(sheet))


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """Bound a sheet's rows and columns. The size that it declares counts mere formatting too."""
    text = sheet.read(2**12)
    height, width = _furthest(_DECLARED_CORNER.findall(text))
    if 0 < height * width <= MAX_SHEET_CELLS:
        return height, width
    height = width = 0
    while text and height * width <= MAX_SHEET_CELLS:
        rows, columns = _furthest(_FILLED_CELL.findall(text))
        height, width = max(height, rows), max(width, columns)
        text = text[-256:] + more if (more := sheet.read(2**22)) else b""
    return height, width


def _furthest(cells: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    letters = max({column for column, _ in cells}, key=lambda c: (len(c), c), default=b"")
    width = sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters)))
    return max((int(row) for _, row in cells), default=0), width


def _check_extent(path: Path, height: int, width: int) -> None:
    if height * width > MAX_SHEET_CELLS:
        raise ValueError(
            f"A sheet of {path} reaches row {height:,} and column {width:,}, past the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Delete any stray cells, or save the data as CSV."
        )
