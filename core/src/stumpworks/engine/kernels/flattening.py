"""From a grown tree to a fitted one: the order of its nodes, and its thresholds."""

import math

import numpy as np

from stumpworks.engine.kernels.compiling import helper, kernel
from stumpworks.engine.kernels.layout import FLAG_BITS, LEAF, Array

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
def copy_nodes(
    table: Array,
    centres: Array,
    is_category: Array,
    level_rows: Array,
    order: Array,
    ends: Array,
    listed: Array,
    left: Array,
    column: Array,
    threshold: Array,
    missing_left: Array,
    n_levels: Array,
    n_samples: Array,
    weight: Array,
    mean_loss: Array,
    value: Array,
) -> None:
    """Fill a fitted tree's arrays level by level, and ``order`` with each node's old number.

    ``ends`` gets the rows around each threshold, or -1, and ``listed`` a row for each listed level.
    """
    count, n_listed, last = 1, 0, value.shape[1] - 1
    for i in range(len(order)):
        node = table[order[i]]
        left[i] = column[i] = LEAF
        if node.left != LEAF:
            left[i], column[i] = count, node.column
            order[count], order[count + 1] = node.left, node.left + 1
            count += 2
        threshold[i], missing_left[i], ends[1, i] = 0.0, node.missing_left & (column[i] >= 0), -1
        if column[i] >= 0 and is_category[column[i]]:
            threshold[i] = math.nan
        elif column[i] >= 0:
            threshold[i], ends[0, i], ends[1, i] = math.inf, node.low_row, node.high_row
        for place in range(node.levels_start, node.levels_stop if column[i] >= 0 else 0):
            listed[n_listed] = level_rows[place]
            n_listed += 1
        n_levels[i], n_samples[i] = node.levels_stop - node.levels_start, node.stop - node.start
        weight[i], mean_loss[i] = node.weight, node.loss / node.weight
        for slot in range(last + 1):
            value[i, slot] = centres[order[i], slot]
        # Splits on free columns may cross the bounds that monotonic constraints set above them.
        if value[i, last] < node.lower or value[i, last] > node.upper:
            bound = node.lower if value[i, last] < node.lower else node.upper
            value[i, 0] = 1 - bound
            value[i, last] = bound


@kernel
def label_rows(left: Array, n_samples: Array, keys: Array, starts: Array, leaves: Array) -> None:
    """Write each row's leaf, given the keys in the order that growing the tree left them."""
    for node in range(len(left)):
        child, start = left[node], starts[node]
        if child != LEAF:
            starts[child], starts[child + 1] = start, start + n_samples[child]
            continue
        for key in keys[start : start + n_samples[node]]:
            leaves[np.uint64(key >> FLAG_BITS)] = node


@kernel
def round_thresholds(low: Array, high: Array, thresholds: Array) -> None:
    """Choose a threshold for each gap."""
    for i in range(len(low)):
        thresholds[i] = _round(low[i], high[i])


@helper
def _round(low: float, high: float) -> float:
    """Round a gap's midpoint to 4 significant digits, or more, to stay in its middle half."""
    middle, slack = low / 2 + high / 2, high / 4 - low / 4
    if middle and slack > 0:
        fewest = 3 - math.floor(math.log10(abs(middle)))
        for decimals in range(fewest, fewest + 12):
            if abs(decimals) >= len(_EXACT_POWERS):
                return math.nan  # Binary arithmetic cannot round this exactly.
            power = _EXACT_POWERS[abs(decimals)]
            if decimals < 0:
                rounded = np.rint(middle / power) * power
            else:
                rounded = np.rint(middle * power) / power
            if abs(rounded - middle) <= slack and low <= rounded < high:
                return rounded
    return middle if low <= middle < high else low
