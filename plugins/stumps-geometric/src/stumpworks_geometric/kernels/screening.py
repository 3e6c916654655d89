"""A quick estimate of a feature's best split, from a histogram instead of a sort."""

import math
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import TIE, helper, inlined, kernel


class Outcomes(NamedTuple):
    """Classes and values alike as sparse vectors, whose squared error is the loss.

    Attributes
    ----------
    slot, value : ndarray of shape (targets, rows)
        Where each target's one entry lies, and that entry.
    weight : ndarray
        The rows' weights, in observations.
    mean : ndarray of shape (slots,)
        The mean vector.
    least_share : float
        The share of the weight that each side of a split must have.
    """

    slot: np.ndarray
    value: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    least_share: float


@kernel
def screen(
    features: np.ndarray, outcomes: Outcomes, bins: np.ndarray, table: np.ndarray, gains: np.ndarray
) -> None:
    """Write the gain of each row of a (features, rows) matrix, which is standardised in place."""
    for k in range(len(features)):
        standardise(features[k], outcomes.weight)
        gains[k] = best_cut(features[k], outcomes, bins, table)[0]


@kernel(fastmath={"reassoc"})
def standardise(values: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """Centre and scale values in place. Return their mean and the factor, 0 for a constant."""
    total = first = second = 0.0
    for i in range(len(values)):
        value, present = (values[i], weight[i]) if values[i] == values[i] else (0.0, 0.0)
        total += present
        first += present * value
        second += present * value * value
    mean = first / total
    variance = second / total - mean * mean
    factor = 1 / math.sqrt(variance) if variance > TIE * second / total else 0.0
    for i in range(len(values)):
        values[i] = (values[i] - mean) * factor
    return mean, factor


@helper
def best_cut(
    values: np.ndarray, outcomes: Outcomes, bins: np.ndarray, table: np.ndarray
) -> tuple[float, int, float, bool]:
    """Return the gain, the last bin on the left, the threshold and whether NaN goes left.

    The values are standardised. ``bins`` and ``table`` are scratch space: an unsigned integer for
    each row or bin, and a (slots + 1, bins + 1) matrix, with weights in its last row and NaN in its
    last column.
    """
    n_slots, n_bins = len(outcomes.mean), table.shape[1] - 1
    half = n_bins / 2
    for i in range(len(values)):
        # Bins are finest near zero, and reach to infinity.
        place = min(half + half * values[i] / (1 + abs(values[i])), n_bins - 1)
        bins[i] = place if values[i] - values[i] == 0 else n_bins
    count = _accumulate(outcomes, len(values), bins, table)

    weights, best, best_place, best_side = table[n_slots], 0.0, 0, False
    total = weights[n_bins - 1] + weights[n_bins]
    least = total * total * outcomes.least_share * (1 - outcomes.least_share) * (1 - 1e-9)
    for missing_left in range(1 + (weights[n_bins] > 0)):
        for i in range(count):
            b = bins[i]
            left, squares = weights[b] + missing_left * weights[n_bins], 0.0
            for slot in range(n_slots):
                amount = table[slot, b] + missing_left * table[slot, n_bins]
                squares += (amount - left * outcomes.mean[slot]) ** 2
            sizes = left * (total - left)
            if squares * total > best * sizes * (1 + TIE) and sizes > least:
                best, best_place, best_side = squares * total / sizes, i, missing_left == 1
    best_bin = np.int64(bins[best_place])
    last = np.int64(bins[best_place + 1]) - 1 if best_place + 1 < count else best_bin
    edge = min((best_bin + last) / 2 + 1, n_bins - 0.5) / half - 1
    return best, best_bin, edge / (1 - abs(edge)), best_side  # type: ignore[return-value]


@inlined
def _accumulate(outcomes: Outcomes, n_rows: int, bins: np.ndarray, table: np.ndarray) -> int:
    """Give running totals to the first and last bins and those with rows, and list them.

    The list overwrites ``bins``, and its length is returned. Most bins of a small node are empty.
    """
    for slot in range(len(table)):
        for b in range(table.shape[1]):
            table[slot, b] = 0.0
    weights, last = table[len(table) - 1], table.shape[1] - 2
    for i in range(n_rows):
        weights[bins[i]] += outcomes.weight[i]
    for target in range(len(outcomes.slot)):
        slots, values = outcomes.slot[target], outcomes.value[target]
        for i in range(n_rows):
            table[slots[i], bins[i]] += outcomes.weight[i] * values[i]
    bins[0], count = 0, np.uint64(1)
    for b in range(1, last):
        bins[count] = b
        count += np.uint64(weights[b] > 0)
    bins[count] = last
    for slot in range(len(table)):
        running = 0.0
        for i in range(count + np.uint64(1)):
            running += table[slot, bins[i]]
            table[slot, bins[i]] = running
    return np.int64(count) + 1  # type: ignore[return-value]
