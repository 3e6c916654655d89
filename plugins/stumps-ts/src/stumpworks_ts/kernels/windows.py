"""Sliding windows. A window holds the values at ``start + taps``; one with a NaN never matches.

The loops run across the windows, never along one. That vectorises without reordering any sum, so
a window's result is the same whatever surrounds it. A pass takes four taps, to spare stores.
"""

import math

import numpy as np

from stumpworks.toolkit import helper, inlined, kernel

# A spread below this share of the level is rounding noise, and the window is constant.
FLAT = 1e-15
FAR = 1e30


@helper
def _moments(
    row: np.ndarray, taps: np.ndarray, means: np.ndarray, scales: np.ndarray, count: int
) -> None:
    """Find each window's mean, less its first value so that offsets cancel, and 1 / deviation."""
    size = len(taps)
    for t in range(count):
        means[t] = scales[t] = 0.0
    for j in range(0, size, 4):
        a, b, c, d = _four(row, taps, j)
        for t in range(count):
            p, q, r, s = a[t] - row[t], b[t] - row[t], c[t] - row[t], d[t] - row[t]
            means[t] += (p + q) + (r + s)
            scales[t] += (p * p + q * q) + (r * r + s * s)
    for t in range(count):
        means[t] /= size
        variance = scales[t] / size - means[t] ** 2
        scales[t] = 0.0 if variance <= (FLAT * row[t]) ** 2 else 1 / math.sqrt(variance)


@inlined
def _four(row: np.ndarray, taps: np.ndarray, j: int) -> tuple[np.ndarray, ...]:
    """Shift a row by four taps. Past the last, the shift is 0, whose rise adds nothing."""
    size = len(taps)
    b, c, d = (
        taps[j + 1] if j + 1 < size else 0,
        taps[j + 2] if j + 2 < size else 0,
        taps[j + 3] if j + 3 < size else 0,
    )
    return row[taps[j] :], row[b:], row[c:], row[d:]


@kernel
def window_moments(
    rows: np.ndarray, taps: np.ndarray, means: np.ndarray, scales: np.ndarray
) -> None:
    """Write what `_moments` finds, for every row."""
    for i in range(len(rows)):
        _moments(rows[i], taps, means[i], scales[i], means.shape[1])


@kernel
def fill_windows(
    rows: np.ndarray, taps: np.ndarray, normalise: bool, work: np.ndarray, out: np.ndarray
) -> None:
    """Write one window into each column of ``out``, with minus half its squared norm below it.

    A window with a gap is written as zeros, with ``-FAR`` below it.
    """
    size, count = len(taps), rows.shape[1] - taps[-1]
    means, scales, norms = work[0], work[1], work[2]
    for i in range(len(rows)):
        row = rows[i]
        _moments(row, taps, means, scales, count)
        for t in range(count):
            norms[t] = size * (scales[t] > 0) if normalise else 0.0
        for j in range(size):
            values, line = row[taps[j] :], out[j][i * count :]
            if normalise:
                for t in range(count):
                    value = (values[t] - row[t] - means[t]) * scales[t]
                    line[t] = value if value == value else 0.0
            else:
                for t in range(count):
                    line[t] = values[t] if values[t] == values[t] else 0.0
                    norms[t] += values[t] * values[t]
        line = out[size][i * count :]
        for t in range(count):
            line[t] = -0.5 * norms[t] if means[t] == means[t] else -FAR


@helper
def _squared_costs(
    row: np.ndarray,
    taps: np.ndarray,
    pattern: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Add each normalised window's squared distance, less the pattern's squared norm."""
    size, total = len(taps), 0.0
    for j in range(0, size, 4):
        a, b, c, d = _four(row, taps, j)
        p, q = pattern[j], pattern[min(j + 1, size - 1)]
        r, s = pattern[min(j + 2, size - 1)], pattern[min(j + 3, size - 1)]
        for t in range(len(costs)):
            first = row[t]
            costs[t] += ((a[t] - first) * p + (b[t] - first) * q) + (
                (c[t] - first) * r + (d[t] - first) * s
            )
    for value in pattern:
        total += value
    for t in range(len(costs)):
        costs[t] = size * (scales[t] > 0) - 2 * scales[t] * (costs[t] - means[t] * total)


@kernel
def nearest_windows(
    rows: np.ndarray,
    taps: np.ndarray,
    pattern: np.ndarray,
    normalise: bool,
    manhattan: bool,
    means: np.ndarray,
    scales: np.ndarray,
    costs: np.ndarray,
    distances: np.ndarray,
    starts: np.ndarray,
    differences: np.ndarray,
) -> None:
    """Find each row's first nearest window: its distance, its start, and it less the pattern."""
    count = len(costs)
    for i in range(len(rows)):
        row, mean, scale = rows[i], means[i], scales[i]
        for t in range(count):
            costs[t] = 0.0
        if normalise and not manhattan:
            _squared_costs(row, taps, pattern, mean, scale, costs)
        else:
            for j in range(len(taps)):
                values, wanted = row[taps[j] :], pattern[j]
                for t in range(count):
                    value = (values[t] - row[t] - mean[t]) * scale[t] if normalise else values[t]
                    costs[t] += abs(value - wanted) if manhattan else (value - wanted) ** 2
        start, lowest = -1, math.inf
        for t in range(count):
            if costs[t] < lowest:
                start, lowest = t, costs[t]
        total = 0.0 if start >= 0 else math.nan
        for j in range(len(taps) if start >= 0 else 0):
            value = row[start + taps[j]]
            if normalise:
                value = (value - row[start] - mean[start]) * scale[start]
            differences[i, j] = value - pattern[j]
            total += abs(differences[i, j]) if manhattan else differences[i, j] ** 2
        distances[i], starts[i] = total if manhattan else math.sqrt(total), start
