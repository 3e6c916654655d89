"""The best split of a histogram, and the gain of a given one."""

import math

import numpy as np

from stumpworks.toolkit import helper, inlined, kernel
from stumpworks_search.lookahead.kernels.layout import Array, Binned, Record, Scratch

REFUSED = -math.inf
_ROUNDING = 1e-9
_LEAST_TRUST = 1e-6


@helper
def sum_bins(cells: Array, bins: int, sums: Array) -> None:
    """Add up some of the bins of one column's histogram."""
    width = len(sums)
    for slot in range(width):
        sums[slot] = 0.0
    start = 0
    while start < len(cells):
        if bins & 1 and cells[start]:
            for slot in range(width):
                sums[slot] += cells[np.uint64(start + slot)]
        start, bins = start + width, bins >> 1


@inlined
def bounded_mean(total: float, weight: float, leaf: Record) -> float:
    """Return the value that a leaf's monotonic bounds allow."""
    mean = total / weight
    return leaf.lower if mean < leaf.lower else leaf.upper if mean > leaf.upper else mean


@helper
def slot_fit(total: float, weight: float, spec: Record, leaf: Record) -> float:
    """Return what one class or target of a leaf takes off the loss, up to a constant."""
    value, is_binary = bounded_mean(total, weight, leaf), spec.width == spec.weight_at + 2
    is_binary &= spec.has_classes
    if not spec.is_logarithmic:
        return (1 + is_binary) * value * (2 * total - value * weight)
    fit = total * math.log(value) if value > 0 else 0.0
    if is_binary and value < 1:
        fit += (weight - total) * math.log(1 - value)
    return fit if spec.has_classes else fit - value * weight


@inlined
def _sizes_allowed(rows: float, weight: float, whole: Array, spec: Record) -> bool:
    return (
        (rows >= spec.min_rows_leaf)
        & (whole[0] - rows >= spec.min_rows_leaf)
        & (weight > spec.min_weight_leaf)
        & (whole[spec.weight_at] - weight > spec.min_weight_leaf)
    )


@helper
def split_gain(whole: Array, left: Array, direction: int, spec: Record, leaf: Record) -> float:
    """Return the fall in loss, given the sums of a node and of its left side."""
    total, weight = whole[spec.weight_at], left[spec.weight_at]
    if not _sizes_allowed(left[0], weight, whole, spec):
        return REFUSED
    gain = most_left = most_right = most = 0.0
    for slot in range(spec.weight_at + 1, spec.width):
        both, own = whole[slot], left[slot]
        if direction * (own * total - both * weight) > 0:
            return REFUSED
        is_rate = spec.is_logarithmic and not spec.has_classes
        if is_rate and both > 0 and not _ROUNDING < own / both < 1 - _ROUNDING:
            return REFUSED
        most_left, most_right = max(most_left, own), max(most_right, both - own)
        most = max(most, both)
        if both or not spec.has_classes:
            gain += slot_fit(own, weight, spec, leaf) + slot_fit(
                both - own, total - weight, spec, leaf
            )
            gain -= slot_fit(both, total, spec, leaf)
    if gain < spec.min_gain - spec.tie:
        return REFUSED
    if spec.width == spec.weight_at + 2:  # Of two classes, only the second has a slot.
        most_left, most = max(most_left, weight - most_left), max(most, total - most)
        most_right = max(most_right, total - weight - most_right)
    return gain + spec.error_weight * (most_left + most_right - most)


@helper
def _order_levels(cells: Array, count: int, spec: Record, scratch: Scratch) -> float:
    """Sort levels by the mean of the slot in which they differ most; return the trust in them."""
    means, scales, order, ranks = scratch.sums[2], scratch.sums[3], scratch.order, scratch.ranks
    leading, most, between, chance = spec.width - 1, 0.0, 0.0, 0.0
    for slot in range(spec.weight_at + 1, spec.width):
        own = 0.0
        for i in range(count):
            weight = cells[order[i] * spec.width + spec.weight_at]
            deviation = cells[order[i] * spec.width + slot] - weight * means[slot]
            own += scales[slot] * deviation * deviation / weight
        if own > most * (1 + _ROUNDING):
            leading, most = slot, own
        between += own
        variance = means[slot] * (1 - means[slot]) if spec.has_classes else spec.variance
        chance += scales[slot] * variance * spec.unit
    for i in range(count):
        level, place = order[i], i
        rank = cells[level * spec.width + leading] / cells[level * spec.width + spec.weight_at]
        rank = np.float32(rank)  # So that rounding noise does not order equal means.
        while place and ranks[place - 1] > rank:
            order[place], ranks[place] = order[place - 1], ranks[place - 1]
            place -= 1
        order[place], ranks[place] = level, rank
    if count <= 2 or between <= 0:
        return 1.0
    # As in greedy growth: two levels come free, and two standard deviations are added.
    trust = 1 - chance * (count - 2) * (1 + 2 * math.sqrt(2 / count)) / between
    return trust if trust > _LEAST_TRUST else _LEAST_TRUST


