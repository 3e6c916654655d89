"""What the kernels are given.

A tally sums up a set of rows in one vector: their number, their weight, a sum for each slot (a
class or a numeric target), and the amount of each group.
"""

from typing import NamedTuple

from numpy import ndarray as Array

from stumpworks.toolkit import NodeCriterion

ROWS, WEIGHT, SLOTS = 0, 1, 2
BALANCE, MAX_COST, PRIVACY = 0, 1, 2


class Fairness(NamedTuple):
    """The parameters of a `FairSplitter`."""

    criterion: int
    penalty: float
    strict: bool
    least_group: float  # Rows, or below 1 a share.
    least_diversity: int
    greatest_distance: float


class Problem(NamedTuple):
    """The rows of one node, and how their splits are judged."""

    y: Array  # (rows, targets): values, or slot numbers for classes.
    weight: Array
    group: Array
    shares: Array  # The reference share of each group.
    ordered: bool
    total: Array  # The node's tally.
    n_slots: int
    means: Array  # Of each slot.
    criterion: NodeCriterion
    min_rows: int
    min_weight: float
    tie: float
    fairness: Fairness
