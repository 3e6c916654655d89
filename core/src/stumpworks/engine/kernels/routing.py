"""Sending rows down fitted trees."""

import math

import numpy as np

from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.layout import Array, Record
from stumpworks.engine.kernels.processor import prefetch

# Sixteen bytes, so that a deep tree stays in the cache. `test` is a column and four flags.
# A node where rows stop points to itself, with a threshold that no value exceeds.
# In the place of a threshold, a category keeps a bit for each level that goes left or, if their
# codes are too high, where they start in a list; their number comes first.
STEP = np.dtype([("threshold", "f8"), ("left", "u4"), ("test", "u4")])
_MOVES, _MISSING_RIGHT, _MASKED, _LISTED, _FLAG_BITS = 1, 2, 4, 8, 4
_MASK_BITS = 62  # So that a mask never reads as NaN.
BLOCK = 64
_NARROW = 256
_SMALL_TREE = 1024


@kernel
def write_steps(
    left: Array,
    column: Array,
    threshold: Array,
    missing_left: Array,
    n_levels: Array,
    levels: Array,
    steps: Array,
    root: int,
    lists: Array,
    listed: int,
) -> int:
    """Write a tree from ``steps[root]`` and ``lists[listed]`` on; return where the lists end."""
    read = 0
    for node in range(len(left)):
        step, moves = steps[root + node], column[node] >= 0
        step.threshold = threshold[node] if moves else math.inf
        step.left = root + (left[node] if moves else node)
        flags = _MOVES + _MISSING_RIGHT * (not missing_left[node])
        step.test = column[node] << _FLAG_BITS | flags if moves else 0
        if step.threshold == step.threshold:
            continue
        own, mask = levels[read : read + n_levels[node]], np.uint64(0)
        step.threshold, lists[listed] = listed + 1, len(own)
        for i in range(len(own)):
            lists[listed + 1 + i] = own[i]
            mask |= np.uint64(1) << np.uint64(min(own[i], _MASK_BITS))
        if mask >> np.uint64(_MASK_BITS):
            step.test |= _LISTED
        else:
            step.threshold, step.test = np.uint64(mask).view(np.float64), step.test | _MASKED
        listed, read = listed + 1 + len(own), read + len(own)
    return listed


@inlined
def _is_listed(lists: Array, place: np.int64, value: float) -> bool:
    size = np.int64(lists[place - 1])
    while size > 1:
        half = size >> 1
        place += half if lists[place + half] <= value else 0
        size -= half
    return bool(size > 0 and lists[place] == value)


@inlined
def _passes_over(step: Record, lists: Array, value: float, exceeds: bool) -> bool:
    """Tell whether a present value goes right, at any kind of step. Masks take no branch."""
    if step.test & _LISTED:
        return (value == value) & (not _is_listed(lists, np.int64(step.threshold), value))
    code = np.int64(value if (value >= 0) & (value < _MASK_BITS) else float(_MASK_BITS))
    is_unmasked = not np.float64(step.threshold).view(np.int64) >> code & 1
    return (value == value) & is_unmasked if step.test & _MASKED else exceeds


@inlined
def _descend_block(X: Array, steps: Array, lists: Array | None, at: Array, moving: Array) -> None:
    """Move a block of rows down together, so that their loads from memory overlap."""
    count = len(at)
    for j in range(count):
        moving[j] = at[j] << 32 | j
    while count:
        kept = np.uint64(0)
        for j in range(count):
            row, step = moving[j] & np.uint64(0xFFFFFFFF), steps[moving[j] >> np.uint64(32)]
            test = np.uint64(step.test)
            value = np.float64(X[row, test >> np.uint64(_FLAG_BITS)])
            right = value > step.threshold
            if lists is not None:
                right = _passes_over(step, lists, value, right)
            right |= (value != value) & bool(test & np.uint64(_MISSING_RIGHT))
            node = np.uint64(step.left) + np.uint64(right)
            at[row], moving[kept] = node, node << np.uint64(32) | row
            kept += test & np.uint64(_MOVES)
        count = int(np.int64(kept))


@kernel
def descend(
    X: Array, first: int, stop: int, steps: Array, lists: Array | None, at: Array, moving: Array
) -> None:
    """Move each row from its node in ``at`` to the next leaf, or node with a stump of its own."""
    # Eight values share a line of the cache: along a row, or in a frame down a column. There a
    # small tree reads few of the lines, and fetching them all ahead would only slow it.
    by_column = X.strides[0] < X.strides[1]
    row_step, column_step = (8, 1) if by_column else (1, 8)
    fetches = 8 * X.shape[1] <= _NARROW and not (by_column and len(steps) < _SMALL_TREE)
    for base in range(first, stop, BLOCK):
        end = min(base + BLOCK, stop)
        for row in range(end, min(end + BLOCK, stop) if fetches else end, row_step):
            for column in range(0, X.shape[1], column_step):
                prefetch(X[row, column:])
        _descend_block(X[base:end], steps, lists, at[base:end], moving)


@kernel
def add_leaves(
    X: Array,
    first: int,
    stop: int,
    steps: Array,
    lists: Array | None,
    roots: Array,
    slots: Array,
    values: Array,
    scores: Array,
    at: Array,
    moving: Array,
) -> None:
    """Add each tree's leaf to the rows' scores from the tree's slot on, tree after tree."""
    width = values.shape[1]
    for tree in range(len(roots)):
        slot = slots[tree]
        for base in range(first, stop, BLOCK):
            count = min(BLOCK, stop - base)
            for j in range(count):
                at[j] = roots[tree]
            _descend_block(X[base : base + count], steps, lists, at[:count], moving)
            for j in range(count):
                score, value = scores[np.uint64(base + j)], values[np.uint64(at[j])]
                if width == 1:
                    score[np.uint64(slot)] += value[0]
                else:
                    for k in range(width):
                        score[np.uint64(slot + k)] += value[k]
