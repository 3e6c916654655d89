"""A node's weight, value and loss."""

import math

from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.layout import (
    ABSOLUTE,
    FLAG_BITS,
    LOGARITHMIC,
    Array,
    Record,
)

# Cumulative weights this close to one half count as exactly half.
HALF_TOLERANCE = 1e-12


@inlined
def weight_of(weight: Array, row: int) -> float:
    """Return a row's entry in an array that is empty when all entries are 1."""
    return weight[row] if len(weight) else 1.0


@inlined
def divergence(value: float, mean: float) -> float:
    """Return half the Poisson deviance of a value from a mean."""
    if value <= 0:
        return mean
    excess = value - mean
    return (
        value * (math.log1p(excess / mean) if value > mean / 2 else math.log(value / mean)) - excess
    )


@kernel
def summarise(
    y: Array, weight: Array, orders: Array, spec: Record, node: Record, centre: Array
) -> None:
    """Set a node's weight, loss and centre, and whether the limits let it be split."""
    rows = orders[0][node.start : node.stop]
    total, loss = 0.0, 0.0
    for slot in range(len(centre)):
        centre[slot] = 0.0
    if spec.one_hot:
        for key in rows:
            total += weight_of(weight, key >> FLAG_BITS)
            for target in range(y.shape[1]):
                centre[int(y[key >> FLAG_BITS, target])] += weight_of(weight, key >> FLAG_BITS)
        for slot in range(spec.n_slots):
            share = centre[slot] = centre[slot] / total
            if share > 0:
                loss += total * share * (-math.log(share) if spec.family else 1 - share)
    else:
        for target in range(y.shape[1]):
            # Measured from one of the values, so that a constant has itself as its mean.
            anchor, offset, total = y[rows[0] >> FLAG_BITS, target], 0.0, 0.0
            for key in rows:
                row = key >> FLAG_BITS
                total += weight_of(weight, row)
                offset += weight_of(weight, row) * (y[row, target] - anchor)
            value = anchor + offset / total
            if spec.family == ABSOLUTE:
                ordered = orders[1 + target][node.start : node.stop]
                value = _median(y, weight, ordered, target, total)
            residue = 0.0
            for key in rows:
                row = key >> FLAG_BITS
                w, error = weight_of(weight, row), y[row, target] - value
                residue += w * error
                if spec.family == LOGARITHMIC:
                    loss += w * divergence(y[row, target], value)
                else:
                    loss += w * (abs(error) if spec.family == ABSOLUTE else error * error)
            centre[target], centre[spec.n_slots + target] = value, residue / total
    node.weight, node.loss = total, loss
    node.splittable = may_split(node, spec)


@inlined
def may_split(node: Record, spec: Record) -> bool:
    """Tell whether the limits let a node be split."""
    return (
        (node.loss > 0)
        & (node.depth < spec.max_depth)
        & (node.stop - node.start >= spec.min_rows_split)
        & (node.weight >= 2 * spec.min_weight_leaf)
    )


@inlined
def is_heavier_side(weight: float, node: Record) -> bool:
    """Tell whether a side has more than half the weight, and so takes unforeseen missing values."""
    return weight > node.weight * (0.5 + HALF_TOLERANCE)


@inlined
def scalar_centre(centre: Array, spec: Record) -> tuple[float, float]:
    """Return the mean of the only target or the second class, and what rounding took from it."""
    return centre[spec.n_slots - 1], 0.0 if spec.one_hot else centre[2 * spec.n_slots - 1]


@inlined
def _median(y: Array, weight: Array, ordered: Array, target: int, total: float) -> float:
    place, below = 0, weight_of(weight, ordered[0] >> FLAG_BITS)
    while below < total * (0.5 - HALF_TOLERANCE):
        place += 1
        below += weight_of(weight, ordered[place] >> FLAG_BITS)
    upper = place + (below <= total * (0.5 + HALF_TOLERANCE))
    return (y[ordered[place] >> FLAG_BITS, target] + y[ordered[upper] >> FLAG_BITS, target]) / 2
