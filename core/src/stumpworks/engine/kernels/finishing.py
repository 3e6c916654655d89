"""From a grown tree to a fitted one: the order of its nodes, and its thresholds."""

import math

import numpy as np

from stumpworks.engine.kernels.compiling import kernel
from stumpworks.engine.kernels.layout import LEAF, Array

_EXACT_POWERS = np.array([float(10**exponent) for exponent in range(23)])


@kernel
def breadth_first(left: Array, order: Array) -> int:
    """List the nodes below ``order[0]`` level by level, and return their number."""
    visited, count = 0, 1
    while visited < count:
        child = left[order[visited]]
        if child != LEAF:
            order[count], order[count + 1] = child, child + 1
            count += 2
        visited += 1
    return count


@kernel
def round_thresholds(low: Array, high: Array, thresholds: Array) -> None:
    """Round each gap's midpoint to 4 significant digits, or more, to stay in its middle half."""
    for i in range(len(low)):
        middle, slack = low[i] / 2 + high[i] / 2, high[i] / 4 - low[i] / 4
        thresholds[i] = middle if low[i] <= middle < high[i] else low[i]
        if not middle or not slack > 0:
            continue
        fewest = 3 - math.floor(math.log10(abs(middle)))
        for decimals in range(fewest, fewest + 12):
            if abs(decimals) >= len(_EXACT_POWERS):
                thresholds[i] = math.nan  # Binary arithmetic cannot round this exactly.
                break
            power = _EXACT_POWERS[abs(decimals)]
            if decimals < 0:
                rounded = np.rint(middle / power) * power
            else:
                rounded = np.rint(middle * power) / power
            if abs(rounded - middle) <= slack and low[i] <= rounded < high[i]:
                thresholds[i] = rounded
                break
