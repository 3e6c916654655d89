"""The searches for absolute error, whose loss is not a function of sums."""

from stumpworks.engine.kernels.categories import sort_levels
from stumpworks.engine.kernels.compiling import helper
from stumpworks.engine.kernels.gain import sizes_allowed, values_allowed
from stumpworks.engine.kernels.layout import FLAG_BITS, NEW_VALUE, TIE, Array, Medians, Record
from stumpworks.engine.kernels.statistics import HALF_TOLERANCE, weight_of
from stumpworks.engine.kernels.thresholds import count_present


@helper
def sweep_absolute(
    keys: Array,
    present: int,
    y: Array,
    weight: Array,
    orders: Array,
    direction: int,
    centre: Array,
    medians: Medians,
    spec: Record,
    node: Record,
    found: Record,
) -> None:
    """Improve on ``found`` with a threshold on these keys."""
    n, costs = len(keys), medians.costs
    for missing_left in range(2 if 0 < present < n else 1):
        first = present - n if missing_left else 0
        for i in range(n):
            costs[0, i] = 0.0
        for target in range(y.shape[1]):
            ordered = orders[1 + target][node.start : node.stop]
            for side in range(2):
                _shrink(keys, first, side, ordered, y, target, weight, centre[target], medians)
        weight_left = 0.0
        for moved in range(n - 1):
            i = first + moved
            weight_left += weight_of(weight, keys[i] >> FLAG_BITS)
            gain = node.loss - costs[0, moved]
            if (
                gain > found.gain + TIE * node.loss
                and i >= 0
                and keys[i + 1] & NEW_VALUE
                and sizes_allowed(moved + 1, weight_left, spec, node)
                and values_allowed(costs[1, moved], costs[2, moved], direction, node)
            ):
                found.gain, found.position, found.missing_left = gain, i, missing_left


@helper
def _shrink(
    keys: Array,
    first: int,
    side: int,
    ordered: Array,
    y: Array,
    target: int,
    weight: Array,
    middle: float,
    medians: Medians,
) -> None:
    """Add one side's loss to the cost of every position, and record its medians.

    The rows start in a list linked in the order of the target, and leave it one at a time while
    a pointer follows the median. That takes linear time, where heaps would take n log n.
    """
    n, place, costs = len(keys), medians.place, medians.costs
    before, after = medians.links[0], medians.links[1]
    values, weights = medians.values[0], medians.values[1]
    total_weight = total = 0.0
    for i in range(1, n + 1):  # Places 0 and n + 1 are the ends of the list.
        row = ordered[i - 1] >> FLAG_BITS
        place[row], before[i], after[i] = i, i - 1, i + 1
        values[i], weights[i] = y[row, target] - middle, weight_of(weight, row)
        total_weight += weights[i]
        total += weights[i] * values[i]
    after[0] = 1
    at, low_weight, low = 0, 0.0, 0.0  # The sums up to the pointer, inclusive.
    for step in range(n - 1):
        moved = step if side else n - 2 - step
        gone = place[keys[first + moved + 1 - side] >> FLAG_BITS]
        total_weight -= weights[gone]
        total -= weights[gone] * values[gone]
        if gone <= at:
            low_weight -= weights[gone]
            low -= weights[gone] * values[gone]
            at = before[at] if gone == at else at
        after[before[gone]], before[after[gone]] = after[gone], before[gone]
        half = total_weight * (0.5 - HALF_TOLERANCE)
        while (low_weight < half or not at) and after[at] <= n:
            at = after[at]
            low_weight += weights[at]
            low += weights[at] * values[at]
        while before[at] and low_weight - weights[at] >= half:
            low_weight -= weights[at]
            low -= weights[at] * values[at]
            at = before[at]
        costs[0, moved] += values[at] * (2 * low_weight - total_weight) + total - 2 * low
        balanced = low_weight <= total_weight * (0.5 + HALF_TOLERANCE) and after[at] <= n
        costs[1 + side, moved] = middle + (values[at] + values[after[at] if balanced else at]) / 2


@helper
def line_up_levels(
    keys: Array,
    count: int,
    levels: Array,
    order: Array,
    y: Array,
    weight: Array,
    ordered: Array,
    medians: Medians,
) -> None:
    """Rewrite a category's keys, in ``medians.keys``, as if each level were its median."""
    lined, level_of, to_half = medians.keys, medians.place, medians.values[0]
    for i in range(count):
        to_half[i] = levels[i].weight / 2
        for place in range(levels[i].first, levels[i].first + levels[i].rows):
            level_of[keys[place] >> FLAG_BITS] = i
    for key in ordered:
        row = key >> FLAG_BITS
        if to_half[level_of[row]] > 0:
            levels[level_of[row]].rank = y[row, 0]
        to_half[level_of[row]] -= weight_of(weight, row)
    sort_levels(levels, order, count)
    written = 0
    for i in range(count):
        level = levels[order[i]]
        for place in range(level.rows):
            lined[written + place] = keys[level.first + place] | (0 if place else NEW_VALUE)
        written += level.rows


@helper
def search_absolute(
    keys: Array,
    count: int,
    levels: Array,
    order: Array,
    y: Array,
    weight: Array,
    orders: Array,
    direction: int,
    centre: Array,
    medians: Medians,
    spec: Record,
    node: Record,
    found: Record,
) -> None:
    """Search a column of numbers or, if ``count`` levels are tallied, a category."""
    present = count_present(keys)
    if count:
        ordered = orders[1][node.start : node.stop]
        line_up_levels(keys, count, levels, order, y, weight, ordered, medians)
        keys, present = medians.keys[: len(keys)], len(keys)
    sweep_absolute(keys, present, y, weight, orders, direction, centre, medians, spec, node, found)
    rows_left = 0
    for i in range(count):
        levels[order[i]].chosen = rows_left <= found.position
        rows_left += levels[order[i]].rows
