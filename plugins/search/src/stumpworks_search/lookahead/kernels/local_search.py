"""The steps of the local search: dividing rows, and the fit of a leaf at every threshold."""

import numpy as np

from stumpworks.toolkit import inlined, kernel
from stumpworks_search.lookahead.kernels.layout import Array, Binned, Record
from stumpworks_search.lookahead.kernels.rollouts import tally
from stumpworks_search.lookahead.kernels.splitting import REFUSED, slot_fit


@kernel
def divide(codes: Array, bins: int, rows: Array, divided: Array) -> int:
    """Write the rows that go left from the front, and the others from the back; count the first."""
    front, back = np.uint64(0), np.uint64(len(rows) - 1)
    for row in rows:
        left = np.uint64(bins >> codes[row] & 1)
        divided[front] = divided[back] = row
        front, back = front + left, back + left - np.uint64(1)
    return np.int64(front)  # type: ignore[return-value]


@inlined(fastmath={"reassoc"})
def _fit(sums: Array, spec: Record, unbounded: Record) -> float:
    """Return what a leaf takes off the loss, up to a constant. One without rows is allowed."""
    weight, fit, most = sums[spec.weight_at], 0.0, 0.0
    if sums[0] < spec.min_rows_leaf or weight <= spec.min_weight_leaf:
        return REFUSED if sums[0] else 0.0
    totals = sums[spec.weight_at + 1 :]
    if spec.is_logarithmic:
        for total in totals:
            fit += slot_fit(total, weight, spec, unbounded)
        return fit
    if len(totals) == 1:
        fit, most = totals[0] * totals[0] / weight, max(totals[0], weight - totals[0])
        return (1 + spec.has_classes) * fit + spec.error_weight * most
    for total in totals:
        fit, most = fit + total * total, max(most, total)
    return fit / weight + spec.error_weight * most


@kernel
def leaf_fit(binned: Binned, spec: Record, unbounded: Record, rows: Array, sums: Array) -> float:
    """Return the fit of a leaf of these rows."""
    for slot in range(len(sums)):
        sums[slot] = 0.0
    count = 0.0
    for row in rows:
        count += binned.counts[row]
        for entry in range(len(binned.slots)):
            sums[binned.slots[entry, row]] += binned.amounts[entry, row]
    sums[0] = count
    return _fit(sums, spec, unbounded)


@kernel
def add_fits(
    binned: Binned,
    spec: Record,
    unbounded: Record,
    rows: Array,
    side: int,
    histogram: Array,
    sums: Array,
    fits: Array,
) -> None:
    """Add to each bin the fit of one leaf, if a split above it sent all up to that bin left.

    ``rows`` would reach the leaf if the split sent every row to its ``side``.
    """
    tally(binned, rows, histogram)
    width = np.uint64(spec.width)
    for column in range(len(binned.first) - 1):
        first, last, fit = binned.first[column], binned.first[column + 1] - 1, 0.0
        for slot in range(width):
            sums[slot] = 0.0
        for step in range(last - first):
            code = np.uint64(last - step if side else first + step)
            if histogram[code * width]:
                for slot in range(width):
                    sums[slot] += histogram[code * width + slot]
                fit = _fit(sums, spec, unbounded)
            fits[code - np.uint64(side)] += fit
