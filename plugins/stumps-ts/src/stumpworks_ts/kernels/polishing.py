"""Gradient ascent on the soft gain, in the values of patterns that share a window."""

import math

import numpy as np

from stumpworks.toolkit import helper, kernel
from stumpworks_ts.kernels.gains import gain_slopes, soft_gains
from stumpworks_ts.kernels.windows import FLAT, nearest_windows

_RATE = 0.1  # The first step, as a share of the distance to the near rows.
_MOMENTUM = 0.5


@helper
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@helper
def _z_normalise(values: np.ndarray) -> None:
    first, mean = values[0], 0.0
    for j in range(len(values)):
        mean += (values[j] - first) / len(values)
    for j in range(len(values)):
        values[j] = values[j] - first - mean
    spread = math.sqrt(_dot(values, values) / len(values))
    for j in range(len(values)):
        values[j] = 0.0 if spread <= FLAT * abs(first) else values[j] / spread


@kernel(allocates=True)
def ascend(
    inputs: tuple,
    outputs: tuple,
    targets: tuple,
    least_share: float,
    rest: np.ndarray,
    weights: np.ndarray,
    near: float,
    noises: np.ndarray,
    patterns: np.ndarray,
) -> None:
    """Move the patterns, for a feature that is ``rest`` plus their weighted distances.

    ``inputs`` and ``outputs`` are a `Matcher`'s, with an output for each pattern, and ``targets``
    the slots, amounts and totals of the gain. A pair is cut at zero. Each step is taken from the
    patterns plus that step's noise.
    """
    blocks, taps, normalise, manhattan, means, scales = inputs
    slots, amounts, totals = targets
    costs, distances, starts, differences = outputs
    count, size, n_rows = len(patterns), len(taps), len(rest)
    feature, slopes, gain, cut = np.empty((1, n_rows)), np.empty(n_rows), np.empty(1), np.empty(1)
    velocity, direction, noisy = np.empty((count, size)), np.empty((count, size)), np.empty(size)
    velocity.fill(0.0)
    for step in range(len(noises)):
        for p in range(count):
            for j in range(size):
                noisy[j] = patterns[p, j] + noises[step, p, j]
            found = costs, distances[p], starts, differences[p]
            nearest_windows(blocks, taps, normalise, manhattan, means, scales, noisy, *found)
            for i in range(n_rows):
                feature[0, i] = (feature[0, i] if p else rest[i]) + weights[p] * distances[p, i]
        soft_gains(feature, slots, amounts, totals, least_share, count == 2, gain, cut)
        gain_slopes(feature[0], slots, amounts, totals, cut[0], count == 2, slopes)
        direction.fill(0.0)
        squares = 0.0
        for p in range(count):
            line, pattern = direction[p], patterns[p]
            for i in range(n_rows):
                pull, away = -weights[p] * slopes[i], differences[p, i]
                if not manhattan:
                    pull /= distances[p, i] if distances[p, i] > near / 4 else near / 4
                for j in range(size):
                    line[j] += pull * (np.sign(away[j]) if manhattan else away[j])
            if normalise:  # Normalising would undo a step along the pattern itself.
                along = _dot(line, pattern) / size
                for j in range(size):
                    line[j] -= along * pattern[j]
            squares += _dot(line, line)
        length = math.sqrt(squares / count) if squares else 1.0
        for p in range(count):
            for j in range(size):
                velocity[p, j] = _MOMENTUM * velocity[p, j] + direction[p, j] / length
                patterns[p, j] += _RATE * near * (1 - step / len(noises)) * velocity[p, j]
            if normalise:
                _z_normalise(patterns[p])
