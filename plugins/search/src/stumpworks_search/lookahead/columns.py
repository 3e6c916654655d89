"""The columns that rollouts split: the table's own, and a pool of tests that stumps have fitted."""

import numpy as np

from stumpworks.toolkit import ColumnTest, Test, Training, TreeBuilder, ask_stumps
from stumpworks_search.lookahead.kernels.layout import MAX_BINS


class Columns:
    """The columns of ``axis``, and then one column of two levels for each pooled test.

    A category with more levels than there are bins also takes part through tests.
    """

    def __init__(self, top: TreeBuilder) -> None:
        self.top, training = top, top.training
        levels = np.zeros(training.flat.shape[1], np.int64)
        for j in training.categorical:
            levels[j] = len(training.schema.columns[j].levels)
        self.plain = np.flatnonzero(levels < MAX_BINS)
        self._crowded = np.flatnonzero(levels >= MAX_BINS).tolist()
        constraints = training.limits.monotonic_cst
        directions = np.zeros(len(levels)) if constraints is None else constraints
        self.n_levels, self.direction = levels[self.plain], directions[self.plain].astype(np.int64)
        self.trust = np.full(len(self.plain), training.axis_trust)
        self.tests: list[Test] = []
        self._sides: dict[bytes, np.ndarray] = {}
        for branch in top.branch.nodes():
            if branch.test and not isinstance(branch.test, ColumnTest):
                self._pool(branch.test, branch.test.stump.trust_)

    @property
    def is_fixed(self) -> bool:
        """Whether every node has the same columns."""
        return self.top.training.axis_only and not self._crowded

    def ask(self, node: TreeBuilder) -> None:
        """Pool the tests that the stumps offer for a node."""
        training: Training = node.training
        if stumps := [each for each in training.stumps if each.stump or self._crowded]:
            for found in ask_stumps(training, node.rows, node.path, self._crowded, stumps):
                self._pool(found.test, found.trust)

    def read(self, rows: np.ndarray) -> np.ndarray:
        """Return the (columns, rows) values."""
        values = np.empty((len(self.trust), len(rows)))
        values[: len(self.plain)] = self.top.training.flat[rows].T[self.plain]
        for j, sides in enumerate(self._sides.values(), len(self.plain)):
            values[j] = sides[rows]
        return values

    def position(self, test: Test) -> int:
        """Return the column that makes a test. One that needs the pool is added to it."""
        if isinstance(test, ColumnTest) and test.column not in self._crowded:
            return int(self.plain.searchsorted(test.column))
        return len(self.plain) + list(self._sides).index(self._pool(test, 1.0))

    def _pool(self, test: Test, trust: float) -> bytes:
        sides = np.zeros(len(self.top.training.target.y), bool)
        sides[self.top.rows] = ~self.top.goes_left(test)
        if self._sides.setdefault(key := np.packbits(sides).tobytes(), sides) is sides:
            self.tests.append(test)
            self.n_levels, self.trust = np.append(self.n_levels, 2), np.append(self.trust, trust)
            self.direction = np.append(self.direction, 0)
        return key
