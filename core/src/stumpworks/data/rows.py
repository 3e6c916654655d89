"""Recognising, counting and picking the rows of any input."""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import _safe_indexing


def take_rows(part: Any, rows: Any) -> Any:
    """Return some rows of any input, given as positions, a mask or a slice."""
    if _is_arrow(part, "Table", "RecordBatch", "Array", "ChunkedArray"):
        return part.take(np.arange(len(part))[rows])  # scikit-learn 1.6 cannot index these.
    return _safe_indexing(part, rows)  # Documented API, despite its name.


def is_frame(value: Any) -> bool:
    """Tell whether a value is a pandas, polars or Arrow table."""
    if isinstance(value, np.ndarray | list):
        return False
    checks = nw.dependencies.is_pandas_dataframe, nw.dependencies.is_into_dataframe  # Quick first.
    return _is_arrow(value, "RecordBatch") or any(check(value) for check in checks)


def as_narwhals(frame: Any) -> nw.DataFrame[Any]:
    """Wrap a value of which `is_frame` holds."""
    if _is_arrow(frame, "RecordBatch"):
        frame = sys.modules["pyarrow"].Table.from_batches([frame])
    return nw.from_native(frame, eager_only=True)


def rows_of(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return ``array[rows]`` for an array of positions, reading memory in its own order."""
    if array.flags.c_contiguous:
        return array.take(rows, axis=0)
    return array.T.take(rows, axis=-1).T if array.flags.f_contiguous else array[rows]


def count_rows(part: Any) -> int:
    """Return the number of rows of any input."""
    return part.shape[0] if hasattr(part, "shape") else len(part)


def _is_arrow(value: Any, *classes: str) -> bool:
    """Test for Arrow's classes without importing it: until it is loaded, they have no instances."""
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(value, tuple(getattr(arrow, name) for name in classes))
