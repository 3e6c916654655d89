"""Putting columns on a common scale, so that nothing depends on their units."""

import math

import numpy as np

from stumpworks.toolkit import helper, kernel

# Values this many deviations out are ignored if they alone make most of the spread.
_FAR = 4.0
_MOSTLY = 0.2


@kernel
def measure_columns(columns: np.ndarray, weight: np.ndarray, moments: np.ndarray) -> None:
    """Write each column's mean and deviation, gross outliers aside. A constant has deviation 0."""
    for j in range(len(columns)):
        mean, deviation = _moments(columns[j], weight, 0.0, math.inf)
        for _ in range(8):
            inner = _moments(columns[j], weight, mean, _FAR * deviation)
            if not 0 < inner[1] < _MOSTLY * deviation:
                break
            mean, deviation = inner
        moments[0, j], moments[1, j] = mean, deviation


@helper
def _moments(
    values: np.ndarray, weight: np.ndarray, centre: float, reach: float
) -> tuple[float, float]:
    low, high, total, mean = math.inf, -math.inf, 0.0, 0.0
    for i in range(len(values)):
        if abs(values[i] - centre) <= reach:
            low, high = min(low, values[i]), max(high, values[i])
            total += weight[i]
            mean += weight[i] * values[i]
    if not low < high:
        return 0.0, 0.0
    # In units of the range, squares neither overflow nor vanish.
    mean, per_range, squares = mean / total, 1 / (high - low), 0.0
    for i in range(len(values)):
        if abs(values[i] - centre) <= reach:
            squares += weight[i] * ((values[i] - mean) * per_range) ** 2
    deviation = math.sqrt(squares / total) / per_range
    return (mean, deviation) if 0 < deviation < math.inf else (0.0, 0.0)
