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

from stumpworks import BaseReader
from stumpworks_workbench.files.formats.header import HEAD_ROWS, Header, find_header
from stumpworks_workbench.files.formats.sheet_size import check_extent, refuse_oversized
from stumpworks_workbench.files.formats.source import Source, numbered
from stumpworks_workbench.files.names import quoted
from stumpworks_workbench.files.values import as_text

_GROUPED_OR_FRACTION = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class WorkbookReader(BaseReader):
    """Reads one sheet of an Excel or OpenDocument workbook."""

    typed = False

    def read(
        self,
        path: Path,
        wanted: Collection[str] = (),
        sheet: str | None = None,
        header: bool | None = None,
        decimal: str | None = None,
        habit: str | None = None,
    ) -> Source:
        """Find the sheet and the header that hold the wanted names, and read the rows below it."""
        try:
            refuse_oversized(path)
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
                titles = [
                    s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet
                ]
                if sheet is not None and sheet not in titles:
                    raise ValueError(f"{path} has no sheet {sheet!r}, only {quoted(titles)}.")
                sheets = {
                    t: workbook.get_sheet_by_name(t, load_merged_cells=False)
                    for t in titles
                    if sheet in (None, t)
                }
        except (CalamineError, zipfile.BadZipFile, zlib.error, ExpatError) as error:
            raise ValueError(f"{path} is not a workbook, or is damaged: {error}") from error
        for each in sheets.values():
            check_extent(path, each.height, each.width)
        headers = {
            title: find_header(list(map(_as_text, each.to_python(nrows=HEAD_ROWS))), wanted, header)
            for title, each in sheets.items()
        }
        title = max(headers, key=lambda t: (headers[t].n_wanted, any(headers[t].names)), default="")
        best = headers.get(title, Header())
        names = best.checked_names(path)
        rivals = [t for t, h in headers.items() if h.names and h.n_wanted == best.n_wanted]
        if len(rivals) > 1 and (best.n_wanted or header is False):
            raise ValueError(f"The sheets {quoted(rivals)} of {path} all fit. Choose with --sheet.")
        columns = enumerate(zip(*sheets[title].to_python()[best.first_row :], strict=True))
        frame = pl.DataFrame({str(j): _as_column(c, decimal, habit) for j, c in columns})
        first_row = (sheets[title].start or (0, 0))[0] + best.first_row + 1
        source = Source(
            path, names, iter([numbered(frame, first_row)] if len(frame) else []), "row"
        )
        if len(titles) > 1 or best.position:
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
