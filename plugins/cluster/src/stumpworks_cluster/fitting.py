"""Fitting one stump to numeric targets of one node, with the engine's search."""

import zlib
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import ColumnTest, Entrant, Target, Training, best_split

CRITERION = "squared_error"


class Division(NamedTuple):
    """A split of a node, and the variance of its targets that it explains."""

    left: np.ndarray
    explained: float
    entrant: Entrant
    test: Any  # A ColumnTest for `axis`, and else the fitted stump.


@dataclass(frozen=True)
class Site:
    """A node at which stumps are fitted. Targets have the shape (targets, rows)."""

    training: Training
    rows: np.ndarray
    node_id: str

    def fit(self, entrant: Entrant, y: np.ndarray) -> Division | None:
        """Return the stump's split, if it has one."""
        if entrant.stump is None:
            return self._test_columns(entrant, self.training.flat[self.rows], 0, y)
        training, target = self.training, self._target(y)
        everyone = np.zeros((len(training.target.y), *target.labels.shape[1:]))
        everyone[self.rows] = target.labels
        seed = zlib.crc32(self.node_id[1:].encode(), training.seed)  # The root keeps the tree's.
        context = training.context(self.rows, target, self.node_id, seed)
        # The targets differ in every call, so nothing cached from them may be used again.
        found = replace(entrant, cache={}).propose(context, everyone, training.target.weight)
        if found is None:
            return None
        return Division(found.left, found.gain * found.trust, entrant, found.placed)

    def refit(self, division: Division, y: np.ndarray) -> Division | None:
        """Fit a split's stump to other targets. A test of a column keeps its column."""
        if not isinstance(division.test, ColumnTest):
            return self.fit(division.entrant, y)
        column = division.test.column
        X = self.training.flat[self.rows, column][:, None]
        return self._test_columns(division.entrant, X, column, y)

    def _target(self, y: np.ndarray) -> Target:
        given = self.training.target
        weight, repeats = (a if a is None else a[self.rows] for a in (given.weight, given.repeats))
        return Target(y.T, CRITERION, (), weight, repeats)

    def _test_columns(
        self, entrant: Entrant, X: np.ndarray, first: int, y: np.ndarray
    ) -> Division | None:
        """Search the columns in ``X``, which start at the input's column ``first``."""
        training = self.training
        categorical = [j - first for j in training.categorical if 0 <= j - first < X.shape[1]]
        if not (split := best_split(X, self._target(y), training.limits, categorical)):
            return None
        position, values = first + split.feature, X[:, split.feature].astype(np.float64)
        threshold = training.schema.flat_column(position).tidy_threshold(split.threshold, values)
        test = ColumnTest(position, threshold, split.missing_left)
        explained = split.gain * split.trust * training.axis_trust
        return Division(test.goes_left(values), explained, entrant, test)
