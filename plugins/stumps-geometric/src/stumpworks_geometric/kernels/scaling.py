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


@helper(fastmath={"reassoc"})
def _moments(
    values: np.ndarray, weight: np.ndarray, centre: float, reach: float
) -> tuple[float, float]:
    """Measure the values within reach of a centre, in loops that vectorise."""
    start = 0
    while start < len(values) and not abs(values[start] - centre) <= reach:
        start += 1
    if start == len(values):
        return 0.0, 0.0
    # Relative to one value and in units of the mean gap, a constant is exactly 0 and squares fit.
    origin, total, shift, spread, squares = values[start], 0.0, 0.0, 0.0, 0.0
    for i in range(len(values)):
        inside = abs(values[i] - centre) <= reach
        gap = values[i] - origin if inside else 0.0
        total += weight[i] if inside else 0.0
        shift += weight[i] * gap
        spread += weight[i] * abs(gap)
    mean, per_spread = origin + shift / total, total / spread
    for i in range(len(values)):
        gap = (values[i] - mean) * per_spread
        squares += weight[i] * (gap * gap if abs(values[i] - centre) <= reach else 0.0)
    deviation = math.sqrt(squares / total) / per_spread
    return (mean, deviation) if 0 < deviation < math.inf else (0.0, 0.0)


@kernel
def scale_columns(
    columns: np.ndarray, moments: np.ndarray, reach: float, scaled: np.ndarray
) -> None:
    """Write the columns in deviations from their means, cut off at ``reach``. NaN stays."""
    for j in range(len(columns)):
        mean, factor = moments[0, j], 1 / moments[1, j] if moments[1, j] else 0.0
        for i in range(columns.shape[1]):
            value = (columns[j, i] - mean) * factor
            scaled[j, i] = reach if value > reach else -reach if value < -reach else value
