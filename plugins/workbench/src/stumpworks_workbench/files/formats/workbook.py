"""Spreadsheets. Their cells become text, so that a sheet is typed exactly as a CSV file is."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from stumpworks_workbench.files.formats.header import HEAD_ROWS, Header, find_header
from stumpworks_workbench.files.formats.sheet_size import check_extent, refuse_oversized
from stumpworks_workbench.files.formats.source import Source, numbered
from stumpworks_workbench.files.names import quoted
from stumpworks_workbench.files.options import ReadOptions
from stumpworks_workbench.files.values import as_text

_GROUPED_OR_FRACTION = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def open_workbook(
    path: Path, wanted: Collection[str], options: ReadOptions, habit: str | None
) -> Source:
    """Find the sheet and the header that hold the wanted names, and read the rows below it."""
    chosen = options.sheet
    try:
        refuse_oversized(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            titles = [s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            if chosen is not None and chosen not in titles:
                raise ValueError(f"{path} has no sheet {chosen!r}, only {quoted(titles)}.")
            sheets = {
                t: workbook.get_sheet_by_name(t, load_merged_cells=False)
                for t in titles
                if chosen in (None, t)
            }
    except (CalamineError, zipfile.BadZipFile, zlib.error, ExpatError) as error:
        raise ValueError(f"{path} is not a workbook, or is damaged: {error}") from error
    for sheet in sheets.values():
        check_extent(path, sheet.height, sheet.width)
    headers = {
        title: find_header(
            list(map(_as_text, sheet.to_python(nrows=HEAD_ROWS))), wanted, options.header
        )
        for title, sheet in sheets.items()
    }
    title = max(headers, key=lambda t: (headers[t].n_wanted, any(headers[t].names)), default="")
    header = headers.get(title, Header())
    names = header.checked_names(path)
    rivals = [t for t, h in headers.items() if h.names and h.n_wanted == header.n_wanted]
    if len(rivals) > 1 and (header.n_wanted or options.header is False):
        raise ValueError(f"The sheets {quoted(rivals)} of {path} all fit. Choose with --sheet.")
    columns = enumerate(zip(*sheets[title].to_python()[header.first_row :], strict=True))
    frame = pl.DataFrame({str(j): _as_column(c, options.decimal, habit) for j, c in columns})
    first_row = (sheets[title].start or (0, 0))[0] + header.first_row + 1
    source = Source(path, names, iter([numbered(frame, first_row)] if len(frame) else []), "row")
    if len(titles) > 1 or header.position:
        source.notes.append(f"Read the sheet {title!r}, whose data starts in row {first_row}.")
    return source


def _as_text(cells: Iterable[Any]) -> list[str]:
    return [repr(cell).removesuffix(".0") if type(cell) is float else str(cell) for cell in cells]


def _as_column(cells: Sequence[Any], decimal: str | None, habit: str | None) -> pl.Series:
    """Write a column so that no reading of its text can change a cell that holds a number."""
    filled = [None if cell == "" else cell for cell in cells] if "" in cells else cells
    types = set(map(type, filled))
    if "," not in (decimal, habit) and types - {type(None)} in ({float}, {datetime.date}):
        return as_text(pl.Series(filled))
    text = pl.Series(_as_text(cells), dtype=pl.String)
    if "," in (decimal, habit) or text.str.contains(r"^\W*\d[\d. ]*,\d+\W*$").any():
        pairs = zip(cells, text, strict=True)
        text = pl.Series([_unmistakable(t, decimal) if type(c) is float else t for c, t in pairs])
    return text.replace("", None)


def _unmistakable(number: str, decimal: str | None) -> str:
    if decimal == ",":
        return number.replace(".", ",")
    return number + "0" if _GROUPED_OR_FRACTION.fullmatch(number) else number
