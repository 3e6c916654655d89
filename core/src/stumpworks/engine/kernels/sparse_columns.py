"""Columns in which many rows share the least value, as in an indicator.

No threshold parts those rows, so their keys are all replaced by one, the column's fill key. A
node then only knows how many it has, and the work on the column is that on its other rows.
"""

from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.layout import MISSING, NEW_VALUE, Array

_LEAST_SHARE = 0.25


@kernel
def write_fills(all_keys: Array, is_category: Array, fills: Array) -> None:
    """Write the fill key for the least value of each complete numeric column where it is common."""
    for column in range(len(all_keys)):
        keys, count = all_keys[column], 1
        if is_category[column] or keys[len(keys) - 1] & MISSING:
            continue
        while count < len(keys) and not keys[count] & NEW_VALUE:
            count += 1
        if count > _LEAST_SHARE * len(keys):
            fills[column] = keys[0] & ~NEW_VALUE
            for i in range(count):
                keys[i] = fills[column]


@inlined
def count_fills(keys: Array, fill: int) -> int:
    """Count the fill keys, which come first in a node's keys, by bisection."""
    count, size = 0, len(keys) if fill >= 0 else 0
    while size:
        half = size >> 1
        is_fill = keys[count + half] == fill
        count, size = count + is_fill * (half + 1), size - half - 1 if is_fill else half
    return count
