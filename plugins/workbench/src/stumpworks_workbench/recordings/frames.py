"""Any frame, or a list or dictionary of them, as one polars table."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from stumpworks.toolkit import as_narwhals, is_frame

SERIES = "recording"


def as_table(source: Any, series: str | None) -> tuple[pl.DataFrame, str | None]:
    """Return the rows, and their column of ids. A list's ids are its positions, or its keys."""
    if is_frame(source):
        return _as_polars(source), series
    frames = source if isinstance(source, Mapping) else dict(enumerate(source))
    if not frames or not all(map(is_frame, frames.values())):
        raise TypeError("Recordings need a data frame, or a list or dictionary of data frames.")
    series, tables = series or SERIES, []
    for key, frame in frames.items():
        table = _as_polars(frame)
        if not len(table):  # An empty recording keeps its place.
            table = pl.DataFrame({series: [key]})
        tables.append(table if series in table else table.with_columns(pl.lit(key).alias(series)))
    return pl.concat(tables, how="diagonal_relaxed"), series


def _as_polars(frame: Any) -> pl.DataFrame:
    index = getattr(frame, "index", None)
    if index is not None and (any(index.names) or index.dtype.kind in "mM"):
        frame = frame.reset_index(drop=set(index.names) <= set(frame.columns))
    if not isinstance(frame, pl.DataFrame):
        frame = pl.DataFrame(list(map(_as_series, as_narwhals(frame).iter_columns())))
    return frame.fill_nan(None)


def _as_series(column: Any) -> pl.Series:
    """Convert through NumPy, since polars' own conversion needs pyarrow."""
    name, values = str(column.name), column.to_numpy()
    if values.dtype.kind in "mM":
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[ns]"))
    if values.dtype.kind == "O":
        values = values.copy()
        values[column.is_null().to_numpy()] = None
        return pl.Series(name, values.tolist(), strict=False)
    return pl.Series(name, values)
