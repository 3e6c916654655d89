"""The gain of one candidate split, and the limits that it must respect."""

import math

from stumpworks.engine.kernels.compiling import inlined
from stumpworks.engine.kernels.layout import SQUARED, Array, Record
from stumpworks.engine.kernels.statistics import divergence

REFUSED = -math.inf

# A side whose mean is below this share of the node's has a mean of zero.
_ZERO = 1e-12


@inlined
def sizes_allowed(rows_left: int, weight_left: float, spec: Record, node: Record) -> bool:
    """Tell whether both sides are large enough."""
    rows_right, weight_right = node.stop - node.start - rows_left, node.weight - weight_left
    return (
        (rows_left >= spec.min_rows_leaf)
        & (rows_right >= spec.min_rows_leaf)
        & (weight_left >= spec.min_weight_leaf)
        & (weight_right >= spec.min_weight_leaf)
        & (weight_left > 0)
        & (weight_right > 0)
    )


@inlined
def values_allowed(left: float, right: float, direction: int, node: Record) -> bool:
    """Tell whether the two sides' values respect the column's monotonic constraint, if any."""
    return (direction == 0) | (
        (direction * (right - left) >= 0)
        & (node.lower <= left)
        & (left <= node.upper)
        & (node.lower <= right)
        & (right <= node.upper)
    )


@inlined
def split_gain(
    deviations: Array, weight_left: float, direction: int, centre: Array, spec: Record, node: Record
) -> float:
    """Return the fall in loss, given the left side's summed deviations from the node's centre."""
    weight_right = node.weight - weight_left
    per_left, per_right = 1 / weight_left, 1 / weight_right
    gain = left = right = 0.0
    for slot in range(spec.n_slots):
        mean, deviation = centre[slot], deviations[slot]
        left, right = mean + deviation * per_left, mean - deviation * per_right
        if spec.family != SQUARED:
            if not spec.one_hot and mean > 0 and (left < _ZERO * mean or right < _ZERO * mean):
                return REFUSED
            gain += _deviance(left, weight_left, mean) + _deviance(right, weight_right, mean)
        elif spec.l2:
            gain += (
                (left * weight_left) ** 2 / (weight_left + spec.l2)
                + (right * weight_right) ** 2 / (weight_right + spec.l2)
                - (mean * node.weight) ** 2 / (node.weight + spec.l2)
            )
        else:
            gain += deviation * deviation * (per_left + per_right)
    # Constraints concern the last slot: the only target, or the second of two classes.
    return gain if values_allowed(left, right, direction, node) else REFUSED


@inlined
def _deviance(value: float, weight: float, mean: float) -> float:
    return weight * divergence(value, mean) if mean > 0 else 0.0
