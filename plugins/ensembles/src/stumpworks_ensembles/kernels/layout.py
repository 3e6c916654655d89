"""The records and arrays that the kernels share.

A row adds one or two integers to a histogram's cell. The first is its gradient, above the bits
that count rows. The second is its hessian, unless all hessians are 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

Record = Any

LEAF = -1
# Four columns of bytes are read as one word, and each has a cell for every value of a byte.
CELLS_PER_BYTE, BYTES_PER_WORD = 256, 4


def _record(integers: str, floats: str) -> np.dtype:
    return np.dtype([(n, "i8") for n in integers.split()] + [(n, "f8") for n in floats.split()])


# The limits, and the progress of a tree: its last two nodes are the children of `parent`.
STATE = _record(
    "max_depth max_leaves min_rows_split min_rows_leaf work_worth_threads count_bits "
    "n_nodes parent",
    "min_weight_leaf l2",
)
NODE = _record(
    "depth slot splittable gradient hessian "  # The last two are sums of the rows' integers.
    "left column position missing_left low_row high_row left_gradient left_hessian",
    "gain",
)


class Binned(NamedTuple):
    """The binned columns. Each has a run of cells: one for each bin, then one if missing."""

    codes: Array  # (columns, rows): each value's bin.
    by_row: Array  # (rows, words): a byte for each bundle of columns.
    starts: Array  # Where each column's run starts in a tally.
    first: Array  # Where it starts in a histogram; then the number of cells.
    lowest: Array  # For each cell, a row with its least value.
    highest: Array
    is_merged: Array  # Whether any of a column's bins holds several values.


class Workspace(NamedTuple):
    """A growing tree. Its rows are cut into parts, one for each thread."""

    entries: Array  # (rows, 1 or 2): what each row adds to a cell.
    order: Array  # (2, rows): the rows, and room to partition them.
    spans: Array  # (nodes, parts, 2): each node's stretch of the order, within each part.
    tallies: Array  # (parts, words, cells x 1 or 2): zero, except while a node is tallied.
    histograms: Array  # (leaves, 1 or 2, cells): the sums up to each bin.
    nodes: Array  # NODE
