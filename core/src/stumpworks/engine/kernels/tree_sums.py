"""Adding the leaves of many trees to the rows' scores."""

import numpy as np

from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.layout import Array
from stumpworks.engine.kernels.routing import descend_block, sift_block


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
    places: Array,
    scores: Array,
    block: Array,
    at: Array,
    moving: Array,
) -> None:
    """Add each tree's leaf to the rows' scores from the tree's slot on, tree after tree.

    ``len(at)`` rows take every tree in turn. They are sifted if ``block`` has room for their
    columns, and otherwise they descend. After the last tree's root, ``roots`` has its end.
    """
    for base in range(first, stop, len(at)):
        count = min(len(at), stop - base)
        rows, leaves = X[base : base + count], at[:count]
        if len(block):
            _copy_columns(rows, places, block)
        for tree in range(len(slots)):
            root = roots[tree]
            for j in range(count):
                leaves[j] = root
            if len(block):
                sift_block(block, places, steps, lists, root, roots[tree + 1], leaves)
            else:
                for j in range(0, count, len(moving)):
                    part = slice(j, j + len(moving))
                    descend_block(rows[part], steps, lists, leaves[part], moving)
            _add_values(values, leaves, np.uint64(slots[tree]), scores[base:])


@inlined
def _copy_columns(rows: Array, places: Array, block: Array) -> None:
    """Copy each column that has a place, eight rows at a time: a line of the cache."""
    for first in range(0, len(rows), 8):
        for column in range(len(places)):
            if places[column] >= 0:
                target = block[np.uint64(places[column])]
                for j in range(np.uint64(first), np.uint64(min(first + 8, len(rows)))):
                    target[j] = rows[j, column]


@inlined
def _add_values(values: Array, leaves: Array, slot: np.uint64, scores: Array) -> None:
    if values.shape[1] == 1:
        for j in range(len(leaves)):
            scores[j, slot] += values[np.uint64(leaves[j]), 0]
        return
    for j in range(len(leaves)):
        score, value = scores[j], values[np.uint64(leaves[j])]
        for k in range(np.uint64(len(value))):
            score[slot + k] += value[k]
