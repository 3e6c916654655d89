"""A quick estimate of a feature's best split, from a histogram instead of a sort."""

from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import TIE, helper, inlined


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
    """

    slot: np.ndarray
    value: np.ndarray
    weight: np.ndarray
    mean: np.ndarray


@helper
def best_cut(
    values: np.ndarray, outcomes: Outcomes, bins: np.ndarray, table: np.ndarray
) -> tuple[float, float, bool]:
    """Return the fall in loss, the threshold and whether NaN goes left, for standardised values.

    ``bins`` and ``table`` are scratch space: an unsigned integer for each row, and a
    (slots + 1, bins + 1) matrix, whose last row holds weights and whose last column is for NaN.
    """
    n_slots, n_bins = len(outcomes.mean), table.shape[1] - 1
    half = n_bins / 2
    for i in range(len(values)):
        # Bins are finest near zero, and reach to infinity.
        place = min(half + half * values[i] / (1 + abs(values[i])), n_bins - 1)
        bins[i] = place if values[i] - values[i] == 0 else n_bins
    _accumulate(outcomes, bins, table)

    weights, best, best_bin, best_side = table[n_slots], 0.0, 0, False
    total = weights[n_bins - 1] + weights[n_bins]
    for missing_left in range(1 + (weights[n_bins] > 0)):
        for b in range(n_bins):
            left, squares = weights[b] + missing_left * weights[n_bins], 0.0
            for slot in range(n_slots):
                amount = table[slot, b] + missing_left * table[slot, n_bins]
                squares += (amount - left * outcomes.mean[slot]) ** 2
            sizes = left * (total - left)
            if squares * total > best * sizes * (1 + TIE) and sizes > TIE * total * total:
                best, best_bin, best_side = squares * total / sizes, b, missing_left == 1
    last = best_bin
    while last < n_bins - 2 and weights[last + 1] == weights[best_bin]:
        last += 1
    edge = min((best_bin + last) / 2 + 1, n_bins - 0.5) / half - 1
    return best, edge / (1 - abs(edge)), best_side


@inlined
def _accumulate(outcomes: Outcomes, bins: np.ndarray, table: np.ndarray) -> None:
    """Fill the table with running totals over the bins."""
    for slot in range(len(table)):
        for b in range(table.shape[1]):
            table[slot, b] = 0.0
    weights = table[len(table) - 1]
    for i in range(len(bins)):
        weights[bins[i]] += outcomes.weight[i]
    for target in range(len(outcomes.slot)):
        slots, values = outcomes.slot[target], outcomes.value[target]
        for i in range(len(bins)):
            table[slots[i], bins[i]] += outcomes.weight[i] * values[i]
    for slot in range(len(table)):
        running = 0.0
        for b in range(table.shape[1] - 1):
            running += table[slot, b]
            table[slot, b] = running
