"""The readers' reference cases: a sample file of each format, and what it holds."""

from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).with_name("references")
_CELLS = {"city": ["Zürich", "St. John's, NL", None], "income": ["1200.5", None, "980"]}


def delimited() -> tuple[Path, dict[str, list[Any]]]:
    """Return a CSV file with a quoted cell and empty ones."""
    return _FOLDER / "sample.csv", _CELLS


def parquet() -> tuple[Path, dict[str, list[Any]]]:
    """Return a Parquet file, whose numbers are typed."""
    return _FOLDER / "sample.parquet", _CELLS | {"income": [1200.5, None, 980.0]}


def workbook() -> tuple[Path, dict[str, list[Any]]]:
    """Return a workbook, whose cells are read as text."""
    return _FOLDER / "sample.xlsx", _CELLS
