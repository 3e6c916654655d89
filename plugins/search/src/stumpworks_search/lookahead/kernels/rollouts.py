"""Greedy trees, grown best first beneath a given split."""

import numpy as np

from stumpworks.toolkit import helper, kernel
from stumpworks_search.lookahead.kernels.layout import Array, Binned, Record, Scratch
from stumpworks_search.lookahead.kernels.splitting import (
    REFUSED,
    bounded_mean,
    find_split,
    split_gain,
    sum_bins,
)


@kernel
def tally(binned: Binned, rows: Array, histogram: Array) -> None:
    """Fill a histogram from some rows."""
    places = binned.places
    for i in range(len(histogram)):
        histogram[i] = 0.0
    for row in rows:
        count, slot, amount = binned.counts[row], binned.slots[0, row], binned.amounts[0, row]
        for j in range(places.shape[1]):
            place = np.uint64(places[row, j])
            histogram[place] += count
            histogram[place + slot] += amount
        for entry in range(1, len(binned.slots)):
            slot, amount = binned.slots[entry, row], binned.amounts[entry, row]
            for j in range(places.shape[1]):
                histogram[np.uint64(places[row, j]) + slot] += amount


@helper
def _partition(binned: Binned, width: int, leaf: Record, scratch: Scratch) -> int:
    """Put the rows that a leaf's split sends left first, and return where the others start."""
    rows, spill, goes_left = scratch.rows[0], scratch.rows[1], scratch.goes_left
    first, column = binned.first[leaf.column], np.uint64(leaf.column)
    for code in range(binned.first[column + np.uint64(1)] - first):
        goes_left[(first + code) * width] = leaf.bins >> code & 1
    middle, spilt = np.uint64(leaf.start), np.uint64(0)
    for row in rows[leaf.start : leaf.stop]:
        left = np.uint64(goes_left[binned.places[row, column]])
        rows[middle] = spill[spilt] = row
        middle, spilt = middle + left, spilt + np.uint64(1) - left
    for i in range(spilt):
        rows[middle + np.uint64(i)] = spill[i]
    return np.int64(middle)  # type: ignore[return-value]


@helper
def _divide(binned: Binned, spec: Record, old: int, new: int, scratch: Scratch) -> None:
    """Split a leaf. The larger side takes its place and the rest of its histogram."""
    leaf, other, first = scratch.leaves[old], scratch.leaves[new], binned.first
    larger, smaller = scratch.histograms[old], scratch.histograms[new]
    leaf.depth += 1
    other.depth, other.side = leaf.depth, leaf.side
    other.lower, other.upper = leaf.lower, leaf.upper
    leaf.gain = other.gain = REFUSED
    if leaf.depth >= spec.max_depth:
        return
    middle = _partition(binned, spec.width, leaf, scratch)
    left, right = (other, leaf) if 2 * middle < leaf.start + leaf.stop else (leaf, other)
    left.start, right.stop = leaf.start, leaf.stop
    left.stop = right.start = middle
    if leaf.depth == 1:
        left.side, right.side = 0, 1
    direction = binned.direction[leaf.column]
    if direction != 0:
        cells = larger[first[leaf.column] * spec.width : first[leaf.column + 1] * spec.width]
        sums, border = scratch.sums[1], 0.0
        for side in range(2):
            sum_bins(cells, leaf.bins ^ -side, sums)
            border += bounded_mean(sums[spec.width - 1], sums[spec.weight_at], leaf) / 2
        low, high = (left, right) if direction > 0 else (right, left)
        low.upper = high.lower = border
    tally(binned, scratch.rows[0][other.start : other.stop], smaller)
    for i in range(len(larger)):
        larger[i] -= smaller[i]
    find_split(larger, binned, spec, leaf, np.bool_(False), scratch)
    find_split(smaller, binned, spec, other, np.bool_(False), scratch)


@kernel
def roll_out(
    binned: Binned, spec: Record, histogram: Array, steps: Array, scratch: Scratch
) -> None:
    """Complete each row of ``steps``: the leaves that are split, in turn, after its first.

    The first comes with its split, and with the trust in that as its gain.
    """
    leaves, whole, left = scratch.leaves, scratch.sums[0], scratch.sums[1]
    first = binned.first
    for trial in range(len(steps)):
        root = steps[trial, 0]
        cells = histogram[first[root.column] * spec.width : first[root.column + 1] * spec.width]
        sum_bins(cells, np.int64(-1), whole)
        sum_bins(cells, root.bins, left)
        root.gain *= split_gain(whole, left, binned.direction[root.column], spec, root)
        if root.gain == REFUSED:
            continue
        leaves[0], best = root, np.int64(0)
        for row in range(root.stop):
            scratch.rows[0, row] = row
        for i in range(len(histogram)):
            scratch.histograms[0, i] = histogram[i]
        for count in range(1, steps.shape[1]):
            _divide(binned, spec, best, count, scratch)
            best = 0  # type: ignore[assignment]
            for i in range(1, count + 1):
                if leaves[i].gain > leaves[best].gain + spec.tie:
                    best = i  # type: ignore[assignment]
            if leaves[best].gain == REFUSED:
                break
            steps[trial, count] = leaves[best]
