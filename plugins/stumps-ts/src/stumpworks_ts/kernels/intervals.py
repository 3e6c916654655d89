"""Statistics of stretches. Missing values are left out, and the loops run across the rows."""

import math

import numpy as np

from stumpworks.toolkit import helper, kernel

MEAN, SPREAD, SLOPE, MINIMUM, MAXIMUM, POWER = range(6)


@helper
def _extreme(values: np.ndarray, sign: float, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = math.nan
    for t in range(len(values)):
        for i in range(len(out)):
            value = values[t, i]
            out[i] = value if sign * value > sign * out[i] or out[i] != out[i] else out[i]


@helper
def _centre(values: np.ndarray, counts: np.ndarray, bases: np.ndarray, means: np.ndarray) -> None:
    """Find each row's mean, as a base and a rise, so that offsets and constants cancel exactly."""
    _extreme(values, -1.0, bases)
    for t in range(len(values)):
        for i in range(len(means)):
            present = values[t, i] == values[t, i]
            counts[i] += present
            means[i] += values[t, i] - bases[i] if present else 0.0
    for i in range(len(means)):
        means[i] /= counts[i]


@kernel
def interval_statistics(
    series: np.ndarray, intervals: np.ndarray, work: np.ndarray, waves: np.ndarray, out: np.ndarray
) -> None:
    """Write the (intervals, rows) statistics of (channels, time, rows) series.

    An interval is (statistic, channel, start, stop, fewest cycles, most cycles). ``work`` has the
    shape (6, rows), and ``waves`` (2, time).
    """
    counts, bases, means, first, second, third = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
    )
    for c in range(len(intervals)):
        statistic, start, stop = intervals[c, 0], intervals[c, 2], intervals[c, 3]
        values, result, size = series[intervals[c, 1]][start:stop], out[c], stop - start
        if MINIMUM <= statistic <= MAXIMUM:
            _extreme(values, 1.0 if statistic == MAXIMUM else -1.0, result)
            continue
        for i in range(len(result)):
            counts[i] = means[i] = first[i] = second[i] = third[i] = 0.0
        _centre(values, counts, bases, means)
        if statistic == MEAN:
            for i in range(len(result)):
                result[i] = bases[i] + means[i]
        elif statistic == SPREAD:
            for t in range(size):
                for i in range(len(result)):
                    rise = values[t, i] - bases[i] - means[i]
                    first[i] += rise * rise if rise == rise else 0.0
            for i in range(len(result)):
                result[i] = math.sqrt(first[i] / counts[i])
        elif statistic == SLOPE:
            for t in range(size):
                for i in range(len(result)):
                    rise = values[t, i] - bases[i] - means[i]
                    time = float(t) if rise == rise else 0.0
                    first[i] += time * rise if rise == rise else 0.0
                    second[i] += time
                    third[i] += time * time
            for i in range(len(result)):
                result[i] = first[i] / (third[i] - second[i] ** 2 / counts[i])
        else:
            for t in range(size):
                waves[0, t] = math.cos(2 * math.pi * t / size)
                waves[1, t] = math.sin(2 * math.pi * t / size)
            for cycles in range(intervals[c, 4], intervals[c, 5] + 1):
                for t in range(size):
                    cosine, sine = waves[0, cycles * t % size], waves[1, cycles * t % size]
                    for i in range(len(result)):
                        rise = values[t, i] - bases[i] - means[i]
                        rise = rise if rise == rise else 0.0
                        first[i] += rise * cosine
                        second[i] += rise * sine
                for i in range(len(result)):
                    third[i] += (first[i] ** 2 + second[i] ** 2) * (1 if 2 * cycles == size else 2)
                    first[i] = second[i] = 0.0
            for i in range(len(result)):
                result[i] = third[i] / counts[i] ** 2
