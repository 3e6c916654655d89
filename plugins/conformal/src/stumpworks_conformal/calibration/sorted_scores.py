"""Calibration scores, sorted within each stratum."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from stumpworks_conformal.calibration.ranks import rank
from stumpworks_conformal.calibration.strata import by_code
from stumpworks_conformal.kernels.selection import gather_by_code

# Sums of weights round; with this slack, equal weights give exactly the unweighted rank.
_SLACK = 1 - 1e-11


class SortedScores:
    """Answers, for each stratum, where a quantile lies and how much lies above a score.

    A complex score carries a tie-break as its imaginary part, which NumPy orders second.
    """

    def __init__(self, scores: np.ndarray, codes: Any, size: int, weight: Any = None) -> None:
        is_single = isinstance(codes, int)
        self.counts = [len(scores)] if is_single else np.bincount(codes, minlength=size).tolist()
        self.starts = [0, *accumulate(self.counts)]
        self.weight = weight
        self._first: tuple[Fraction, np.ndarray] | None = None
        if weight is not None:
            order = np.lexsort((scores,) if is_single else (scores, codes))
            scores, self.weight = scores[order], weight[order]
        elif not is_single:
            gathered = np.empty_like(scores)
            gather_by_code(np.ascontiguousarray(scores), codes, np.array(self.starts), gathered)
            scores = gathered
        self._runs = [scores[start:stop] for start, stop in pairwise(self.starts)]

    @cached_property
    def runs(self) -> list[np.ndarray]:
        """The sorted scores of each stratum."""
        return [np.sort(run) if len(run) > 1 else run for run in self._runs]

    def thresholds(self, alpha: Fraction) -> np.ndarray:
        """Return each stratum's threshold, which is infinite if it has too few scores."""
        if self._first is None:  # Most models are asked for one alpha, which takes no sort.
            self._first = alpha, _kth_of_each(self._runs, alpha, np.partition)
        first, thresholds = self._first
        return thresholds if alpha == first else _kth_of_each(self.runs, alpha, lambda run, _: run)

    def weighted_thresholds(self, alpha: Fraction, codes: Any, weight: np.ndarray) -> np.ndarray:
        """Return the threshold of each new row, whose own weight sits at infinity."""
        thresholds = np.empty(len(weight), self._runs[0].dtype)
        for code, where in by_code(codes):
            below = self._mass_below(code)
            wanted = (below[-1] + weight[where]) * (float(1 - alpha) * _SLACK)
            found = np.searchsorted(below[1:], wanted) if below[-1] else -1
            thresholds[where] = np.append(self.runs[code], np.inf)[found]
        return thresholds

    def masses(self, scores: np.ndarray, codes: Any, smoothing: Any) -> tuple[Any, Any]:
        """Return the weight of calibration rows that score at least as much, and of the stratum.

        Given ``smoothing``, a number for each score, equal scores count for only that share.
        """
        higher, total = np.empty((2, len(scores)))
        for code, where in by_code(codes):
            below, values, asked = self._mass_below(code), self.runs[code], scores[where]
            lower = below[np.searchsorted(values, asked)]
            if smoothing is not None:
                tied = below[np.searchsorted(values, asked, side="right")] - lower
                lower += (1 - smoothing[where]) * tied
            higher[where], total[where] = below[-1] - lower, below[-1]
        return higher, total

    def _mass_below(self, code: int) -> np.ndarray:
        if self.weight is None:
            return np.arange(self.counts[code] + 1.0)
        return np.append(0.0, np.cumsum(self.weight[self.starts[code] : self.starts[code + 1]]))


def _kth_of_each(runs: list[np.ndarray], alpha: Fraction, place: Callable[..., Any]) -> np.ndarray:
    """Return each run's threshold. ``place`` puts a run's value of a given rank in its position."""
    positions = ((run, rank(len(run), alpha) - 1) for run in runs)
    return np.array([place(run, at)[at] if at < len(run) else np.inf for run, at in positions])
