"""What the calibration rows showed of the columns that a model reads: counts, and round numbers."""

import math
import warnings
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from stumpworks import DATA_TYPE_IMAGE, DATA_TYPE_TABULAR, DATA_TYPE_TS, Modalities
from stumpworks.toolkit import (
    Column,
    SchemaModel,
    as_distinct,
    as_narwhals,
    check_number,
    count_rows,
    is_frame,
    read_cells,
)
from stumpworks_conformal.models.training import pick_rows

# A range leaves out so many values at each end before it is rounded, so that it shows no extreme.
TRIMMED = 2
_FEWEST_VALUES, _MOST_ROWS = 20, 5000


class Summary(NamedTuple):
    """One column's counts of missing values and new levels, and its range and median."""

    missing: int
    new: int | None = None
    low: float | None = None
    high: float | None = None
    median: float | None = None
    above_median: int | None = None


@dataclass(frozen=True)
class Profile:
    """The number of rows that were summarised, and a `Summary` for each of `watched_columns`."""

    n_rows: int
    columns: dict[str, Summary]

    @classmethod
    def learn(cls, estimator: Any, X: Any, rows: Any = None, held_out: bool = True) -> Self | None:
        """Summarise independent rows, by default all. It is None for an estimator without a schema.

        Rows that were not ``held_out`` of training have no new levels, whatever new rows will have.
        """
        if not isinstance(estimator, SchemaModel):
            return None
        if (n_rows := count_rows(X) if rows is None else len(rows)) > _MOST_ROWS:
            drawn = np.random.RandomState(0).randint(n_rows, size=_MOST_ROWS)
            rows = np.unique(drawn if rows is None else rows[drawn])
        X, columns = X if rows is None else pick_rows(X, rows), watched_columns(estimator)
        pairs = zip(columns, read_watched(estimator, columns, X), strict=True)
        return cls(count_rows(X), {c.name: _summarise(c, values, held_out) for c, values in pairs})

    def get_state(self) -> dict[str, Any]:
        """Return plain data."""
        columns = [[name, *summary] for name, summary in self.columns.items()]
        return asdict(self) | {"columns": columns}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Check and rebuild what `get_state` returned."""
        n_rows = check_number("its profile's size", state["n_rows"], 1, whole=True)
        columns = {str(name): Summary(*fields) for name, *fields in state["columns"]}
        for missing, new, low, high, median, above in columns.values():
            check_number("a profile's count", missing, 0, n_rows, whole=True)
            for count in (new or 0), (above or 0):
                check_number("a profile's count", count, 0, n_rows - missing, whole=True)
            numbers: Any = low, high, median, above
            if numbers != (None,) * 4 and not all(map(math.isfinite, numbers)):
                raise ValueError("a range in its profile is not finite")
        return cls(n_rows, columns)


def columns_read(estimator: Any) -> list[Column]:
    """Return the columns of the table on which a stumpworks tree's or ensemble's answers depend."""
    schema, used = estimator.schema_, estimator.used_columns()
    columns = schema.columns
    trees = [estimator.tree_] if hasattr(estimator, "tree_") else getattr(estimator, "trees_", ())
    credit: Any = np.ones(len(columns))
    if used is not None:
        credit = np.isin(np.arange(len(columns)), used)
    elif trees and columns and (in_leaves := estimator.leaf_columns()) is not None:
        credit = sum(tree.split_shares(schema).sum(axis=0) for tree in trees)
        credit[list(in_leaves)] = 1
    return [c for c, share in zip(columns, credit, strict=False) if share and c.kind != "empty"]


def watched_columns(estimator: Any) -> list[Column]:
    """Return `columns_read`, then the mean and the spread of each channel of series or images."""
    schema = estimator.schema_
    named = {(DATA_TYPE_TS, at): name for at, name in enumerate(schema.series.channels)}
    return columns_read(estimator) + [
        Column(f"{measure} of {named.get((kind, channel), f'{kind}[{channel}]')}")
        for kind, shape in schema.shapes.items()
        if kind in (DATA_TYPE_TS, DATA_TYPE_IMAGE)
        for channel in range(shape[0])
        for measure in ("mean", "spread")
    ]


def read_watched(estimator: Any, columns: list[Column], X: Any) -> list[np.ndarray]:
    """Return the values of `watched_columns`. Those of a category are 1 for a new level, or 0."""
    data, found = estimator.encode(X), []
    positions = {name: j for j, name in enumerate(estimator.schema_.names)}
    for column in columns:
        if (j := positions.get(column.name)) is not None:
            values = data[DATA_TYPE_TABULAR][:, j]
            found.append(_mark_new(column, values, X, j) if column.kind == "category" else values)
    for kind, array in data.items():
        if kind in (DATA_TYPE_TS, DATA_TYPE_IMAGE):
            for channel in array.reshape(*array.shape[:2], -1).swapaxes(0, 1):
                with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                    found += np.nanmean(channel, axis=1), np.nanstd(channel, axis=1)
    return found


def _mark_new(column: Column, codes: np.ndarray, X: Any, position: int) -> np.ndarray:
    is_new = codes < 0
    if column.unread_types and is_new.any():  # Levels that the file omits have that code too.
        table: Any = X.parts[DATA_TYPE_TABULAR] if isinstance(X, Modalities) else X
        if is_frame(table):
            frame = as_narwhals(table)
            raw = frame[column.name] if column.name in frame.columns else frame[:, position]
        else:
            raw = np.asarray(table, object)[:, position]
        cells = as_distinct(read_cells(raw))
        is_new &= cells.spread([_is_new(column, level) for level in cells.values], False)
    return np.where(np.isnan(codes), np.nan, is_new)


def _is_new(column: Column, level: Any) -> bool:
    """Allow an omitted level another case or padding, which a file's reader cannot mend."""
    text = " ".join(level.split()) if isinstance(level, str) else ""
    spellings = {text, text.lower(), text.upper(), text.title(), text.capitalize()} - {""}
    return all(map(column.is_unseen, {level, *spellings.difference(column.levels)}))


def _summarise(column: Column, values: np.ndarray, held_out: bool) -> Summary:
    present = np.sort(values[~np.isnan(values)])
    missing = len(values) - len(present)
    if column.kind == "category":
        # At worst, each level of training was seen once (Good-Turing).
        n_new = int(present.sum()) if held_out else len(column.levels)
        return Summary(missing, min(n_new, len(present)))
    if len(present) < _FEWEST_VALUES:
        return Summary(missing)
    low, median, high = present[[TRIMMED, len(present) // 2, -1 - TRIMMED]].tolist()
    if not 1e-300 < (span := high - low or abs(low) or 1.0) < 1e300:
        return Summary(missing)
    digits = -math.floor(math.log10(span / 2))
    step = 10.0**-digits
    low = min(low, round(math.floor(low / step) * step, digits))
    high = max(high, round(math.ceil(high / step) * step, digits))
    median = round(median, digits + 1)
    return Summary(missing, None, low, high, median, int(np.count_nonzero(present > median)))
