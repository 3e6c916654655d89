"""Several kinds of data about the same rows."""

from typing import Any, Self

import numpy as np

from stumpworks.data.rows import count_rows, take_rows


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
