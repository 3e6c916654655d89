"""The soft gain: the share of a node's impurity that a blurred threshold removes.

Row ``i`` adds ``amounts[i, k]`` to the slot ``slots[i, k]``. Slot 0 is the weight, which sums to 1.
"""

import math

import numpy as np

from stumpworks.toolkit import helper, kernel

SOFTNESS = 0.35  # The width of the blur, in standard deviations of the feature.
REACH = 4.0  # The bins cover this many deviations each way.
BINS = 33
CUTS = np.linspace(-2.875, 2.875, 24)
_TO_LEFT = 1 / (1 + np.exp((np.linspace(-REACH, REACH, BINS)[:, None] - CUTS) / SOFTNESS))


@helper
def _standardise(values: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> float:
    """Write standard scores, with missing values far right. Return the score of zero, or NaN."""
    first, present, total, squares = math.nan, 0.0, 0.0, 0.0
    for i in range(len(values)):
        if values[i] == values[i]:
            first = values[i] if present == 0 else first
            present += weights[i]
            total += weights[i] * (values[i] - first)
            squares += weights[i] * (values[i] - first) ** 2
    mean, variance = first + total / present, squares / present - (total / present) ** 2
    if not variance > 0 and not 0 < present < 1 - 1e-9:
        return math.nan
    scale = 1 / math.sqrt(variance) if variance > 0 else 0.0
    for i in range(len(values)):
        scores[i] = (values[i] - mean) * scale if values[i] == values[i] else REACH
    return -mean * scale


@helper
def _blur(scores: np.ndarray, cut: float, to_left: np.ndarray) -> None:
    for i in range(len(scores)):
        to_left[i] = 1 / (1 + math.exp((scores[i] - cut) / SOFTNESS))


@helper
def _sum_left(
    to_left: np.ndarray, slots: np.ndarray, amounts: np.ndarray, sums: np.ndarray
) -> None:
    for slot in range(len(sums)):
        sums[slot] = 0.0
    for i in range(len(to_left)):
        for k in range(slots.shape[1]):
            sums[slots[i, k]] += to_left[i] * amounts[i, k]


@helper
def _gain(left: np.ndarray, totals: np.ndarray, least_share: float) -> float:
    share, squares = left[0], 0.0
    for slot in range(1, len(totals)):
        squares += (left[slot] - share * totals[slot]) ** 2
    # A side that is too small scores little, but not nothing: the splitter may move the threshold.
    fit = min(1.0, min(share, 1 - share) / least_share) ** 4
    return fit * squares / (share * (1 - share)) if 1e-12 < share < 1 - 1e-12 else 0.0


@kernel(allocates=True)
def soft_gains(
    features: np.ndarray,
    slots: np.ndarray,
    amounts: np.ndarray,
    totals: np.ndarray,
    least_share: float,
    at_zero: bool,
    gains: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Write the best gain and cut of each of the (candidates, rows) features, or those at zero."""
    n_rows, n_slots = features.shape[1], len(totals)
    scores, weights = np.empty(n_rows), np.empty(n_rows)
    bins, left, sums = np.empty((n_slots, BINS)), np.empty((n_slots, len(CUTS))), np.empty(n_slots)
    for i in range(n_rows):
        weights[i] = amounts[i, 0]
    for c in range(len(features)):
        gains[c], cuts[c] = 0.0, _standardise(features[c], weights, scores)
        if math.isnan(cuts[c]):
            continue
        if at_zero:
            _blur(scores, cuts[c], scores)
            _sum_left(scores, slots, amounts, sums)
            gains[c] = _gain(sums, totals, least_share)
            continue
        bins.fill(0.0)
        left.fill(0.0)
        for i in range(n_rows):
            place = (min(max(scores[i], -REACH), REACH) + REACH) * ((BINS - 1) / (2 * REACH))
            low = min(int(place), BINS - 2) if place > 0 else 0
            for k in range(slots.shape[1]):
                bins[slots[i, k], low] += amounts[i, k] * (low + 1 - place)
                bins[slots[i, k], low + 1] += amounts[i, k] * (place - low)
        for slot in range(n_slots):
            for b in range(BINS):
                amount = bins[slot, b]
                if amount != 0:
                    for cut in range(len(CUTS)):
                        left[slot, cut] += amount * _TO_LEFT[b, cut]
        for cut in range(len(CUTS)):
            for slot in range(n_slots):
                sums[slot] = left[slot, cut]
            gain = _gain(sums, totals, least_share)
            if gain > gains[c] * (1 + 1e-9):
                gains[c], cuts[c] = gain, CUTS[cut]


@kernel(allocates=True)
def gain_slopes(
    values: np.ndarray,
    slots: np.ndarray,
    amounts: np.ndarray,
    totals: np.ndarray,
    cut: float,
    at_zero: bool,
    slopes: np.ndarray,
) -> None:
    """Write how the gain at a cut rises with each row's value, up to a positive factor."""
    n_rows = len(values)
    scores, weights, to_left = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows)
    left = np.empty(len(totals))
    for i in range(n_rows):
        weights[i], slopes[i] = amounts[i, 0], 0.0
    if math.isnan(_standardise(values, weights, scores)):
        return
    _blur(scores, cut, to_left)
    _sum_left(to_left, slots, amounts, left)
    # From here on, `left` holds how the gain rises with each of the left side's sums.
    share, rest = left[0], 1 - left[0]
    left[0] = 0.0
    for slot in range(1, len(totals)):
        mean_left, mean_right = left[slot] / share, (totals[slot] - left[slot]) / rest
        left[0] += mean_right**2 - mean_left**2
        left[slot] = 2 * (mean_left - mean_right)
    shift = stretch = present = 0.0
    for i in range(n_rows):
        if values[i] == values[i]:
            for k in range(slots.shape[1]):
                slopes[i] -= left[slots[i, k]] * amounts[i, k] * to_left[i] * (1 - to_left[i])
            shift += 0.0 if at_zero else slopes[i]
            stretch += slopes[i] * (scores[i] - (cut if at_zero else 0.0))
            present += weights[i]
    # The blur follows the feature's mean and spread, so moving these gains nothing.
    for i in range(n_rows):
        if values[i] == values[i]:
            slopes[i] -= weights[i] * (shift + stretch * scores[i]) / present
