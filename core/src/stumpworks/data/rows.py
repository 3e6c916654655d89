"""Recognising, counting and picking the rows of any input."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import _safe_indexing

take_rows = _safe_indexing  # Documented API, despite its name.


def is_frame(value: Any) -> bool:
    """Tell whether a value is a pandas, polars or Arrow table."""
    return not isinstance(value, np.ndarray | list) and nw.dependencies.is_into_dataframe(value)


def rows_of(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return ``array[rows]`` for an array of positions, reading memory in its own order."""
    if array.flags.c_contiguous:
        return array.take(rows, axis=0)
    return array.T.take(rows, axis=-1).T if array.flags.f_contiguous else array[rows]


def count_rows(part: Any) -> int:
    """Return the number of rows of any input."""
    return part.shape[0] if hasattr(part, "shape") else len(part)
