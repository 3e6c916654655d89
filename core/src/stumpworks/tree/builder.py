"""A tree from the test of each of its nodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stumpworks.base.splitter import goes_left
from stumpworks.engine.growth import STUMP
from stumpworks.engine.kernels.layout import LEAF
from stumpworks.tree.tree import PlacedStump, Tree, number_children


class ColumnTest(NamedTuple):
    """A split of the ``axis`` stump. A tuple in place of the threshold lists levels."""

    column: int
    threshold: float | tuple[float, ...]
    missing_left: bool

    def goes_left(self, values: np.ndarray) -> np.ndarray:
        """Return a mask of the column's values that go left."""
        is_subset = isinstance(self.threshold, tuple)
        return goes_left(values, self.threshold, is_subset, self.missing_left)


Test = ColumnTest | PlacedStump


def assemble_tree(tests: Sequence[Test | None]) -> Tree:
    """Lay out nodes that are in level order, with None for a leaf. All statistics are zero."""
    count, levels, stumps = len(tests), list[float](), {}
    column, threshold = np.full(count, LEAF, np.int32), np.zeros(count)
    missing_left, n_levels = np.zeros(count, bool), np.zeros(count, np.int32)
    for node, test in enumerate(tests):
        if isinstance(test, PlacedStump):
            column[node], stumps[node] = STUMP, test
        elif test is not None:
            column[node], missing_left[node] = test.column, test.missing_left
            if isinstance(test.threshold, tuple):
                threshold[node], n_levels[node] = np.nan, len(test.threshold)
                levels += test.threshold
            else:
                threshold[node] = test.threshold
    return Tree(
        left=number_children(np.array([test is not None for test in tests])),
        column=column,
        threshold=threshold,
        missing_left=missing_left,
        n_levels=n_levels,
        n_samples=np.zeros(count, np.int64),
        weight=np.zeros(count),
        impurity=np.zeros(count),
        value=np.zeros((count, 1)),
        levels=np.array(levels, np.float64),
        stumps=stumps,
    )
