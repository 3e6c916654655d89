"""Turning sorted columns into bins."""

import numpy as np

from stumpworks.engine.kernels.compiling import kernel
from stumpworks.engine.kernels.layout import FLAG_BITS, MISSING, NEW_VALUE, Array, Bins
from stumpworks.engine.kernels.statistics import weight_of
from stumpworks.engine.kernels.thresholds import count_present

_BLOCK = 512


@kernel
def merge_values(keys: Array, weight: Array, total: float, max_bins: int) -> tuple[int, bool]:
    """Merge a column's values into bins of about equal weight, by clearing NEW_VALUE flags.

    Returns the number of bins, without that of missing values, and whether any were merged.
    """
    present, values_left = count_present(keys), 0
    for i in range(present):
        values_left += keys[i] & NEW_VALUE
    if values_left <= max_bins:
        return values_left, False
    for i in range(present, len(keys)):
        total -= weight_of(weight, keys[i] >> FLAG_BITS)
    start, bins_left, held, share = 0, max_bins - 1, 0.0, total / max_bins
    while start < present:
        stop, own = start + 1, weight_of(weight, keys[start] >> FLAG_BITS)
        while stop < present and not keys[stop] & NEW_VALUE:
            stop, own = stop + 1, own + weight_of(weight, keys[stop] >> FLAG_BITS)
        if start and bins_left and (held + own / 2 > share or values_left <= bins_left):
            total -= held
            bins_left, held, share = bins_left - 1, 0.0, total / bins_left
        elif start:
            keys[start] -= NEW_VALUE
        start, held, values_left = stop, held + own, values_left - 1
    return max_bins - bins_left, True


@kernel
def write_codes(keys: Array, codes: Array, lowest: Array, highest: Array) -> None:
    """Give each row the number of its bin, and note the rows at the ends of each bin."""
    code = -1
    for key in keys:
        row = key >> FLAG_BITS
        if key & NEW_VALUE:
            code = len(lowest) - 1 if key & MISSING else code + 1
            lowest[code] = row
        codes[row], highest[code] = code, row


@kernel
def copy_by_row(bins: Bins, first: int, stop: int) -> None:
    """Fill some rows of ``bins.by_row`` from zero, in blocks that stay in the cache."""
    for base in range(first, stop, _BLOCK):
        end = min(base + _BLOCK, stop)
        for bundle in range(len(bins.offsets)):
            target = bins.by_row[base:end, bundle]
            for column in range(bins.bundles[bundle], bins.bundles[bundle + 1]):
                source, offset = (
                    bins.codes[column, base:end],
                    bins.first[column] - bins.offsets[bundle],
                )
                for i in range(end - base):
                    target[i] += (offset + source[i]) * (source[i] > 0)


@kernel
def snap_to_edges(table: Array, bins: Bins) -> None:
    """Move each split of a column with merged values to the middle bin edge within its gap."""
    for index in range(len(table)):
        node, column = table[index], table[index].column
        if node.left > 0 and column >= 0 and bins.is_merged[column] and node.high_row >= 0:
            low, high = bins.codes[column, node.low_row], bins.codes[column, node.high_row]
            cell = bins.first[column] + (np.int64(low) + np.int64(high) - 1) // 2
            node.low_row, node.high_row = bins.highest[cell], bins.lowest[cell + 1]