@inlined
def _sweep(
    cells: Array, count: int, leading: int, direction: int, spec: Record, scratch: Scratch
) -> tuple[float, int]:
    """Return the greatest spread of a prefix of the ordered bins, and that prefix.

    The spread is the squared error's gain, or the chi-square bound on a logarithmic one.
    ``leading`` is 1 to put the last bin first.
    """
    whole, left, means, scales = scratch.sums[0], scratch.sums[1], scratch.sums[2], scratch.sums[3]
    width, at, last = np.uint64(spec.width), np.uint64(spec.weight_at), np.uint64(spec.width - 1)
    is_scalar, total, mean = spec.width == spec.weight_at + 2, whole[at], means[last]
    for slot in range(0 if is_scalar else spec.width):
        left[slot] = 0.0
    rows = weight = deviation = 0.0
    best, chosen, bins = -1.0, 0, 0
    for i in range(-leading, count - 1 - leading):
        code = scratch.order[np.uint64(i if i >= 0 else count - 1)]
        start, bins = np.uint64(code) * width, bins | 1 << code
        own = cells[start + at]
        rows, weight = rows + cells[start], weight + own
        if is_scalar:
            deviation += cells[start + last] - own * mean
            spread = deviation * deviation
        else:
            spread = _add_bin(cells[start : start + width], own, left, means, scales)
        sides = weight * (total - weight)
        if (
            spread > best * sides
            and _sizes_allowed(rows, weight, whole, spec)
            and direction * deviation <= 0
        ):
            best, chosen = spread / sides * (1 + _ROUNDING), bins
    return best * total * (scales[last] if is_scalar else 1.0), chosen


@helper(fastmath={"reassoc"})
def _add_bin(cell: Array, weight: float, left: Array, means: Array, scales: Array) -> float:
    spread = 0.0
    for slot in range(len(cell)):
        deviation = left[slot] + cell[slot] - weight * means[slot]
        left[slot] = deviation
        spread += scales[slot] * deviation * deviation
    return spread


@kernel
def find_split(
    histogram: Array, binned: Binned, spec: Record, leaf: Record, each: bool, scratch: Scratch
) -> None:
    """Give a leaf its best split. With ``each``, also list that of every column."""
    whole, left, means, scales = scratch.sums[0], scratch.sums[1], scratch.sums[2], scratch.sums[3]
    width, first, order = spec.width, binned.first, scratch.order
    leaf.gain = REFUSED
    sum_bins(histogram[: first[1] * width], np.int64(-1), whole)
    if whole[0] < spec.min_rows_split:
        return
    is_binary = spec.has_classes and width == spec.weight_at + 2
    for slot in range(width):
        mean = means[slot] = whole[slot] / whole[spec.weight_at]
        variance = mean * (1 - mean) if is_binary else mean
        scales[slot] = 1.0 + is_binary
        if spec.is_logarithmic:
            scales[slot] = 1 / variance if variance > _ROUNDING * spec.has_classes else 0.0
        if slot <= spec.weight_at:
            scales[slot] = 0.0
    if is_binary and not _ROUNDING < means[width - 1] < 1 - _ROUNDING:
        return
    for column in range(len(first) - 1):
        cells = histogram[first[column] * width : first[column + 1] * width]
        size = first[column + 1] - first[column]
        count = 0
        for code in range(size):
            order[np.uint64(count)] = code
            count += cells[np.uint64(code * width)] > 0.5
        found, trust = scratch.splits[column], binned.trust[column]
        found.bins, found.gain = 0, REFUSED
        if count < 2:
            continue
        is_category, direction = binned.is_category[column], binned.direction[column]
        if is_category:
            trust *= _order_levels(cells, count, spec, scratch)
        most = -1.0
        for leading in range(1 + (not is_category and order[count - 1] == size - 1)):
            spread, bins = _sweep(cells, count, leading, direction, spec, scratch)
            if bins and spread > most:
                most, found.bins = spread, bins
        if not found.bins or not (each or spec.error_weight or most * trust > leaf.gain):
            continue
        sum_bins(cells, found.bins, left)
        found.trust, found.gain = trust, trust * split_gain(whole, left, direction, spec, leaf)
        if found.gain > leaf.gain + spec.tie:
            leaf.gain, leaf.column, leaf.bins = found.gain, column, found.bins
