"""Sending rows down a fitted tree."""

import numpy as np

from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.layout import Array

# A node where rows stop points to itself, with a threshold that no value exceeds.
STEP = np.dtype(
    [
        ("threshold", "f8"),
        ("left", "u4"),
        ("column", "u4"),
        ("levels_start", "u4"),
        ("levels_stop", "u4"),
        ("missing_right", "?"),
        ("is_category", "?"),
        ("moves", "?"),
    ],
    align=True,
)
BLOCK = 64


@inlined
def _is_listed(levels: Array, start: int, stop: int, value: float) -> bool:
    place, size = np.int64(start), np.int64(stop) - np.int64(start)
    while size > 1:
        half = size >> 1
        place += half if levels[place + half] <= value else 0
        size -= half
    return bool(size > 0 and levels[place] == value)


@kernel
def descend(
    X: Array, first: int, stop: int, steps: Array, levels: Array, at: Array, moving: Array
) -> None:
    """Move each row from its node in ``at`` to the next leaf, or node with a stump of its own.

    A block of rows takes each step together, so that their loads from memory overlap.
    """
    for base in range(first, stop, BLOCK):
        count = min(BLOCK, stop - base)
        for j in range(count):
            moving[j] = base + j
        while count:
            kept = np.uint64(0)
            for j in range(count):
                row = moving[j]
                step = steps[np.uint64(at[row])]
                value = np.float64(X[row, step.column])
                right = value > step.threshold
                if step.is_category:
                    listed = _is_listed(levels, step.levels_start, step.levels_stop, value)
                    right = (value == value) & (not listed)
                at[row] = step.left + (right | ((value != value) & step.missing_right))
                moving[kept] = row
                kept += np.uint64(step.moves)
            count = int(np.int64(kept))
