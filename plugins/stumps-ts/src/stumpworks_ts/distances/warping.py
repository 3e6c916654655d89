"""Distances between whole series under dynamic time warping."""

from collections.abc import Sequence

import numpy as np

from stumpworks_ts.distances.series import fill_and_extend
from stumpworks_ts.kernels.warping import warped_distances

_BLOCK_ROWS = 64


def complete_steps(series: np.ndarray) -> np.ndarray:
    """Fill one series' short missing runs, and keep the time steps that every channel then has."""
    filled = fill_and_extend(series)
    return filled[:, ~np.isnan(filled).any(axis=0)]


def dtw_distances(X: np.ndarray, exemplars: Sequence[np.ndarray], window: float) -> np.ndarray:
    """Return (exemplars, rows) distances, with NaN for a row that has no complete time step.

    A path may stray by the share ``window`` of the exemplar's length, beyond the difference of
    the two lengths. The distance is the root of the summed squared differences along it.
    """
    X = fill_and_extend(X.reshape(-1, X.shape[2])).reshape(X.shape)
    complete = ~np.isnan(X).any(axis=1)
    lengths = complete.sum(axis=1)
    distances = np.full((len(exemplars), len(X)), np.nan)
    by_time = [np.array(exemplar.T, order="C") for exemplar in exemplars]
    for length in np.unique(lengths[lengths > 0]):
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, -(-len(alike) // _BLOCK_ROWS)):
            steps = X[rows].transpose(0, 2, 1)[complete[rows]].reshape(len(rows), length, -1)
            series = np.ascontiguousarray(steps.transpose(1, 2, 0))
            work, out = np.empty((2, length + 1, len(rows))), np.empty(len(rows))
            for e, exemplar in enumerate(by_time):
                warped_distances(series, exemplar, round(window * len(exemplar)), work, out)
                distances[e, rows] = out
    return distances
