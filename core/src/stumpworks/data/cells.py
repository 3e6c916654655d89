"""The values of one column, from any library, in one of two plain forms.

A column becomes either an array of floats, integers, dates or durations, or a `Distinct`.
"""

import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

EXACT_INTEGERS = 2**53
_FEW_ROWS = 2000  # A query costs more than a Python object for each of these.
_PLAIN = (str, int, float, Decimal, datetime.date, datetime.timedelta)


class Distinct(NamedTuple):
    """A column as its distinct values and each row's position among them, or -1 if missing.

    ``order`` lists all the levels that an ordered category declares, from the lowest.
    """

    values: list[Any]
    positions: np.ndarray
    categorical: bool = False
    order: tuple[Any, ...] = ()

    def spread(self, per_value: Any, missing: float) -> np.ndarray:
        """Expand one number for each distinct value into one for each row."""
        return np.append(per_value, missing)[self.positions]


class ZonedTimes(np.ndarray):
    """Times that had a time zone, in UTC."""


Cells = np.ndarray | Distinct


def zones_of(cells: Cells) -> set[bool]:
    """Return whether each of a column's times has a time zone, as a set."""
    if isinstance(cells, Distinct):
        return {getattr(value, "tzinfo", None) is not None for value in cells.values}
    return {isinstance(cells, ZonedTimes)}


def read_cells(column: Any) -> Cells:
    """Read a one-dimensional array, or a series of pandas, polars or Arrow."""
    if isinstance(column, np.ndarray):
        return _from_array(column)
    native = column.to_native() if isinstance(column, nw.Series) else column
    if nw.dependencies.is_pandas_series(native):
        return _from_pandas(native)
    return _from_series(nw.from_native(column, series_only=True))


def read_per_row(name: str, values: Any, n_rows: int) -> Cells:
    """Read any sequence that has one value, such as an entity or a time, for each row."""
    values = np.array(values, object) if isinstance(values, list | tuple | range) else values
    values = values if hasattr(values, "to_frame") else np.asarray(values)
    if values.shape != (n_rows,):
        raise ValueError(f"Each of {n_rows} rows needs one {name}; got the shape {values.shape}.")
    return read_cells(values)


def as_distinct(cells: Cells) -> Distinct:
    """Convert either form to `Distinct`."""
    if isinstance(cells, Distinct):
        return cells
    if cells.dtype.kind in "iu" and len(cells) and 0 <= cells.min() <= cells.max() <= len(cells):
        seen = np.bincount(cells.astype(np.intp, copy=False)) > 0  # Labels: no need to sort.
        return Distinct(np.flatnonzero(seen).tolist(), (np.cumsum(seen) - 1)[cells])
    values, positions = np.unique(cells, return_inverse=True)
    return _without_missing(values, positions)


def _from_array(array: np.ndarray) -> Cells:
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported.")
    if kind in "fiuMm":
        return array
    if kind == "b":
        return as_distinct(array)
    items = array.tolist()
    if set(map(type, items)) <= {float, int, type(None)}:
        numbers = np.array(items, dtype=np.float64)
        if not (np.abs(numbers) >= EXACT_INTEGERS).any():
            return numbers
    try:
        seen = {item: position for position, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise TypeError(f"Each argument must be a string, a date or a number: {error}") from error
    return _without_missing(seen, np.fromiter(map(seen.__getitem__, items), np.intp, len(items)))


def _from_pandas(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(series.to_numpy())
    if dtype.kind in "fiuMm":
        return _from_series(nw.from_native(series, series_only=True))
    if dtype.name == "object":  # May hold anything, so no library's guess at a type is trusted.
        return _from_array(series.to_numpy())
    positions, values = series.factorize()
    cells = _without_missing(values.tolist(), positions, dtype.name == "category")
    is_ordered = dtype.name == "category" and dtype.ordered
    return cells._replace(order=tuple(map(_plain, dtype.categories))) if is_ordered else cells


def _from_series(series: Any) -> Cells:
    dtype = series.dtype
    if dtype == nw.Float64 and not series.implementation.is_pandas_like():
        return series.to_numpy()
    if dtype == nw.Datetime and dtype.time_zone is not None:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return series.to_numpy().view(ZonedTimes)
    if dtype == nw.Date:
        series = series.cast(nw.Datetime("us"))
    if dtype.is_integer() and not series.null_count() and dtype not in (nw.Int128, nw.UInt128):
        return np.asarray(series.to_numpy())
    if dtype.is_float() or (dtype.is_integer() and _fits_floats(series)):
        return series.cast(nw.Float64).to_numpy().astype(np.float64, copy=False)
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        return _from_array(series.to_numpy())
    if dtype == nw.Enum:
        return _from_levels(series)._replace(order=tuple(dtype.categories))
    if dtype in (nw.String, nw.Categorical, nw.Boolean) and len(series) > _FEW_ROWS:
        return _from_levels(series)
    return _from_array(np.fromiter(series.to_list(), object, len(series)))


def _fits_floats(integers: Any) -> bool:
    if integers.null_count() == len(integers):
        return True
    return max(-int(integers.min()), int(integers.max())) <= EXACT_INTEGERS


def _from_levels(series: Any) -> Distinct:
    """Code the rows inside their own library, without making a Python string for each."""
    if series.dtype != nw.Boolean:
        series = series.cast(nw.String)
    values = series.drop_nulls().unique().to_list()
    if not values:
        return Distinct([], np.full(len(series), -1))
    codes = series.replace_strict(values, range(len(values)), default=-1, return_dtype=nw.Int32)
    return Distinct(values, codes.to_numpy())


def _without_missing(values: Any, positions: np.ndarray, categorical: bool = False) -> Distinct:
    plain = [value if type(value) is str else _plain(value) for value in values]
    present = [value for value in plain if value is not None]
    if len(present) < len(plain):
        is_present = np.array([value is not None for value in plain])
        positions = np.append(np.where(is_present, np.cumsum(is_present) - 1, -1), -1)[positions]
    categorical = categorical or not all(isinstance(value, _PLAIN) for value in present)
    return Distinct(present, positions, categorical)


def _plain(value: Any) -> Any:
    """Return a Python value, or None for any spelling of a missing one."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    same = value == value  # NaN and NaT give False, and pandas' NA gives itself.
    return value if same is True else None
