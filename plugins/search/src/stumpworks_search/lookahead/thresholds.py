"""From splits between bins to exact tests, in the form that greedy growth gives them."""

import numpy as np
from scipy.special import kl_div

from stumpworks.toolkit import TIE, ColumnTest, Target, TreeBuilder, round_threshold

_TINY = 1e-9
_REACH = 16  # A threshold may pass one in so many of a node's rows, and so many more.


def row_losses(
    target: Target, values: np.ndarray, leaves: np.ndarray, error_weight: float = 0.0
) -> np.ndarray:
    """Return each row's weighted loss under the criterion, given its place among the values."""
    if not target.n_classes:
        own = values[leaves]
        is_rate = target.criterion == "poisson"
        losses = (
            kl_div(target.y, own.clip(_TINY * values.max())) if is_rate else (target.y - own) ** 2
        )
    else:
        if target.criterion == "gini":
            table = 1 - 2 * values + (values**2).sum(axis=1, keepdims=True) / len(target.n_classes)
            table += error_weight * (values < values.max(axis=1, keepdims=True))
        else:
            table = -np.log(values.clip(_TINY))
        losses = table[leaves[:, None], target.y + np.cumsum((0, *target.n_classes[:-1]))]
    return losses.sum(axis=1) * (1.0 if target.weight is None else target.weight)


class ThresholdRefiner:
    """Copies a tree from the top down, and refits each test of a column on all of its rows."""

    def __init__(self, top: TreeBuilder, error_weight: float) -> None:
        self._error_weight = error_weight
        self.top, self.training, self.tree = top, top.training, top.build()
        self._leaves = np.empty(len(self.training.target.y), np.intp)
        self._leaves[top.rows] = self._descend(top.rows, 0)
        self._sizes, self._weights = self.tree.n_samples, self.tree.weight

    def refine(self) -> None:
        """Replace the tests."""
        branches, pending = self.top.branch.nodes(), [(self.top, 0)]
        tests = [branch.test for branch in branches]
        while pending:
            node, index = pending.pop()
            if (test := tests[index]) is None:
                continue
            left, below = node.goes_left(test), [self.tree.left[index], self.tree.left[index] + 1]
            if isinstance(test, ColumnTest):
                if not isinstance(test.threshold, tuple) and np.isfinite(test.threshold):
                    self._shift(node, index, test.column, left)
                test, is_turned = _plain_test(node, test.column, left)
                left, below = (~left, below[::-1]) if is_turned else (left, below)
            pending += zip(node.split(test, left), below, strict=True)

    def _shift(self, node: TreeBuilder, index: int, column: int, left: np.ndarray) -> None:
        """Move across a threshold the nearest rows that the other subtree serves better."""
        values, tree = self.training.flat[:, column][node.rows], self.tree
        most, moved, arrivals = 0.0, None, np.empty(0, np.intp)
        for other, sign in (1, -1), (0, 1):
            places = np.flatnonzero(~np.isnan(values) & (left == other))
            places, cuts = _nearest(places, sign * values[places], node.target)
            if len(cuts):
                rows = node.rows[places]
                target = self.training.target.take(rows)
                leaves = self._leaves[rows], self._descend(rows, tree.left[index] + other)
                old, new = (row_losses(target, tree.value, at, self._error_weight) for at in leaves)
                falls = (old - new).cumsum()[cuts]
                if falls.max() > most:
                    count = cuts[falls.argmax()] + 1
                    most, moved, arrivals = falls.max(), places[:count], leaves[1][:count]
        if moved is not None and self._move(node.rows[moved], arrivals):
            left[moved] ^= True

    def _move(self, rows: np.ndarray, leaves: np.ndarray) -> bool:
        """Record that rows go to other leaves, unless that could break a limit."""
        limits, count, weight = self.training.limits, len(self.tree), self.training.target.weight
        sizes, weights = (
            totals + np.bincount(leaves, each, count) - np.bincount(self._leaves[rows], each, count)
            for totals, each in (
                (self._sizes, None),
                (self._weights, None if weight is None else weight[rows]),
            )
        )
        least = np.minimum((limits.least_rows_to_split + 1) // 2, self._sizes)
        is_allowed = (sizes >= least) & (weights >= limits.least_leaf_weight)
        if limits.min_impurity_decrease or not is_allowed[self.tree.is_leaf].all():
            return False
        self._sizes, self._weights, self._leaves[rows] = sizes, weights, leaves
        return True

    def _descend(self, rows: np.ndarray, start: int) -> np.ndarray:
        data = {name: array[rows] for name, array in self.training.data.items()}
        return self.tree.apply(data, self.training.schema, start=np.full(len(rows), start))


def _nearest(places: np.ndarray, keys: np.ndarray, target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Return the places within reach, by rising key, and the positions where the key rises."""
    repeats = np.ones(len(target.y)) if target.repeats is None else target.repeats
    reach = int(repeats.sum()) // _REACH + _REACH
    order = np.argpartition(keys, reach)[: reach + 1] if len(keys) > reach else np.arange(len(keys))
    order = order[keys[order].argsort()]
    cuts = np.flatnonzero(np.diff(keys[order]))
    return places[order], cuts[repeats[places[order]].cumsum()[cuts] <= reach]


def _plain_test(node: TreeBuilder, position: int, left: np.ndarray) -> tuple[ColumnTest, bool]:
    """Return the usual test for a partition by a column, and whether it swaps the sides.

    What training has not seen at the node, a missing value or a level, goes to the heavier side.
    """
    training = node.training
    if position in training.identifiers:
        return ColumnTest(position, (), missing_left=True), False
    values = training.flat[:, position][node.rows].astype(np.float64)
    missing, share = np.isnan(values), np.average(left, weights=node.target.weight)
    low, high = (values.compress(side & ~missing) for side in (left, ~left))
    missing_left, is_heavier = bool((left & missing).any()), bool(share > 0.5 + TIE)
    if position in training.categorical:
        is_turned = is_heavier if len(low) and len(high) else bool(len(low))
        levels = tuple(np.unique(high if is_turned else low).tolist())
        return ColumnTest(
            position, levels, bool(missing.any()) and missing_left != is_turned
        ), is_turned
    if not len(low) or not len(high):
        return ColumnTest(position, np.inf, missing_left=False), not len(low)
    threshold = round_threshold(low.max(), high.min())
    threshold = training.schema.flat_column(position).tidy_threshold(threshold, values)
    return ColumnTest(position, threshold, missing_left if missing.any() else is_heavier), False
