"""Values for nodes other than their plain means."""

from dataclasses import replace

import numpy as np

from stumpworks.engine.problem import Target
from stumpworks.tree.tree import Tree

_TOLERANCE = 1e-12


def group_quantiles(target: Target, groups: np.ndarray, count: int, level: float) -> np.ndarray:
    """Return the weighted quantile of each target in each group; arbitrary for an empty group.

    Where the level falls between two values it is their mean, as for the usual median.
    """
    weight = np.ones(len(groups)) if target.weight is None else target.weight
    totals = np.bincount(groups, weight, count)
    # Each group is given a weight of 1, so that a light one is not lost beside a heavy one.
    shares, sizes = weight / totals[groups], np.bincount(groups, minlength=count)
    goals = np.cumsum(sizes > 0) - 1 + level
    slack, last = _TOLERANCE * max(count, 100), np.cumsum(sizes) - 1
    columns = []
    for y in target.y.T:
        order = np.lexsort((y, groups))
        places = np.searchsorted(np.cumsum(shares[order]), [goals - slack, goals + slack])
        columns.append(y[order[places.clip(last - sizes + 1, last)]].mean(axis=0))
    return np.column_stack(columns)


def count_classes(tree: Tree, leaves: np.ndarray, target: Target) -> np.ndarray | None:
    """Return the number of rows of each class in each node; None for regression."""
    if not target.n_classes:
        return None
    slots = target.y.astype(np.intp) + np.cumsum((0, *target.n_classes[:-1]))
    cells = (leaves[:, None] * target.n_slots + slots).ravel()
    counts = np.bincount(cells, minlength=len(tree) * target.n_slots).reshape(len(tree), -1)
    for nodes in tree.splits_upwards():
        counts[nodes] = counts[tree.left[nodes]] + counts[tree.left[nodes] + 1]
    return counts.astype(np.int64, copy=False)


def with_quantiles(tree: Tree, leaves: np.ndarray, target: Target, level: float) -> Tree:
    """Give every node that rows reach the quantile of their targets."""
    value, at = tree.value.copy(), leaves.copy()
    for layer in reversed(tree.layers):
        here = np.flatnonzero(at >= layer.start)
        if here.size:
            nodes, groups = np.unique(at[here], return_inverse=True)
            value[nodes] = group_quantiles(target.take(here), groups, len(nodes), level)
            at[here] = tree.parent[at[here]]
    return replace(tree, value=value)


def with_shrinkage(tree: Tree, strength: float) -> Tree:
    """Damp each step from a parent's value to its child's, the more the lighter the parent."""
    value = tree.value.copy()
    for layer in tree.layers[1:]:
        parents = tree.parent[layer]
        kept = tree.weight[parents] / (tree.weight[parents] + strength)
        value[layer] = value[parents] + kept[:, None] * (tree.value[layer] - tree.value[parents])
    return replace(tree, value=value, is_adjusted=True)
