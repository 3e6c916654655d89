"""Sending rows down fitted trees."""

import math

import numpy as np

from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.intrinsics import prefetch
from stumpworks.engine.kernels.layout import Array

# Sixteen bytes, so that a deep tree stays in the cache. `test` is a column and four flags.
# A node where rows stop points to itself, with a threshold that no value exceeds.
# In the place of a threshold, a category keeps a bit for each level that goes left or, if their
# codes are too high, where they start in a list; their number comes first.
STEP = np.dtype([("threshold", "f8"), ("left", "u4"), ("test", "u4")])
_MOVES, _MISSING_RIGHT, _MASKED, _LISTED, _FLAG_BITS = 1, 2, 4, 8, 4
_MASK_BITS = 62  # So that a mask never reads as NaN.
BLOCK = 64
_STRIDE = 4  # The steps between two checks of which rows have stopped.
_HIGH, _LOW = np.uint64(32), np.uint64(2**32 - 1)  # A moving row's node, and its place.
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
    lists: Array,
) -> int:
    """Write the steps of some nodes, and return where their lists of levels end."""
    read = listed = 0
    for node in range(len(left)):
        step, moves = steps[node], column[node] >= 0
        step.threshold = threshold[node] if moves else math.inf
        step.left = left[node] if moves else node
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
def _goes_right(test: np.uint64, threshold: float, lists: Array | None, value: float) -> bool:
    """Tell whether a value goes right, at any kind of step. Only lists take a branch."""
    right = value > threshold
    if lists is not None:
        code = np.int64(value if (value >= 0) & (value < _MASK_BITS) else float(_MASK_BITS))
        is_unmasked = not np.float64(threshold).view(np.int64) >> code & 1
        right = (value == value) & is_unmasked if test & np.uint64(_MASKED) else right
        if test & np.uint64(_LISTED):
            right = (value == value) & (not _is_listed(lists, np.int64(threshold), value))
    return right | (value != value) & bool(test & np.uint64(_MISSING_RIGHT))


@inlined
def descend_block(X: Array, steps: Array, lists: Array | None, at: Array, moving: Array) -> None:
    """Move a block of rows down together, so that their loads from memory overlap."""
    count = len(at)
    for j in range(count):
        moving[j] = at[j] << 32 | j
    while count:
        for _ in range(_STRIDE):
            for j in range(count):
                row, step = moving[j] & _LOW, steps[moving[j] >> _HIGH]
                test = np.uint64(step.test)
                value = np.float64(X[row, test >> np.uint64(_FLAG_BITS)])
                right = _goes_right(test, step.threshold, lists, value)
                moving[j] = np.uint64(step.left) + np.uint64(right) << _HIGH | row
        kept = np.uint64(0)
        for j in range(count):
            node, row = moving[j] >> _HIGH, moving[j] & _LOW
            at[row], moving[kept] = node, moving[j]
            kept += np.uint64(steps[node].test & _MOVES)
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
        descend_block(X[base:end], steps, lists, at[base:end], moving)


@inlined
def sift_block(
    block: Array, places: Array, steps: Array, lists: Array | None, root: int, stop: int, at: Array
) -> None:
    """Move rows down a small tree by putting every test to them all, in vector instructions.

    Their values of a column are ``block[places[column]]``.
    """
    for node in range(root, stop):
        test, threshold = np.uint64(steps[node].test), steps[node].threshold
        if not test & np.uint64(_MOVES):
            continue
        values = block[places[test >> np.uint64(_FLAG_BITS)]]
        # The way to each child is added: a choice would become a masked store, slow with AVX2.
        left, right = np.int64(steps[node].left) - node, np.int64(steps[node].left) - node + 1
        # Each kind of test has its own loop, so that the usual ones take few instructions.
        if test & np.uint64(_LISTED):
            for j in range(len(at)):
                if at[j] == node:
                    at[j] += left + _goes_right(test, threshold, lists, values[j])
        elif test & np.uint64(_MASKED):
            for j in range(len(at)):
                at[j] += (at[j] == node) * (left + _goes_right(test, threshold, lists, values[j]))
        elif test & np.uint64(_MISSING_RIGHT):
            for j in range(len(at)):
                at[j] += (at[j] == node) * (left if values[j] <= threshold else right)
        else:
            for j in range(len(at)):
                at[j] += (at[j] == node) * (right if values[j] > threshold else left)


@kernel
def write_paths(parent: Array, nodes: Array, ends: Array, paths: Array) -> None:
    """Write each node's ancestors, and then the node, so that they stop at its end."""
    for row in range(len(nodes)):
        node = nodes[row]
        for place in range(ends[row + 1] - 1, ends[row] - 1, -1):
            paths[place] = node
            node = parent[node]
