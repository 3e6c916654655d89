"""A tree that is grown freely, and whose leaves are then made monotonic."""

from dataclasses import replace
from typing import Any

import numpy as np

from stumpworks import BaseSearch
from stumpworks.toolkit import (
    ColumnTest,
    Training,
    Tree,
    TreeBuilder,
    find_registered,
    seeded_clone,
    with_readable_splits,
)

_UNSEEN_LEVEL = -1.0


class IsotonicSearch(BaseSearch):
    """Meet ``monotonic_cst`` by isotonic regression on the leaves of an unconstrained tree.

    Other searches keep each side of a constrained split within one bound, which also rules out
    many trees that are monotonic. Here a leaf is only compared with those that a row can enter by
    a change of one constrained column. That suits data which follows the constraints.

    Parameters
    ----------
    base : str or BaseSearch, default="greedy"
        The search for the unconstrained tree, which may have 128 leaves.

    Examples
    --------
    >>> from stumpworks import RuleTreeRegressor
    >>> tree = RuleTreeRegressor(monotonic_cst=[1], search="isotonic")
    >>> tree.fit([[1], [2], [3], [4]], [0, 5, 3, 9]).predict([[1], [2], [3], [4]]).round().tolist()
    [0.0, 4.0, 4.0, 9.0]
    """

    keeps_constraints = True
    most_leaves = 128  # The regression is dense in the pairs of leaves.

    def __init__(self, base: Any = "greedy") -> None:
        self.base = base

    def search(self, training: Training) -> Tree:
        """Return the unconstrained tree, with the nearest monotonic values."""
        limits, base = training.limits, self.base
        if not training.axis_only or training.target.criterion == "absolute_error":
            raise ValueError("search='isotonic' needs the axis stump alone, and no absolute_error.")
        base = find_registered("search", base).make() if isinstance(base, str) else base
        free = training.derive(limits=replace(limits, monotonic_cst=None))
        tree = seeded_clone(base, training.seed).search(free)
        if limits.monotonic_cst is None:
            return tree
        if np.count_nonzero(tree.is_leaf) > self.most_leaves:
            raise ValueError(f"search='isotonic' needs max_leaf_nodes <= {self.most_leaves}.")
        # A later change of spelling could send unseen levels to other leaves.
        root = TreeBuilder(training, tree := with_readable_splits(tree, training))
        nodes = root.branch.nodes()
        means = dict(zip(nodes, tree.value[:, -1], strict=True))
        weights = dict(zip(nodes, tree.weight, strict=True))
        while True:
            leaves, lower, upper = _ordered_pairs(root)
            mean, weight = (np.array([each[leaf] for leaf in leaves]) for each in (means, weights))
            values = dict(zip(leaves, _isotonic(mean, weight, lower, upper), strict=True))
            tied = [node for node in root.branch.nodes() if _is_tied(node, values, np.ptp(mean))]
            if not tied:
                break
            for node in tied:
                shares = [weights[child] for child in node.children]
                means[node] = np.average([means[child] for child in node.children], weights=shares)
                node.test, node.children = None, ()
        for leaf, value in values.items():
            leaf.value = np.array([1 - value, value] if training.target.n_classes else [value])
        return root.build()


def _is_tied(node: Any, values: dict[Any, float], scale: float) -> bool:
    """Tell whether a split only parts two leaves that the regression has pooled."""
    if not node.children or any(child.children for child in node.children):
        return False
    return abs(values[node.children[0]] - values[node.children[1]]) <= 1e-9 * scale


def _ordered_pairs(root: TreeBuilder) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """Return the leaves, and the positions of each pair of which the first may not be higher."""
    directions, nodes = root.training.limits.monotonic_cst, root.branch.nodes()
    assert directions is not None
    tests = {node: node.test for node in nodes if isinstance(node.test, ColumnTest)}
    # One value for each way in which the tests of a column can fall out.
    probes: dict[int, list[float]] = {}
    for test in tests.values():
        known = probes.setdefault(test.column, [np.nan, np.inf, _UNSEEN_LEVEL])
        known += np.ravel(test.threshold).tolist()
    admitted = {root.branch: {j: np.ones(len(known), bool) for j, known in probes.items()}}
    for node, test in tests.items():
        left, own = test.goes_left(np.array(probes[test.column])), admitted[node]
        for child, side in zip(node.children, (left, ~left), strict=True):
            admitted[child] = own | {test.column: own[test.column] & side}
    leaves = [node for node in nodes if not node.children]
    masks = {j: np.array([admitted[leaf][j] for leaf in leaves]) for j in probes}
    apart = {j: ~(mask @ mask.T) for j, mask in masks.items()}
    n_apart = sum(apart.values())
    is_lower = np.zeros((len(leaves), len(leaves)), bool)
    for j, mask in masks.items():
        if directions[j]:
            signed = directions[j] * np.array(probes[j])
            is_lower |= (mask @ np.less.outer(signed, signed) @ mask.T) & (n_apart == 1) & apart[j]
    lower, upper = np.nonzero(is_lower)
    return leaves, lower, upper


def _isotonic(
    mean: np.ndarray, weight: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """Return the weighted least-squares values that keep each pair's order, by the dual problem."""
    from scipy.optimize import nnls  # Slow to import, and seldom needed.

    if (mean[lower] <= mean[upper]).all():
        return mean
    roots, unit = np.sqrt(weight / weight.sum()), np.eye(len(mean))
    steps = (unit[upper] - unit[lower]).T / roots[:, None]
    multipliers = nnls(steps, -(mean - mean.mean()) * roots, maxiter=100 * len(lower))[0]
    values = (mean + steps @ multipliers / roots).clip(mean.min(), mean.max())
    while (values[lower] > values[upper]).any():  # By rounding.
        np.maximum.at(values, upper, values[lower])
    return values
