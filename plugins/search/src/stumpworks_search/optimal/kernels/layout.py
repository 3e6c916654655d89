"""The arrays that the kernels share."""

from typing import Any, NamedTuple

import numpy as np

Array = Any

# What the terms of a row are. With limits on the leaves, a last term counts the row.
SIGNED = 0  # Half its weight, negative for the first of two classes. Only without such limits.
CLASSES = 1  # Its weight.
MEANS = 2  # Its weight, then its weight times each target.

# NumPy's integers, because numba would compile a function again for each literal.
LEFT, RIGHT = np.arange(2)


class Problem(NamedTuple):
    """The rows to fit. The loss of a leaf is the sum of its rows' ``base``, less its score.

    The terms are integers, so that a sum does not drift as rows enter and leave it.
    """

    values: Array  # (orderings, rows). The first is constant: its only stump is a leaf.
    labels: Array  # Each row's class; zero for regression.
    terms: Array  # (terms, rows)
    base: Array
    kind: int
    n_classes: int
    price: float  # Of a split.
    tie: float  # Costs that differ by less are equal.
    limited: bool
    min_rows_leaf: int
    min_rows_split: int
    min_weight_leaf: int


class Cells(NamedTuple):
    """A node's histograms. A cell pools the rows of one class that no useful stump parts."""

    orders: Array  # (orderings, the node's rows), sorted by value.
    of_row: Array  # (orderings, all rows)
    starts: Array  # Each ordering's first cell.
    labels: Array
    is_last: Array  # Whether a threshold may follow the cell.
    sums: Array  # (terms, cells)


class Scratch(NamedTuple):
    """The working memory of one thread at one node."""

    left: Array  # The part of `Cells.sums` that is left of the root's threshold.
    filled: Array  # For each ordering, how many rows of the root's order are in `left`.
    totals: Array  # The sum of each term over the side that is being scanned.
    running: Array  # A sum for each class or term.
    heaviest: Array  # The weight of the heaviest class up to each cell of an ordering.
    prefixes: Array  # The weight, and the sum of the target, up to each cell of an ordering.
