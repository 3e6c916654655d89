"""Writing a table batch by batch. The file appears only once it is whole."""

import gzip
import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from stumpworks.toolkit import atomic_write
from stumpworks_workbench.files.formats.opening import extension
from stumpworks_workbench.files.formats.parquet import write_parquet
from stumpworks_workbench.files.values import is_opaque
from stumpworks_workbench.plugin import PARQUET, WORKBOOKS

_FORMULA_START = r"^(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"
_NUMBER_OR_SIGNS = r"^([+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?|[+/-]+)$"


def write_table(frames: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write CSV, TSV (either may be gzipped) or Parquet; CSV to standard output for no path."""
    if path is None:
        _write_delimited(frames, sys.stdout.buffer, ",")
        return
    if extension(path) in (*WORKBOOKS, ".json", ".jsonl", ".feather", ".arrow"):
        raise ValueError(f"Cannot write {path}: name a .csv, .tsv or .parquet file.")
    with atomic_write(path) as temporary:
        if extension(path) in PARQUET:
            write_parquet(frames, temporary)
        else:
            with (gzip.open if path.suffix.lower() == ".gz" else open)(temporary, "wb") as file:
                _write_delimited(frames, file, "\t" if extension(path) == ".tsv" else ",")


def _write_delimited(frames: Iterable[pl.DataFrame], file: Any, separator: str) -> None:
    for position, frame in enumerate(frames):
        names = _inert(pl.Series(frame.columns))
        safe = pl.DataFrame(dict(zip(names, map(_inert, map(_writable, frame)), strict=True)))
        buffer = io.BytesIO()  # Written by Python, whose error tells that a pipe's reader has left.
        safe.write_csv(buffer, include_header=not position, separator=separator)
        file.write(buffer.getbuffer())


def _writable(values: pl.Series) -> pl.Series:
    if is_opaque(values):
        raise ValueError(f"Column {values.name!r} holds {values.dtype}: write a Parquet file.")
    if values.dtype == pl.Boolean:  # As rules and sets spell them.
        return values.cast(pl.String).str.to_titlecase()
    return values.dt.to_string("iso") if values.dtype == pl.Duration else values


def _inert(values: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return values
    text = values.cast(pl.String)
    is_formula = text.str.contains(_FORMULA_START)
    if not is_formula.any():
        return text
    return ("'" + text).zip_with(is_formula & ~text.str.contains(_NUMBER_OR_SIGNS), text)
