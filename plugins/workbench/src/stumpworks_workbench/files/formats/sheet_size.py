"""The limits on a workbook, checked before it is loaded."""

import re
import zipfile
from pathlib import Path
from typing import IO
from xml.parsers import expat

MAX_SHEET_CELLS = 2**26
MAX_WORKBOOK_BYTES = 2**32
_DECLARED_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>/]*><(?!/)')


def refuse_oversized(path: Path) -> None:
    """Look before loading, since one stray far cell makes the reader fill the space up to it."""
    if not zipfile.is_zipfile(path):  # An .xls sheet has at most 2**24 cells.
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
                    check_extent(path, *_xlsx_extent(sheet))
            elif name == "content.xml":
                with archive.open(name) as content:
                    _check_ods(path, content)


def _check_ods(path: Path, content: IO[bytes]) -> None:
    """Follow the rows and cells, each of which may say that it is repeated."""
    row = column = width = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, width
        if tag in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                width = max(width, column)
                check_extent(path, row, width)
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag == "table:table":
            row = width = 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(content)


def _xlsx_extent(sheet: IO[bytes]) -> tuple[int, int]:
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


def check_extent(path: Path, height: int, width: int) -> None:
    """Refuse a sheet of too many cells."""
    if height * width > MAX_SHEET_CELLS:
        raise ValueError(
            f"A sheet of {path} reaches row {height:,} and column {width:,}, past the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Delete any stray cells, or save the data as CSV."
        )
