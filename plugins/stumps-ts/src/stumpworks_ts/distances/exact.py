"""The distances that a fitted tree uses: in double precision, and each row's by itself."""

import numpy as np

from stumpworks_ts.distances.window import Window
from stumpworks_ts.kernels.windows import nearest_windows, window_moments

_BLOCK_VALUES = 2**17


class Matcher:
    """Some rows, ready to be matched with one pattern after another."""

    def __init__(self, window: Window, X: np.ndarray) -> None:
        self.window = window
        self.rows, self.taps = window.lay_out(X)
        self.means, self.scales = np.zeros((2, len(X), self.rows.shape[1] - self.taps[-1]))
        if window.normalised:
            window_moments(self.rows, self.taps, self.means, self.scales)

    def match(self, pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's distance, where its nearest window starts, and that less the pattern.

        A row without a complete window gets NaN, -1 and zeros.
        """
        n_rows, n_windows = self.means.shape
        distances, starts = np.empty(n_rows), np.empty(n_rows, np.intp)
        differences = np.zeros((n_rows, len(self.taps)))
        comparison = self.window.normalised, self.window.metric == "manhattan"
        inputs = self.rows, self.taps, pattern, *comparison, self.means, self.scales
        nearest_windows(*inputs, np.empty(n_windows), distances, starts, differences)
        return distances, starts, differences


def best_matches(
    window: Window, patterns: np.ndarray, X: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (rows, patterns) distances of flat patterns, and the offsets of their matches."""
    distances = np.empty((len(X), len(patterns)))
    starts = np.empty(distances.shape, np.intp)
    row_values = np.prod(X.shape[1:]) if window.is_patch else max(X.shape[2], window.span)
    step = max(1, _BLOCK_VALUES // int(row_values))
    for first in range(0, len(X), step):
        block = slice(first, first + step)
        matcher = Matcher(window, X[block])
        for p, pattern in enumerate(patterns):
            distances[block, p], starts[block, p], _ = matcher.match(pattern)
    return distances, window.offsets(starts, X)
