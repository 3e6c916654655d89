"""Keys sorted on demand, for trees whose nodes draw only a few of many columns.

Keeping every column partitioned would then cost more than sorting the few that are drawn.
"""

import numpy as np

from stumpworks.engine.kernels.compiling import helper, kernel
from stumpworks.engine.kernels.layout import FLAG_BITS, MISSING, NEW_VALUE, Array, Ranks

MOST_DIGIT_BITS = 11
_FEW_ROWS = 20
_HIGH = np.uint64(32)


@kernel
def write_ranks(keys: Array, ranks: Array) -> None:
    """Give each row of each column its value's rank, above the bits of the flags."""
    for column in range(len(keys)):
        rank = -1
        for key in keys[column]:
            rank += key & NEW_VALUE
            ranks[column, key >> FLAG_BITS] = rank << FLAG_BITS | key & MISSING


@helper
def sort_node(rows: Array, ranks: Ranks, column: int, fill: int) -> None:
    """Put in ``ranks.keys`` what partitioning would have left in a node's stretch of a column."""
    own, source, target = ranks.table[column], ranks.packed[0], ranks.packed[1]
    n_rows = size = len(rows)
    keys, used = ranks.keys, np.uint64(0)
    if fill >= 0:
        size = _drop_fills(rows, ranks.is_raised[column], keys)
        rows = keys[:size]
    for i in range(size):
        entry = np.uint64(own[np.uint64(rows[i] >> FLAG_BITS)])
        source[i] = entry >> np.uint64(FLAG_BITS) << _HIGH | rows[i] | entry & np.uint64(MISSING)
        used |= source[i] ^ source[0]
    for i in range(n_rows - size):
        keys[i] = fill
    keys = keys[n_rows - size :]
    if size <= _FEW_ROWS:
        for i in range(size):  # Counting the smaller keys takes no unpredictable branch.
            below = np.uint64(0)
            for j in range(size):
                below += np.uint64(source[j] < source[i])
            target[below] = source[i]
        source = target
    else:
        n_bits, widest = _bit_length(used >> _HIGH), _bit_length(np.uint64(size)) + 1
        passes = -(-n_bits // min(widest, MOST_DIGIT_BITS))
        for done in range(passes):
            width = -(-n_bits // passes)
            _sort_by_digit(source[:size], target, ranks.counts[: 1 << width], 32 + done * width)
            source, target = target, source
    previous = ~source[0] >> _HIGH
    for i in range(size):
        keys[i] = source[i] | np.uint64(source[i] >> _HIGH != previous)
        previous = source[i] >> _HIGH


@helper
def _drop_fills(rows: Array, bits: Array, kept: Array) -> int:
    size = np.uint64(0)
    for i in range(len(rows)):
        kept[size], row = rows[i], np.uint64(rows[i] >> FLAG_BITS)
        size += np.uint64(bits[row >> np.uint64(3)] >> (row & np.uint64(7)) & 1)
    return int(np.int64(size))


@helper
def _sort_by_digit(source: Array, target: Array, counts: Array, low_bit: int) -> None:
    shift, mask = np.uint64(low_bit), np.uint64(len(counts) - 1)
    for digit in range(len(counts)):
        counts[digit] = 0
    for each in source:
        counts[each >> shift & mask] += 1
    below = 0
    for digit in range(len(counts)):
        counts[digit], below = below, below + counts[digit]
    for each in source:
        target[counts[each >> shift & mask]] = each
        counts[each >> shift & mask] += 1


@helper
def _bit_length(number: np.uint64) -> int:
    length = 0
    while number >> np.uint64(length):
        length += 1
    return length
