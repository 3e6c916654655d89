"""The distances that a fitted tree uses: in double precision, and each row's by itself."""

import math
from itertools import accumulate

import numpy as np

from stumpworks_ts.distances.window import Window
from stumpworks_ts.kernels.windows import interleave, nearest_windows, window_moments

_BLOCK_VALUES = 2**17
_LANES = 16
_LONGEST_INTERLEAVED = 1024  # A block of longer rows would outgrow the processor's cache.


class Matcher:
    """Some rows, ready to be matched with one pattern after another, by one thread.

    They are interleaved in blocks, so that even the loops over short series fill the vector
    registers.

    Attributes
    ----------
    inputs : tuple
        The arguments of `nearest_windows` that come before the pattern.
    """

    def __init__(self, window: Window, X: np.ndarray) -> None:
        self.window, self.n_rows = window, len(X)
        rows, taps = window.lay_out(X)
        lanes = _LANES if len(X) >= _LANES and rows.shape[1] <= _LONGEST_INTERLEAVED else 1
        n_blocks, n_costs = -(-len(X) // lanes), (rows.shape[1] - int(taps[-1])) * lanes
        shapes = (n_blocks, rows.shape[1] * lanes), (n_blocks, n_costs), (n_blocks, n_costs)
        blocks, means, scales, self._costs = _aligned(*shapes, (n_costs,))
        interleave(rows, lanes, blocks)
        comparison = window.normalised, window.metric == "manhattan"
        self.inputs = blocks, taps * lanes, *comparison, means, scales
        self._shape = n_blocks * lanes, len(taps)
        if window.normalised:
            window_moments(blocks, taps * lanes, means, scales)

    def outputs(self, *counts: int) -> tuple[np.ndarray, ...]:
        """Return room for the arguments that follow the pattern, with any leading axes."""
        n_rows, size = self._shape
        distances, differences = np.empty((*counts, n_rows)), np.empty((*counts, n_rows, size))
        return self._costs, distances, np.empty(n_rows, np.intp), differences

    def match(self, pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's distance, and where its nearest window starts.

        A row without a complete window gets NaN and -1.
        """
        _, distances, starts, _ = outputs = self.outputs()
        nearest_windows(*self.inputs, pattern, *outputs)
        return distances[: self.n_rows], starts[: self.n_rows]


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
            distances[block, p], starts[block, p] = matcher.match(pattern)
    return distances, window.offsets(starts, X)


def _aligned(*shapes: tuple[int, ...]) -> list[np.ndarray]:
    """Return empty arrays, the first at the start of a cache line: its loads then take a cycle."""
    sizes = [math.prod(shape) for shape in shapes]
    room = np.empty(sum(sizes) + 7)
    starts = accumulate(sizes, initial=-room.ctypes.data % 64 // 8)
    return [
        room[start : start + size].reshape(shape)
        for start, size, shape in zip(starts, sizes, shapes, strict=False)
    ]
