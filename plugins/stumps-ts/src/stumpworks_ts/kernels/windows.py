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
_AS_IS = 0.0, 0.0, 1.0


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
def interleave(rows: np.ndarray, lanes: int, blocks: np.ndarray) -> None:
    """Write each ``lanes`` rows into one block: all their first values, then their second ones.

    The last row also fills any spare lanes.
    """
    for i in range(len(blocks) * lanes):
        row, block = rows[min(i, len(rows) - 1)], blocks[i // lanes][i % lanes :]
        for t in range(len(row)):
            block[np.uintp(t * lanes)] = row[t]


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


@helper
def _raw_costs(row: np.ndarray, taps: np.ndarray, pattern: np.ndarray, costs: np.ndarray) -> None:
    """Add each raw window's squared distance."""
    whole = len(taps) - len(taps) % 4
    for j in range(0, whole, 4):
        a, b, c, d = _four(row, taps, j)
        p, q, r, s = pattern[j], pattern[j + 1], pattern[j + 2], pattern[j + 3]
        for t in range(len(costs)):
            costs[t] = (
                costs[t] + (a[t] - p) ** 2 + (b[t] - q) ** 2 + (c[t] - r) ** 2 + (d[t] - s) ** 2
            )
    for j in range(whole, len(taps)):
        values, wanted = row[taps[j] :], pattern[j]
        for t in range(len(costs)):
            costs[t] += (values[t] - wanted) ** 2


@helper
def _first_lowest(costs: np.ndarray, lowest: np.ndarray, starts: np.ndarray) -> None:
    """Find, for each of some interleaved rows, its first lowest cost; -1 if all are NaN."""
    lanes = len(starts)
    for k in range(lanes):
        lowest[k], starts[k] = math.inf, -1
    for t in range(len(costs) // lanes):
        line = costs[t * lanes :]
        for k in range(lanes):
            cost, least, start = line[k], lowest[k], starts[k]
            lowest[k], starts[k] = cost if cost < least else least, t if cost < least else start


@kernel
def nearest_windows(
    blocks: np.ndarray,
    taps: np.ndarray,
    normalise: bool,
    manhattan: bool,
    means: np.ndarray,
    scales: np.ndarray,
    pattern: np.ndarray,
    costs: np.ndarray,
    distances: np.ndarray,
    starts: np.ndarray,
    differences: np.ndarray,
) -> None:
    """Find each row's first nearest window: its distance, its start, and it less the pattern.

    A block holds several rows, interleaved value by value, and the taps count in it.
    """
    count, lanes = len(costs), len(distances) // len(blocks)
    for b in range(len(blocks)):
        row, mean, scale, first = blocks[b], means[b], scales[b], b * lanes
        for t in range(count):
            costs[t] = 0.0
        if manhattan:
            for j in range(len(taps)):
                values, wanted = row[taps[j] :], pattern[j]
                for t in range(count):
                    value = (values[t] - row[t] - mean[t]) * scale[t] if normalise else values[t]
                    costs[t] += abs(value - wanted)
        elif normalise:
            _squared_costs(row, taps, pattern, mean, scale, costs)
        else:
            _raw_costs(row, taps, pattern, costs)
        _first_lowest(costs, distances[first : first + lanes], starts[first : first + lanes])
        for i in range(first, first + lanes):
            line, total = differences[i], 0.0
            if starts[i] < 0:
                line[:], distances[i] = 0.0, math.nan
                continue
            start = starts[i] * lanes + i - first
            values = row[start:]
            level, shift, factor = (values[0], mean[start], scale[start]) if normalise else _AS_IS
            for j in range(len(taps)):
                line[j] = rest = (values[np.uintp(taps[j])] - level - shift) * factor - pattern[j]
                total += abs(rest) if manhattan else rest**2
            distances[i] = total if manhattan else math.sqrt(total)
