"""Training rows kept as examples: the distances to them, as numbers, as text and as SQL."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import Column, format_levels, format_name_in_sum, format_value, sql_number
from stumpworks_geometric.kernels.distances import measure_distances
from stumpworks_geometric.pivots.space import Space

# Searches cut distances off here, so that no single row blunts their histograms.
_FAR = 50.0


@dataclass(frozen=True)
class Examples:
    """Some rows, each restricted to some columns of a space.

    Attributes
    ----------
    space : Space
        The columns.
    values, used : ndarray of shape (examples, columns)
        The encoded rows, and which of their values count.
    """

    space: Space
    values: np.ndarray
    used: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def of_rows(cls, space: Space, table: np.ndarray) -> Self:
        """Make an example of every row of a (columns, rows) table."""
        return cls(space, np.ascontiguousarray(table.T), np.ones(table.shape[::-1], bool))

    def take(self, which: Any) -> Self:
        """Keep some examples, and nothing of the values that they do not use."""
        used, values = self.used[which], self.values[which]
        needed = used.any(axis=0)
        kept = (a.compress(needed, axis=1) for a in (np.where(used, values, 0.0), used))
        return type(self)(self.space.take(needed), *kept)

    def distances(self, table: np.ndarray, which: Any = slice(None)) -> np.ndarray:
        """Return an (examples, rows) matrix, given the space's columns as (columns, rows)."""
        values, used, space = self.values[which], self.used[which], self.space
        result = np.empty((len(values), table.shape[1]))
        measure_distances(table, values, used, space.scales, space.metric == "euclidean", result)
        return result

    def near_distances(self, table: np.ndarray, which: Any) -> np.ndarray:
        """Return `distances` for a search, which need not tell far from very far."""
        result = self.distances(table, which)
        return np.minimum(result, _FAR * len(table), out=result)

    def farther(self, table: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Return a (pairs, rows) matrix: 1 where the first example is farther than the second."""
        which, places = np.unique(pairs.ravel(), return_inverse=True)
        distances = self.distances(table, which)
        return (distances[places[::2]] > distances[places[1::2]]).astype(np.float64)

    def shares(self, weights: dict[int, float]) -> dict[int, float]:
        """Spread each example's weight evenly over its columns, to a total of 1."""
        credit = sum(w * self.used[k] / self.used[k].sum() for k, w in weights.items())
        shares = zip(
            self.space.positions.tolist(),
            np.divide(credit, sum(weights.values())).tolist(),
            strict=True,
        )
        return {position: share for position, share in shares if share}

    def text(self, example: int) -> str:
        """Write a distance, such as ``distance(age=39±27, job=cook)``."""
        cells = [cell[1:] for cell in self._cells(example)]
        has_missing = any(column.has_missing for column, _, _ in cells)
        note = "; missing counts as 1" if has_missing else ""
        function = "distance" if self.space.metric == "euclidean" else self.space.metric
        return f"{function}({', '.join(_cell_text(*cell) for cell in cells)}{note})"

    def sql(self, example: int, column: Callable[[int], str]) -> str:
        """Write a distance in SQL."""
        euclidean = self.space.metric == "euclidean"
        total = " + ".join(
            _cell_sql(f"({column(position)})", value, scale, euclidean)
            for position, _, value, scale in self._cells(example)
        )
        return f"SQRT({total})" if euclidean else f"({total})"

    def get_state(self) -> dict[str, Any]:
        """Return the fields as plain data."""
        return vars(self) | {"space": self.space.get_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild examples from a file, or raise."""
        space = Space.from_state(state["space"])
        values, used = np.array(state["values"], np.float64), np.array(state["used"], bool)
        if not (
            values.shape == used.shape == (len(values), len(space.columns))
            and used.size
            and used.any(axis=1).all()
            and not np.isinf(values).any()
        ):
            raise ValueError("the examples of a distance are not valid")
        for column, scale, codes in zip(space.columns, space.scales, values.T, strict=True):
            known = np.isin(codes, np.arange(len(column.levels))) | np.isnan(codes)
            if column.levels and (scale or not known.all()):
                raise ValueError(f"an example has no valid level of {column.name!r}")
        return cls(space, values, used)

    def _cells(self, example: int) -> Iterator[tuple[int, Column, float, float]]:
        space = self.space
        for j in np.flatnonzero(self.used[example]):
            value, scale = float(self.values[example, j]), float(space.scales[j])
            yield int(space.positions[j]), space.columns[j], value, scale


def _cell_text(column: Column, value: float, scale: float) -> str:
    name = format_name_in_sum(column.name)
    if math.isnan(value):
        return f"{name} is missing"
    if column.levels:
        return f"{name}={format_levels([column.decode(value)])[1:-1]}"
    unit = scale if column.kind == "number" else Column("", "duration").decode(scale)
    return f"{name}={format_value(column.decode(value))}" + f"±{format_value(unit)}" * bool(scale)


def _cell_sql(column: str, value: float, scale: float, euclidean: bool) -> str:
    if math.isnan(value):
        return f"CASE WHEN {column} IS NULL THEN 0 ELSE 1 END"
    if not scale:
        return f"CASE WHEN {column} = {sql_number(value)} THEN 0 ELSE 1 END"
    difference = f"(({column} - {sql_number(value)}) / {sql_number(scale)})"
    return (
        f"COALESCE({difference} * {difference}, 1)"
        if euclidean
        else f"COALESCE(ABS{difference}, 1)"
    )
