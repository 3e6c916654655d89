"""Labelled rows, with all that is known of each."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import SamplingUnits, take_rows

Folds = list[tuple[np.ndarray, np.ndarray]]


class Sample(NamedTuple):
    """Inputs, targets, any weights, and the units in which the rows are divided."""

    X: Any
    y: np.ndarray
    weight: np.ndarray | None
    units: SamplingUnits

    def take(self, rows: np.ndarray) -> "Sample":
        """Return some of the rows."""
        weight = None if self.weight is None else self.weight[rows]
        return Sample(take_rows(self.X, rows), self.y[rows], weight, self.units.take(rows))

    @property
    def mean_weight(self) -> float:
        """The weight of an average row."""
        return 1.0 if self.weight is None else float(self.weight.mean())

    def folds(self, count: int, seed: int, enough: int | None = None) -> Folds:
        """Return up to ``count`` folds, or only as many as hold out ``enough`` units."""
        count = min(count, len(self.units))
        needed = enough and -(-enough * count // len(self.units))
        return list(islice(self.units.folds(count, seed), needed))
