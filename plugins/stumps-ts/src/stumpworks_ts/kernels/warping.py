"""Dynamic time warping, of many series at once."""

import math

import numpy as np

from stumpworks.toolkit import kernel


@kernel
def warped_distances(
    series: np.ndarray, exemplar: np.ndarray, reach: int, work: np.ndarray, out: np.ndarray
) -> None:
    """Write the distance of (time, channels, rows) series from a (time, channels) exemplar.

    A path keeps within ``reach`` steps of the diagonals through its two ends. ``work`` has the
    shape (2, time + 1, rows). The innermost loops run across the rows, and vectorise.
    """
    length, n_rows = len(series), len(out)
    behind, ahead = reach + max(len(exemplar) - length, 0), reach + max(length - len(exemplar), 0)
    for t in range(length + 1):
        for row in range(n_rows):
            work[0, t, row] = math.inf if t else 0.0
            work[1, t, row] = math.inf
    for step in range(len(exemplar)):
        before, now = work[step % 2], work[1 - step % 2]
        first = max(step - behind, 0)
        for row in range(n_rows):
            now[first, row] = math.inf
        for t in range(first, min(step + ahead + 1, length)):
            cell, beside, above, corner = now[t + 1], now[t], before[t + 1], before[t]
            values, wanted = series[t, 0], exemplar[step, 0]
            for row in range(n_rows):
                nearest = min(beside[row], above[row], corner[row])
                cell[row] = nearest + (values[row] - wanted) ** 2
            for channel in range(1, exemplar.shape[1]):
                values, wanted = series[t, channel], exemplar[step, channel]
                for row in range(n_rows):
                    cell[row] += (values[row] - wanted) ** 2
    for row in range(n_rows):
        out[row] = math.sqrt(work[len(exemplar) % 2, length, row])
