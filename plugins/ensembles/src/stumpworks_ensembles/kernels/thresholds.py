"""The score of a split, and the best threshold in a column's histogram."""

import numpy as np

from stumpworks.toolkit import TIE, inlined
from stumpworks_ensembles.kernels.histograms import count_rows
from stumpworks_ensembles.kernels.layout import REFUSED, Array, Record

HALF_TOLERANCE = 1e-12
_RUN = 32  # The bins that fill a few whole vectors.
_OFFSET = 1.5 * 2**52  # Around it, consecutive floats are consecutive integers.
_OFFSET_BITS = np.float64(_OFFSET).view(np.int64)


@inlined
def unsplit_score(state: Record, node: Record) -> float:
    """Return a node's ``G**2 / (H + l2)``."""
    gradient = float(node.gradient >> state.count_bits)
    return gradient * gradient / (float(node.hessian & state.hessian_mask) + state.l2)


@inlined
def split_score(gradient: int, hessian: int, state: Record, node: Record) -> float:
    """Return ``G**2 / (H + l2)`` summed over both sides, given the sums of the left one."""
    left, weight = _as_float(gradient >> state.count_bits), _as_float(hessian & state.hessian_mask)
    right = float(node.gradient >> state.count_bits) - left
    other_weight = float(node.hessian & state.hessian_mask) - weight
    n_rows, most_rows = count_rows(gradient, state), count_rows(node.gradient, state)
    is_allowed = (
        (n_rows >= state.min_rows_leaf)
        & (n_rows <= most_rows - state.min_rows_leaf)
        & (weight >= state.min_weight_leaf)
        & (other_weight >= state.min_weight_leaf)
    )
    weight, other_weight = weight + state.l2, other_weight + state.l2
    score = (left * left * other_weight + right * right * weight) / (weight * other_weight)
    return score if is_allowed else REFUSED


@inlined
def _as_float(number: int) -> float:
    """Convert an integer below 2**51 exactly. Only AVX-512 has a vector instruction for that."""
    return np.int64(number + _OFFSET_BITS).view(np.float64) - _OFFSET


@inlined
def score_thresholds(
    gradients: Array,
    hessians: Array,
    state: Record,
    node: Record,
    record: float,
    scores: Array,
) -> None:
    """Write a column's best score with missing values right and left, if it may beat a record."""
    last, n_rows = max(0, len(gradients) - 2), count_rows(node.gradient, state)
    missing = node.gradient - gradients[last], node.hessian - hessians[last]
    total, summed = (
        float(node.hessian & state.hessian_mask),
        float(node.gradient >> state.count_bits),
    )
    mean = summed / total
    # A penalty only lowers a score, so the gain without it screens a column, and needs no division.
    bar = (record * (1 - 1000 * TIE) - summed * mean) / total
    for missing_left in range(2 if missing[0] else 1):
        held = missing_left * missing[0], missing_left * missing[1]
        least = state.min_rows_leaf - count_rows(held[0], state)
        most = n_rows - state.min_rows_leaf - count_rows(held[0], state)
        # The last cell is always refused, but with it 255 bins fill whole vectors.
        size, low, high = len(gradients) - missing_left, 0, 0
        for i in range(0, size, _RUN):
            low += _RUN * (count_rows(gradients[min(i + _RUN, size) - 1], state) < least)
            high += _RUN * (count_rows(gradients[i], state) <= most)
        bins, n_passing = range(np.uint64(low), np.uint64(min(high, size))), 0
        for i in bins:
            weight, rows = (
                _as_float(held[1] + hessians[i] & state.hessian_mask),
                count_rows(gradients[i], state),
            )
            deviation = _as_float(held[0] + gradients[i] >> state.count_bits) - mean * weight
            could_win = deviation * deviation >= bar * weight * (total - weight)
            n_passing += could_win & (least <= rows) & (rows <= most)
        if n_passing:
            best = np.int64(-1)
            for i in bins:
                score = split_score(held[0] + gradients[i], held[1] + hessians[i], state, node)
                # As integers, positive floats keep their order and their maximum is vectorised.
                best = max(best, np.float64(score).view(np.int64))
            scores[missing_left] = np.int64(best).view(np.float64)


@inlined
def settle_threshold(
    gradients: Array,
    hessians: Array,
    state: Record,
    node: Record,
    sides: Array,
    is_merged: bool,
) -> None:
    """Find the first threshold with the node's score, and note the bins that go left."""
    n_bins = len(gradients) - 1
    missing = node.gradient - gradients[n_bins - 1], node.hessian - hessians[n_bins - 1]
    for low in range(n_bins):
        gradient = node.left_gradient = node.missing_left * missing[0] + gradients[low]
        hessian = node.left_hessian = node.missing_left * missing[1] + hessians[low]
        if split_score(gradient, hessian, state, node) >= node.score * (1 - TIE):
            break
    if not missing[0]:  # The heavier side takes the missing values that training did not have.
        node.missing_left = hessian & state.hessian_mask > (node.hessian & state.hessian_mask) * (
            0.5 + HALF_TOLERANCE
        )
    for i in range(n_bins):
        sides[i] = i <= low
    sides[n_bins] = node.missing_left
    # The threshold lies between the nearest bins that have rows, or at the edge midway.
    high = low + 1
    while high < n_bins and gradients[high] == gradients[low]:
        high += 1
    if high < n_bins:
        node.low_bin = (low + high - 1) // 2 if is_merged else low
        node.high_bin = node.low_bin + 1 if is_merged else high
