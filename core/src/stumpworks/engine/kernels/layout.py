"""The records and bundles of arrays that the kernels share."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

Record = Any

# A key is a row number and two flags. A column's keys are in the order of its values.
NEW_VALUE, MISSING, FLAG_BITS = 1, 2, 2
MAX_ROWS = 2**30

# Gini is the squared error of class indicators, and entropy is their Poisson deviance.
SQUARED, LOGARITHMIC, ABSOLUTE = 0, 1, 2

# Gains closer than this share of their node's loss are tied.
TIE = 1e-11

LEAF = -1


def _record(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# A slot is one class of one target, or one numeric target.
SPEC = _record(
    family="i8",
    n_slots="i8",
    one_hot="?",
    l2="f8",
    max_depth="i8",
    max_leaves="i8",
    max_features="i8",
    min_rows_split="i8",
    min_rows_leaf="i8",
    min_weight_leaf="f8",
    min_gain="f8",
    large_node="i8",
)

_SPLIT = {
    "gain": "f8",  # The fall in loss, times trust.
    "trust": "f8",  # The share of a category's gain that chance does not explain.
    "column": "i4",
    "position": "i4",  # Of the last present value that goes left, among the node's keys.
    "missing_left": "?",
}
SPLIT = _record(**_SPLIT)

NODE = _record(
    **_SPLIT,
    splittable="?",
    start="i4",
    stop="i4",
    depth="i4",
    left="i4",  # The right child follows the left one.
    low_row="i4",  # The rows on either side of the threshold; high_row is -1 for "is missing".
    high_row="i4",
    levels_start="i4",
    levels_stop="i4",
    priority="f4",  # Single precision, so that rounding noise does not order equal gains.
    seed="u8",
    weight="f8",
    loss="f8",
    lower="f8",  # Bounds on the value, from monotonic constraints.
    upper="f8",
)

LEVEL = _record(
    first="i8",  # Its first key, or its bin.
    row="i8",  # Any row of this level.
    rows="i8",
    weight="f8",
    rank="f8",
    missing="?",
    on_trial="?",
    chosen="?",
)

# A histogram's cell is as wide as a vector. It sums weighted deviations from an anchor.
CELL = _record(rows="f8", weight="f8", summed="f8", squares="f8")

PLAN = _record(
    slot="i4",  # Where the node's histogram is.
    take_from="i4",  # The slot from which it is subtracted once tallied, or -1.
    tallied="?",
    anchor="f8",  # The centre, loss and weight of the node where the sums last started afresh.
    loss="f8",
    weight="f8",
)

PROGRESS = _record(nodes="i8", examined="i8", waiting="i8", leaves="i8", levels="i8")


class Rows(NamedTuple):
    """The training rows. Every node owns one stretch of `orders` and of `keys`."""

    y: Array  # (rows, targets): values, or slot numbers for classes.
    weight: Array  # Empty if all are 1.
    repeats: Array  # How many observations each row stands for. Empty if all are 1.
    orders: Array  # Keys in row order; for absolute error also in each target's order.
    keys: Array  # (columns, rows); without rows where histograms or ranks replace them.
    fills: Array  # The key for each column's least value, or -1. See sparse_columns.py.
    is_category: Array
    direction: Array  # Each column's monotonic constraint.
    goes_left: Array


class Scratch(NamedTuple):
    """One thread's working memory."""

    sums: Array  # (3, slots): running sums, a side's deviations, and scales for the screen.
    columns: Array  # The order in which columns are tried.
    found: Array  # SPLIT for each column.
    spill: Array
    levels: Array  # LEVEL for each level.
    level_sums: Array
    level_order: Array


class Medians(NamedTuple):
    """One thread's further working memory for absolute error."""

    place: Array  # Each row's place in the order of a target.
    links: Array
    values: Array
    costs: Array
    keys: Array


class Ranks(NamedTuple):
    """The ranks from which keys are sorted on demand, and one thread's working memory for that."""

    table: Array  # (columns, rows); empty if the keys are kept partitioned instead.
    is_raised: Array  # A bit for each rank that is not zero. Unlike the ranks, these fit the cache.
    packed: Array
    counts: Array
    keys: Array


class Bins(NamedTuple):
    """The binned columns.

    Each has a run of cells: one for each bin, and one for missing values. Those of a category are
    each followed by a twin. Neighbours of which no row has two above their lowest bin, such as
    one-hot columns, form a bundle that is tallied as one column.
    """

    codes: Array  # (columns, rows): each value's bin.
    by_row: Array  # (rows, bundles): a cell of each, so that a row is in one line of the cache.
    bundles: Array  # Each bundle's first column; then the number of columns.
    offsets: Array  # The cell from which each bundle's are counted.
    is_category: Array  # Whether each bundle is a category.
    first: Array  # Each column's first cell; then the number of cells.
    stop: Array  # Where each column's run ends.
    lowest: Array  # For each cell, a row with its least value.
    highest: Array
    is_merged: Array  # Whether any of a column's bins holds several values.


class Histograms(NamedTuple):
    """The histograms of a growing tree."""

    bins: Bins
    cells: Array  # (slots, cells) of CELL
    plans: Array  # PLAN for each node.
    sides: Array  # Whether each bin goes left.
    found: Array  # (2, columns): SPLIT for the newest even and odd node.
    borders: Array  # The bundles between the shares that threads take.
    counters: Array  # See thread_pool.py.


class Nodes(NamedTuple):
    """A growing tree."""

    table: Array  # NODE
    centres: Array  # Each slot's value; then, for numbers, what rounding took from each mean.
    heap: Array  # The nodes that wait to be split.
    level_rows: Array  # A row for each level that a category split sends left.
    progress: Array  # One PROGRESS.
