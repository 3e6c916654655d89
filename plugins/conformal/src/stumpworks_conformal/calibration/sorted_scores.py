"""Calibration scores, sorted within each stratum."""

from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks_conformal.calibration.ranks import rank
from stumpworks_conformal.calibration.strata import by_code, sorting_order

# Sums of weights round; with this slack, equal weights give exactly the unweighted rank.
_SLACK = 1 - 1e-11


class SortedScores:
    """Answers, for each stratum, where a quantile lies and how much lies above a score.

    A complex score carries a tie-break as its imaginary part, which NumPy orders second.
    """

    def __init__(self, scores: np.ndarray, codes: Any, size: int, weight: Any = None) -> None:
        if np.ndim(codes) == 0 and weight is None:
            self.counts, values = np.array([len(scores)]), scores
        else:
            codes = np.broadcast_to(codes, scores.shape)
            order = sorting_order(codes) if weight is None else np.lexsort((scores, codes))
            self.counts, values = np.bincount(codes, minlength=size), scores[order]
            weight = None if weight is None else weight[order]
        self.values, self.weight = np.append(values, np.inf), weight
        self.starts = np.cumsum(self.counts) - self.counts
        if weight is None:
            for code in np.flatnonzero(self.counts).tolist():
                self.of(code).sort()

    def of(self, code: int) -> np.ndarray:
        """Return one stratum's scores."""
        return self.values[self.starts[code] :][: self.counts[code]]

    def thresholds(self, alpha: Fraction) -> np.ndarray:
        """Return each stratum's threshold, which is infinite if it has too few scores."""
        ranks = np.array([rank(n, alpha) for n in self.counts.tolist()])
        return self.values[np.where(ranks > self.counts, -1, self.starts + ranks - 1)]

    def weighted_thresholds(self, alpha: Fraction, codes: Any, weight: np.ndarray) -> np.ndarray:
        """Return the threshold of each new row, whose own weight sits at infinity."""
        thresholds = np.empty(len(weight), self.values.dtype)
        for code, where in by_code(codes):
            below = self._mass_below(code)
            wanted = (below[-1] + weight[where]) * (float(1 - alpha) * _SLACK)
            found = np.searchsorted(below[1:], wanted) if below[-1] else -1
            thresholds[where] = np.append(self.of(code), np.inf)[found]
        return thresholds

    def masses(self, scores: np.ndarray, codes: Any, smoothing: Any) -> tuple[Any, Any]:
        """Return the weight of calibration rows that score at least as much, and of the stratum.

        Given ``smoothing``, a number for each score, equal scores count for only that share.
        """
        higher, total = np.empty((2, len(scores)))
        for code, where in by_code(codes):
            below, values, asked = self._mass_below(code), self.of(code), scores[where]
            lower = below[np.searchsorted(values, asked)]
            if smoothing is not None:
                tied = below[np.searchsorted(values, asked, side="right")] - lower
                lower += (1 - smoothing[where]) * tied
            higher[where], total[where] = below[-1] - lower, below[-1]
        return higher, total

    def _mass_below(self, code: int) -> np.ndarray:
        if self.weight is None:
            return np.arange(self.counts[code] + 1.0)
        return np.append(0.0, np.cumsum(self.weight[self.starts[code] :][: self.counts[code]]))
