"""The arrays that the kernels share.

A column has at most `MAX_BINS` bins, of which the last holds its missing values, so a split is one
integer: the bits of the bins that go left. A histogram has ``width`` numbers for each bin: its
rows, its weight if that differs, and then the sum of each class or target.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array = np.ndarray
Record: TypeAlias = Any

MAX_BINS = 63

SPEC = np.dtype(
    [
        ("width", "i8"),
        ("weight_at", "i8"),  # 0 if the weight is the number of rows, and otherwise 1.
        ("is_logarithmic", "?"),  # Entropy or Poisson deviance, and not a squared error.
        ("has_classes", "?"),
        ("max_depth", "i8"),
        ("min_rows_split", "f8"),
        ("min_rows_leaf", "f8"),
        ("min_weight_leaf", "f8"),
        ("min_gain", "f8"),
        ("tie", "f8"),  # Gains that differ by less are equal.
        ("variance", "f8"),  # Of a numeric target.
        ("unit", "f8"),  # The weight of one observation.
        ("loss", "f8"),
        ("weight", "f8"),
        ("error_weight", "f8"),  # What a misclassified row adds to the loss.
    ],
    align=True,
)
SPLIT = np.dtype([("bins", "i8"), ("gain", "f8"), ("trust", "f8")], align=True)
LEAF = np.dtype(
    [
        *((name, "i8") for name in ("start", "stop", "depth", "side", "column", "bins")),
        *((name, "f8") for name in ("gain", "lower", "upper")),  # The bounds are on its value.
    ],
    align=True,
)


class Binned(NamedTuple):
    """The rows of one node, binned."""

    places: Array  # (rows, columns): where each cell's bin starts in a histogram.
    counts: Array  # How many of the node's rows each stands for.
    slots: Array  # (entries, rows): where in a bin a row adds each of its amounts.
    amounts: Array
    first: Array  # Each column's first bin, and then the number of bins.
    is_category: Array
    direction: Array  # Of each column's monotonic constraint, or 0.
    trust: Array  # The share of each column's gains that counts.


class Scratch(NamedTuple):
    """Working memory."""

    rows: Array  # (2, rows)
    goes_left: Array  # By place in a histogram.
    histograms: Array  # One for each leaf of a rollout.
    leaves: Array
    sums: Array  # (4, width): of a node and of its left side; the means and their scales.
    order: Array
    ranks: Array
    splits: Array  # The best of each column.
