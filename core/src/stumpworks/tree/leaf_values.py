"""Values for nodes other than their plain means."""

from dataclasses import replace

import numpy as np

from stumpworks.base.target import Target
from stumpworks.tree.tree import Tree

_TOLERANCE = 1e-12


def group_quantiles(
    y: np.ndarray, weight: np.ndarray | None, groups: np.ndarray, count: int, q: float
) -> np.ndarray:
    """Return the (groups, targets) weighted quantiles of (rows, targets); 0 for an empty group.

    Where ``q`` falls between two values it is their mean, as for the usual median.
    """
    if weight is not None and not weight.all():
        y, weight, groups = (array[weight > 0] for array in (y, weight, groups))
    # Short integers are sorted by radix, in linear time.
    order = groups.astype(np.min_scalar_type(count)).argsort(kind="stable")
    filled = np.flatnonzero(sizes := np.bincount(groups, minlength=count))
    stops = sizes[filled].cumsum()
    starts, quantiles = stops - sizes[filled], np.zeros((count, y.shape[1]))
    # Each group is given a weight of 1, so that a light one is not lost beside a heavy one.
    shares = None if weight is None else weight / np.bincount(groups, weight)[groups]
    bounds = q + _TOLERANCE * max(count, 100) * np.array([[-1], [1]])
    for target, values in enumerate(y.T):
        ordered = values[order]
        for group in map(slice, starts.tolist(), stops.tolist()):
            if shares is not None:
                order[group] = order[group][ordered[group].argsort()]
            ordered[group].sort()
        below = np.arange(len(y) + 1.0) if shares is None else np.r_[0, shares[order].cumsum()]
        marks = below[starts] + bounds * (below[stops] - below[starts])
        places = np.clip(below.searchsorted(marks) - 1, starts, stops - 1)
        quantiles[filled, target] = ordered[places].mean(axis=0)
    return quantiles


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


def with_quantiles(tree: Tree, leaves: np.ndarray, target: Target, q: float) -> Tree:
    """Give every node that rows reach the quantile of their targets."""
    value, at = tree.value.copy(), leaves.copy()
    for layer in reversed(tree.layers):
        here = np.flatnonzero(at >= layer.start)
        if here.size:
            nodes, groups = np.unique(at[here], return_inverse=True)
            part = target.take(here)
            value[nodes] = group_quantiles(part.y, part.weight, groups, len(nodes), q)
            at[here] = tree.parent[at[here]]
    return replace(tree, value=value)


def with_shrinkage(tree: Tree, strength: float) -> Tree:
    """Apply hierarchical shrinkage (Agarwal et al., 2022)."""
    value = tree.value.copy()
    for layer in tree.layers[1:]:
        parents = tree.parent[layer]
        kept = tree.weight[parents] / (tree.weight[parents] + strength)
        value[layer] = value[parents] + kept[:, None] * (tree.value[layer] - tree.value[parents])
    return replace(tree, value=value, is_adjusted=True)
