"""Labelled rows, with all that is known of each."""

from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import SamplingUnits, take_rows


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
