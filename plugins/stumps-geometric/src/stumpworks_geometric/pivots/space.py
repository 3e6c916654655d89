"""Which columns distances count, and in what units."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import Column
from stumpworks_geometric.formatting import rounded

METRICS = ("euclidean", "manhattan")
# A category with more levels, such as a name, hardly ever matches and would only expose its rows.
MAX_LEVELS = 100
_TAILS = np.array([0.16, 0.05, 0.01, 0.0])
# Enough to be exact, and few enough to shed the rounding of a subtraction.
_DIGITS = 12


@dataclass(frozen=True)
class Space:
    """The columns of a distance.

    Attributes
    ----------
    positions : ndarray
        Their places in the table.
    columns : tuple of Column
        Their descriptions.
    scales : ndarray
        For each, the difference that counts as 1; or 0 if values are only the same or different.
    metric : {"euclidean", "manhattan"}
        How the columns' differences add up.
    """

    positions: np.ndarray
    columns: tuple[Column, ...]
    scales: np.ndarray
    metric: str

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise ValueError(f"metric must be one of {', '.join(METRICS)}; got {self.metric!r}.")

    @classmethod
    def learn(cls, X: np.ndarray, weight: Any, columns: tuple[Column, ...], metric: str) -> Self:
        """Take every column that varies in the training rows."""
        if weight is not None:
            X, weight = X[weight > 0], weight[weight > 0]
        scales = np.array([_scale(X[:, j], weight, column) for j, column in enumerate(columns)])
        return cls(np.arange(len(columns)), columns, scales, metric).take(~np.isnan(scales))

    def take(self, mask: np.ndarray) -> Self:
        """Keep some of the columns."""
        columns = tuple(self.columns[j] for j in np.flatnonzero(mask))
        return type(self)(self.positions[mask], columns, self.scales[mask], self.metric)

    def get_state(self) -> dict[str, Any]:
        """Return the fields as plain data."""
        return vars(self) | {"columns": [column.get_state() for column in self.columns]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild a space from a file, or raise."""
        columns = tuple(Column(**column) for column in state["columns"])
        positions, scales = np.asarray(state["positions"]), np.array(state["scales"], np.float64)
        if not (
            positions.shape == scales.shape == (len(columns),)
            and positions.dtype.kind == "i"
            and (positions >= 0).all()
            and ((scales >= 0) & (scales < np.inf)).all()
        ):
            raise ValueError("the columns or scales of a distance are not valid")
        return cls(positions, columns, scales, state["metric"])


def _scale(values: np.ndarray, weight: Any, column: Column) -> float:
    """Return the range of the middle 68%, or of a wider part if that is 0. NaN leaves it out.

    Unlike a rounded deviation, it is as short as the data's own numbers and follows their units.
    """
    present = ~np.isnan(values)
    if not present.any() or len(column.levels) > MAX_LEVELS:
        return np.nan
    values, weight = values[present], None if weight is None else weight[present]
    if weight is None:
        values, reach = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = np.argsort(values)
        values, reach = values[order], np.cumsum(weight[order])
    if values[0] == values[-1]:
        return np.nan if present.all() else 0.0
    if column.levels:
        return 0.0
    tails = _TAILS * reach[-1] * (1 + 1e-9)
    lows = values[np.searchsorted(reach, tails)]
    highs = values[np.searchsorted(reach[:-1], reach[-1] - tails)]
    low, high = next(
        ends for ends in zip(lows.tolist(), highs.tolist(), strict=True) if ends[0] < ends[1]
    )
    return rounded(min(high - low, 1e308), _DIGITS)
