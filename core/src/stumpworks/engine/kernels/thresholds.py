"""The best threshold on one sorted column."""

import math

from stumpworks.engine.kernels.compiling import inlined
from stumpworks.engine.kernels.gain import sizes_allowed, split_gain
from stumpworks.engine.kernels.layout import (
    FLAG_BITS,
    MISSING,
    NEW_VALUE,
    SQUARED,
    TIE,
    Array,
    Record,
)
from stumpworks.engine.kernels.statistics import scalar_centre, weight_of

# The screen errs by this much on the side of letting a candidate through.
_LENIENCE = 1e-9
# With more classes the chi-square bound screens out too little, and the entropy itself is updated.
_MANY_CLASSES = 12


@inlined
def count_present(keys: Array) -> int:
    """Count the keys before the missing values, which sort last."""
    present = len(keys)
    while present and keys[present - 1] & MISSING:
        present -= 1
    return present


@inlined
def prepare_screen(centre: Array, scales: Array, spec: Record, node: Record) -> tuple[float, float]:
    """Set the slots' scales; return the centre's scaled square, and the allowance for l2."""
    square = allowance = 0.0
    for slot in range(spec.n_slots):
        mean = centre[slot]
        scales[slot] = 1 / mean if spec.family != SQUARED and mean > 0 else 1.0
        square += scales[slot] * mean * mean
        allowance += mean * mean * node.weight * spec.l2 / (node.weight + spec.l2)
    return square, allowance


@inlined
def screen_bar(gain: float, allowance: float, total: float) -> float:
    """Return the least spread, for each product of the sides' weights, that could beat a gain."""
    return (gain - allowance) * (1 - _LENIENCE) / total


@inlined
def _mixing(part: float, whole: float) -> float:
    """Return the entropy of parting a weight in two, times that weight."""
    if not 0 < part < whole:
        return 0.0
    return -part * math.log(part / whole) - (whole - part) * math.log(1 - part / whole)


@inlined
def _sum_fills(
    others: Array,
    y: Array,
    weight: Array,
    centre: Array,
    running: Array,
    spec: Record,
    total: float,
) -> float:
    """Set the running sums to the node's less those of its other rows; return the weight left."""
    for slot in range(spec.n_slots):
        running[slot] = spec.one_hot * total * centre[slot]
    for key in others:
        row = key >> FLAG_BITS
        w = weight_of(weight, row)
        total -= w
        for j in range(y.shape[1]):
            if spec.one_hot:
                running[int(y[row, j])] -= w
            else:
                running[j] -= w * (y[row, j] - centre[j] - centre[spec.n_slots + j])
    return total


@inlined
def sweep_thresholds(
    scalar: bool,
    keys: Array,
    n_fills: int,
    y: Array,
    weight: Array,
    direction: int,
    centre: Array,
    sums: Array,
    screen: tuple[float, float],
    spec: Record,
    node: Record,
    found: Record,
) -> None:
    """Improve on ``found``, moving one row at a time to the left side.

    The gain is at most a scaled sum of squared deviations (for entropy and Poisson, the
    chi-square bound), which takes constant time to update. That screens every position, and only
    the few that could win have their gain computed. If ``scalar``, one number tells all about the
    target, as for two classes, and it stays in a register.
    """
    running, deviations, scales = sums[0], sums[1], sums[2]
    square, allowance = screen
    n, present = len(keys), count_present(keys)
    if n_fills == n:
        return
    total, tie, last = node.weight, TIE * node.loss, spec.n_slots - 1
    by_entropy = spec.one_hot and spec.family != SQUARED and spec.n_slots > _MANY_CLASSES
    mean, residue = scalar_centre(centre, spec)
    scale = scales[0] + scales[last] if spec.one_hot else scales[0]
    for missing_left in range(2 if 0 < present < n else 1):
        for slot in range(spec.n_slots):
            running[slot] = 0.0
        weight_left = deviation = squares = products = 0.0
        bar = screen_bar(found.gain, allowance, total)
        # Negative positions wrap around, so that the missing values go left first.
        first = present - n if missing_left else 0
        stop = present - (missing_left or present == n)
        while stop > 0 and not keys[stop] & NEW_VALUE:  # No threshold lies within the last value.
            stop -= 1
        if n_fills and scalar:
            weight_left = total
            for key in keys[n_fills:]:
                w = weight_of(weight, key >> FLAG_BITS)
                weight_left -= w
                deviation -= w * (y[key >> FLAG_BITS, 0] - mean - residue)
        elif n_fills:
            weight_left = _sum_fills(keys[n_fills:], y, weight, centre, running, spec, total)
            for slot in range(spec.n_slots):
                if by_entropy:
                    squares -= _mixing(running[slot], centre[slot] * total)
                else:
                    squares += scales[slot] * running[slot] * running[slot]
                    products += scales[slot] * running[slot] * centre[slot]
        counts = 0.0 if n_fills else 1.0  # The last fill key stands for all, and is summed.
        for i in range(n_fills - 1 if n_fills else first, stop):
            row = keys[i] >> FLAG_BITS
            w, counts = counts * weight_of(weight, row), 1.0
            weight_left += w
            if scalar:
                deviation += w * (y[row, 0] - mean - residue)
                spread = scale * deviation * deviation
            elif by_entropy:
                for target in range(y.shape[1]):
                    slot = int(y[row, target])
                    whole = centre[slot] * total
                    squares += _mixing(running[slot], whole) - _mixing(running[slot] + w, whole)
                    running[slot] += w
                estimate = squares + y.shape[1] * _mixing(weight_left, total) + _LENIENCE * total
                spread = estimate * weight_left * (total - weight_left) / total
            elif spec.one_hot:
                for target in range(y.shape[1]):
                    slot = int(y[row, target])
                    squares += scales[slot] * w * (2 * running[slot] + w)
                    products += scales[slot] * w * centre[slot]
                    running[slot] += w
                spread = squares * (1 + _LENIENCE) + weight_left * (
                    weight_left * square - 2 * products
                )
            else:
                spread = 0.0
                for slot in range(spec.n_slots):
                    running[slot] += w * (y[row, slot] - centre[slot] - centre[last + 1 + slot])
                    spread += scales[slot] * running[slot] * running[slot]
            if spread < bar * weight_left * (total - weight_left):
                continue
            if i < 0 or not keys[i + 1] & NEW_VALUE:
                continue
            if not sizes_allowed(i + 1 - first, weight_left, spec, node):
                continue
            if scalar:
                deviations[0] = -deviation
                deviations[last] = deviation
            else:
                for slot in range(spec.n_slots):
                    deviations[slot] = running[slot] - spec.one_hot * weight_left * centre[slot]
            gain = split_gain(deviations, weight_left, direction, centre, spec, node)
            if gain > found.gain + tie:
                found.gain, found.position, found.missing_left = gain, i, missing_left
                bar = screen_bar(gain, allowance, total)
