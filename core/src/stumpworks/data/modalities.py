"""Several kinds of data about the same rows."""

from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import _safe_indexing as take_rows  # Documented API, despite its name.


class Modalities:
    """A table, series, images and text that describe the same rows.

    It is indexed by row, so it works in cross-validation and calibration.

    Parameters
    ----------
    **parts
        One input for each data type: ``tabular``, ``ts``, ``image``, ``text``, or a type that a
        plugin defines.

    Attributes
    ----------
    parts : dict
        The inputs, by data type.
    """

    def __init__(self, **parts: Any) -> None:
        self.parts = {name: part for name, part in parts.items() if part is not None}
        if not self.parts:
            raise ValueError("No data was given.")
        lengths = {name: count_rows(part) for name, part in self.parts.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"Every input needs the same number of rows; got {lengths}.")
        self.shape = (lengths.popitem()[1],)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):  # scikit-learn indexes as [rows, ...].
            rows = rows[0]
        positions = np.atleast_1d(np.arange(len(self))[rows])
        return type(self)(**{name: take_rows(part, positions) for name, part in self.parts.items()})

    def __repr__(self) -> str:
        return f"Modalities({', '.join(self.parts)}; {len(self)} rows)"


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
