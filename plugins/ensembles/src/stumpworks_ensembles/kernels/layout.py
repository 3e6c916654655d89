"""The records and arrays that the kernels share.

A row adds one or two integers to a histogram's cell. The first is its gradient, above the bits
that count rows. The second is its hessian, unless all hessians are 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

Record = Any

LEAF = -1
REFUSED = -1.0  # In the place of a score or a gain.
# Four columns of bytes are read as one word, and each has a cell for every value of a byte.
CELLS_PER_BYTE, BYTES_PER_WORD = 256, 4
# Without the gap, the first cells of all columns would compete for the same sets of the cache.
TALLY_STRIDE = CELLS_PER_BYTE + 16
# The jobs that threads share: the first, those of each split, and the last.
QUANTISE, DIVIDE, SEARCH, SUM_LEAVES = range(4)


def _record(integers: str, floats: str) -> np.dtype:
    return np.dtype([(n, "i8") for n in integers.split()] + [(n, "f8") for n in floats.split()])


# The limits, and the progress of a tree: its last two nodes are the children of `parent`, and
# `smaller` is the one with fewer rows, or else the root.
STATE = _record(
    "max_depth max_leaves min_rows_split min_rows_leaf "
    "rows_worth_parts n_parts n_blocks count_bits "
    "hessian_mask "  # The bits of a sum of hessians. Without their own, the rows' counts serve.
    "n_nodes parent smaller needs_histograms job",
    "least_weight penalty scale weight_scale min_weight_leaf l2",  # The last two are scaled.
)
NODE = _record(
    "depth slot splittable gradient hessian "  # The last two are sums of the rows' integers.
    "left column missing_left low_bin high_bin left_gradient left_hessian",
    "score gain",
)


class Binned(NamedTuple):
    """The binned columns. Each has a run of cells: one for each bin, then one if missing."""

    codes: Array  # (columns, rows): each value's bin.
    by_row: Array  # (rows, words): a byte for each bundle of columns.
    word_columns: Array  # The first column of each word; then the number of columns.
    starts: Array  # Where each column's run starts in its word's tally.
    first: Array  # Where it starts in a histogram; then the number of cells.
    is_merged: Array  # Whether any of a column's bins holds several values.


class Workspace(NamedTuple):
    """A growing tree. Each thread has a part of the rows, and a share of the words.

    A part is a run of whole blocks, whose borders do not depend on the number of threads.
    """

    entries: Array  # (rows, 1 or 2): what each row adds to a cell.
    order: Array  # (2, rows): the rows, and room to partition or label them.
    spans: Array  # (parts, nodes, 2): each node's stretch of the order, within each part.
    totals: Array  # (parts, 2): the sums of each part's entries.
    tallies: Array  # (parts, words, cells x 1 or 2): the smaller child's sums in each bin.
    histograms: Array  # (leaves, 1 or 2, cells): the sums up to each bin.
    scores: Array  # (columns, 2, 2): for the two newest nodes, with missing values right and left.
    records: Array  # (parts, 2 and padding): the best of these that each thread has found.
    sides: Array  # (nodes, bins): whether each bin of a split's column goes left.
    nodes: Array  # NODE
    block_sums: Array  # (blocks, nodes x 4): what each block's rows add to each leaf.
    # The finished tree, level by level. See `number_nodes`.
    integers: Array
    floats: Array  # (3 + parts, nodes): the weight, mean and impurity, and each thread's anchors.


class Problem(NamedTuple):
    """What one tree is grown on. Empty weights, counts or repeats are all 1."""

    steps: Array
    weight: Array
    counts: Array  # How many rows of the table each row stands for.
    repeats: Array  # As in a `Target`.
    leaves: Array  # It receives the leaf of each row of positive weight.


class Categories(NamedTuple):
    """What unordered columns need besides. Without any, numba drops the code for them."""

    first: Array  # Where each column's run starts in `squares`; a number's is empty.
    by_row: Array  # (rows, categories of more than two levels): each value's cell in `squares`.
    tallies: Array  # (parts, cells x 4): the smaller child's sums of g * g, g * h and h * h.
    squares: Array  # (leaves, cells x 4): the same for each node.
    levels: Array  # (parts, 5, bins): room to list and order a node's levels.
    listed: Array  # The cell of each level that the tree sends left.
