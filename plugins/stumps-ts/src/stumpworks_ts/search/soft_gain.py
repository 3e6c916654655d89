"""Scoring features by their soft gain.

In a small node many features part the rows perfectly. A blurred threshold prefers the one that
leaves the widest margin, which is the one most likely to hold on new rows.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stumpworks_ts.kernels.gains import gain_slopes, soft_gains


@dataclass(frozen=True)
class SoftGain:
    """The targets and weights of some rows, in the form that the gain kernels take."""

    slots: np.ndarray
    amounts: np.ndarray
    totals: np.ndarray
    least_share: float

    @classmethod
    def of(cls, y: np.ndarray, weight: np.ndarray, are_classes: bool, least_share: float) -> Self:
        """Scale (rows, targets) classes or values so that their impurity is 1."""
        weight = weight / weight.sum()
        slots = np.zeros((len(y), 1 + y.shape[1]), np.intp)
        values = np.ones(slots.shape)
        if are_classes:
            impurity = 0.0
            for j, labels in enumerate(y.T, start=1):
                codes = np.unique(labels, return_inverse=True)[1]
                shares = np.bincount(codes, weight)
                slots[:, j] = slots.max() + 1 + codes
                impurity += float(shares @ (1 - shares))
        else:
            slots[:] = np.arange(slots.shape[1])
            values[:, 1:] = centre(y, weight)
            impurity = (weight @ values[:, 1:] ** 2).sum()
        values[:, 1:] /= np.sqrt(impurity) or 1.0
        amounts = weight[:, None] * values
        return cls(slots, amounts, np.bincount(slots.ravel(), amounts.ravel()), least_share)

    def repeated(self, times: int) -> Self:
        """Return the soft gain of the rows followed by copies of them."""
        slots, amounts = np.tile(self.slots, (times, 1)), np.tile(self.amounts / times, (times, 1))
        return replace(self, slots=slots, amounts=amounts)

    def gains(self, features: np.ndarray, at_zero: bool = False) -> np.ndarray:
        """Return the gain, from 0 to 1, of (candidates, rows) features at their best cut or at 0.

        Gains are rounded, so that rounding errors do not settle ties.
        """
        return self._search(features, at_zero)[0].round(9)

    def slopes(self, values: np.ndarray, at_zero: bool = False) -> np.ndarray:
        """Return how one feature's gain rises with each row's value, up to a positive factor."""
        cut, slopes = self._search(values[None], at_zero)[1, 0], np.empty(len(values))
        gain_slopes(values, self.slots, self.amounts, self.totals, cut, at_zero, slopes)
        return slopes

    def _search(self, features: np.ndarray, at_zero: bool) -> np.ndarray:
        found, sums = np.empty((2, len(features))), (self.slots, self.amounts, self.totals)
        soft_gains(np.ascontiguousarray(features), *sums, self.least_share, at_zero, *found)
        return found


def centre(y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return (rows, targets) values less their weighted mean, scaled to at most 1."""
    rises = y - y[0]
    deviations = rises - weight @ rises / weight.sum()
    return deviations / (np.abs(deviations).max() or 1.0)
