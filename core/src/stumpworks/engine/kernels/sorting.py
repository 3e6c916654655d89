"""Turning columns into sorted keys, around NumPy's vectorised sort of plain integers."""

import numpy as np

from stumpworks.engine.kernels.compiling import kernel
from stumpworks.engine.kernels.layout import FLAG_BITS, MISSING, NEW_VALUE, Array

_SIGN = np.uint64(1 << 63)
_ALL = np.uint64(2**64 - 1)
_INFINITY = np.uint64(0x7FF << 52)


@kernel
def pack(bits: Array, row_mask: np.uint64, packed: Array) -> None:
    """Map floats to integers of the same order, whose low bits give way to the row number."""
    for column in range(len(bits)):
        for row in range(bits.shape[1]):
            magnitude = bits[column, row] & ~_SIGN
            ordered = _SIGN - magnitude if bits[column, row] & _SIGN else _SIGN + magnitude
            ordered = _ALL if magnitude > _INFINITY else ordered
            packed[column, row] = ordered & ~row_mask | np.uint64(row)


@kernel
def unpack(
    all_values: Array, row_mask: np.uint64, packed: Array, all_keys: Array, first: int
) -> int:
    """Write sorted keys from column ``first`` on, mending the order of values packed alike.

    Returns the first column that has too much to mend, or else the number of columns.
    """
    for column in range(first, len(packed)):
        values, keys = all_values[column], all_keys[column]
        moves_left, previous, lost = 4 * len(keys), np.uint64(0), np.uint64(0)
        for i in range(len(keys)):  # Whole numbers and single precision lose nothing in packing.
            lost |= np.float64(values[i]).view(np.uint64) & row_mask
        for i in range(len(keys)):
            row, prefix = np.int64(packed[column, i] & row_mask), packed[column, i] | row_mask
            place, is_new = i, prefix != previous
            if lost and not is_new and prefix != _ALL:
                while place and values[keys[place - 1] >> FLAG_BITS] > values[row]:
                    keys[place] = keys[place - 1]
                    place -= 1
                moves_left -= i - place
                if moves_left < 0:
                    return column
                is_new = not place or values[keys[place - 1] >> FLAG_BITS] < values[row]
            keys[place] = row << FLAG_BITS | (prefix == _ALL) * MISSING | is_new * NEW_VALUE
            previous = prefix
    return len(packed)


@kernel
def keep_rows(keys: Array, is_kept: Array, kept: Array) -> None:
    """Copy the keys of some of the rows into the same columns of ``kept``."""
    size = np.uint64(kept.shape[1])
    for column in range(len(keys)):
        source, target = keys[column], kept[column]
        read = written = owed = np.uint64(0)
        while written < size:
            key = np.uint64(source[read])
            keep = np.uint64(is_kept[key >> np.uint64(FLAG_BITS)])
            owed |= key & np.uint64(NEW_VALUE)
            target[written] = key | owed
            owed &= keep ^ np.uint64(1)
            read, written = read + np.uint64(1), written + keep
