"""Frames and two-dimensional arrays as float matrices."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from stumpworks.data.cells import EXACT_INTEGERS, Cells, read_cells
from stumpworks.data.column import CATEGORY, EMPTY, NUMBER, Column
from stumpworks.data.rows import as_narwhals, is_frame

MAX_SPARSE_CELLS = 2**28


class Table:
    """A view of a frame or an array: its column names, and its columns by position."""

    def __init__(self, source: Any) -> None:
        self._is_frame = is_frame(source)
        self._is_pandas = self._is_frame and nw.dependencies.is_pandas_dataframe(source)
        if self._is_pandas:
            self._source, labels = source, source.columns.tolist()
        elif self._is_frame:
            self._source = as_narwhals(source)
            labels = self._source.columns
        else:
            self._source, labels = _as_matrix(source), None
        self._labels = labels
        self.shape = self._source.shape
        for size, unit in zip(self.shape, ("sample", "feature"), strict=True):
            if not size:
                raise ValueError(
                    f"Found 0 {unit}(s) (shape={self.shape}) while a minimum of 1 is required."
                )
        self.labelled = labels is not None
        self.named = labels is not None and labels != list(range(len(labels)))

    def names(self) -> list[str]:
        """Return the column names, with ``X_0``, ``X_1``, ... for columns that are numbered."""
        labels = self._labels or range(self.shape[1])
        return [f"X_{label}" if type(label) is int else str(label) for label in labels]

    def cells(self, position: int) -> Cells:
        """Return one column."""
        if self._is_pandas:
            return read_cells(self._source.iloc[:, position])
        if self._labels:
            return read_cells(self._source.get_column(self._labels[position]))
        return read_cells(self._source[:, position])

    def floats(self) -> np.ndarray | None:
        """Return the whole table at once if it holds only plain numbers."""
        source = self._source
        if self._is_pandas:
            kinds = {d.kind if isinstance(d, np.dtype) else "O" for d in source.dtypes.tolist()}
        elif self._is_frame:  # Their integers may be null, so only floats are plain.
            kinds = {"f" if all(d.is_float() for d in source.schema.dtypes()) else "O"}
        else:
            kinds = {source.dtype.kind}
        if not kinds <= {"f", "i", "u"}:
            return None
        array = source.to_numpy() if self._is_frame else source
        exact = kinds == {"f"}
        if not exact and max(-float(np.nanmin(array)), float(np.nanmax(array))) >= EXACT_INTEGERS:
            return None
        return array if array.dtype in (np.float64, np.float32) else array.astype(np.float64)


def learn_table(table: Table, categorical: Any = None) -> tuple[tuple[Column, ...], np.ndarray]:
    """Infer every column of a training table, and encode it. Floats are not copied."""
    names = table.names()
    _refuse_repeats(names, names)
    declared = _declared_positions(categorical, names)
    matrix = None if declared else table.floats()
    if matrix is not None:
        with np.errstate(all="ignore"):
            # One quick pass finds the few columns that need a closer look.
            if np.isfinite(np.einsum("ij->", matrix)):
                return tuple(map(Column.of_numbers, names)), matrix
            plain = np.isfinite(np.einsum("ij->j", matrix))
        columns = [
            Column.of_numbers(name) if plain[j] else Column.learn(name, matrix[:, j])[0]
            for j, name in enumerate(names)
        ]
        return tuple(columns), matrix
    columns, matrix = [], np.empty(table.shape, order="F")
    for j, name in enumerate(names):
        column, matrix[:, j] = Column.learn(name, table.cells(j), j in declared)
        columns.append(column)
    return tuple(columns), matrix


def encode_table(
    table: Table, columns: Sequence[Column], positions: Sequence[int], needed: Iterable[int] | None
) -> np.ndarray:
    """Encode a later table. Columns that are not needed are left at zero."""
    matrix = np.zeros((table.shape[0], len(columns)), order="F")
    for j in range(len(columns)) if needed is None else needed:
        matrix[:, j] = columns[j].encode(table.cells(positions[j]))
    return matrix


def are_plain_numbers(columns: Iterable[Column]) -> bool:
    """Tell whether a float matrix is its own encoding."""
    return all(column.kind in (NUMBER, EMPTY) and not column.origin for column in columns)


def locate_columns(
    table: Table, names: list[str], named: bool, owner: str, needed: Iterable[int] | None = None
) -> Sequence[int]:
    """Find each training column in a later table: by name if both have names, else by position.

    By name, a column that is not ``needed`` may be absent, and its position is then -1.
    """
    if table.named or (named and table.labelled):  # The labels 0, 1, 2 may have been 2, 1, 0.
        given = table.names()
        if given == names:
            return range(len(names))
        _refuse_repeats(given, names)
        positions = {name: position for position, name in enumerate(given)}
        absent = [name for name in names if name not in positions]
        if needed is not None and named and table.named:
            absent = [names[j] for j in needed if names[j] not in positions]
        if not absent:
            return [positions.get(name, -1) for name in names]
        if named and table.named:
            raise ValueError(f"The input lacks columns seen in training: {_some(absent)}.")
    if table.shape[1] != len(names):
        raise ValueError(
            f"X has {table.shape[1]} features, but {owner} is expecting {len(names)} features "
            "as input."
        )
    if named:
        warnings.warn(
            f"X does not have valid feature names, but {owner} was fitted with feature names: "
            "its columns are taken by position.",
            stacklevel=2,
        )
    return range(len(names))


def categorical_positions(columns: Sequence[Column]) -> list[int]:
    """Return the positions of the categories among these columns."""
    return [j for j, column in enumerate(columns) if column.kind == CATEGORY]


def unordered_positions(columns: Sequence[Column]) -> list[int]:
    """Return the positions of the categories that are split by subsets of their levels."""
    return [j for j in categorical_positions(columns) if not columns[j].ordered]


def _as_matrix(source: Any) -> np.ndarray:
    if type(source) is not np.ndarray:
        if sparse.issparse(source):
            if math.prod(source.shape) > MAX_SPARSE_CELLS:
                raise ValueError(
                    f"A sparse matrix is made dense, and the shape {source.shape} is past the "
                    "limit of 2**28 cells. Pass categories as they are, not one-hot encoded."
                )
            source = source.toarray()
        if isinstance(source, Mapping) or nw.dependencies.is_polars_lazyframe(source):
            raise ValueError(
                f"A {type(source).__name__} is not a table. Pass an array, or a frame in memory."
            )
        if isinstance(source, np.ma.MaskedArray):
            source = source.tolist()
        # As objects: NumPy would turn the numbers beside a string into strings.
        source = np.asarray(source, dtype=object if isinstance(source, list | tuple) else None)
    if source.ndim != 2:
        raise ValueError(
            f"Expected a table with rows of equal length, got an array of shape {source.shape}. "
            "Reshape your data: X.reshape(-1, 1) is one column, and X.reshape(1, -1) one row."
        )
    return source


def named_positions(parameter: str, given: Any, names: list[str]) -> set[int]:
    """Return the positions of the columns that a parameter gives by name, position or mask."""
    items = [given] if isinstance(given, str) else list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(f"A mask in {parameter} needs {len(names)} entries.")
        return set(np.flatnonzero(items).tolist())
    positions = {key: j for j, name in enumerate(names) for key in (j, name)}
    if unknown := [item for item in items if item not in positions]:
        raise ValueError(f"{parameter} names no such column: {_some(unknown)}.")
    return {positions[item] for item in items}


def _declared_positions(categorical: Any, names: list[str]) -> set[int]:
    if categorical is None or (isinstance(categorical, str) and categorical == "from_dtype"):
        return set()
    return named_positions("categorical_features", categorical, names)


def _refuse_repeats(given: list[str], wanted: list[str]) -> None:
    counts = Counter(given)
    if len(counts) == len(given):
        return
    if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
        raise ValueError(f"Column names must be unique, and these repeat: {_some(repeated)}.")


def _some(items: list[Any]) -> str:
    more = f" and {len(items) - 10} more" if len(items) > 10 else ""
    return ", ".join(map(repr, items[:10])) + more
