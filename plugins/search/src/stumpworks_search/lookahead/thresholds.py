"""From splits between bins to exact tests, in the form that greedy growth gives them."""

import numpy as np
from scipy.special import kl_div

from stumpworks.toolkit import ColumnTest, Limits, Target, TreeBuilder, ask_stumps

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


class Finisher:
    """Copies a tree from the top down, and settles each test of a column on all of its rows."""

    def __init__(self, top: TreeBuilder, error_weight: float) -> None:
        self._error_weight = error_weight
        self.top, self.training, self.tree = top, top.training, top.build()
        whole, limits = self.training.target, self.training.limits
        self._sides = np.zeros((len(whole.y), 1), np.intp)
        self._axis = [each for each in self.training.stumps if each.stump is None]
        self._by_side = self.training.derive(
            target=Target(self._sides, "gini", (2,), whole.weight, whole.repeats),
            limits=Limits(excluded_columns=limits.excluded_columns),
        )
        self._leaves = np.empty(len(whole.y), np.intp)
        self._leaves[top.rows] = self._descend(top.rows, 0)
        self._sizes, self._weights = self.tree.n_samples, self.tree.weight

    def finish(self) -> None:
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
                self._sides[node.rows, 0] = left
                (found,) = ask_stumps(self._by_side, node.rows, "R", [test.column], self._axis)
                below = below if found.left[0] == left[0] else below[::-1]
                test, left = found.test, found.left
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
