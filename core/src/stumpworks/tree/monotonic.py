"""The bounds that monotonic constraints put on the values of nodes."""

import math

import numpy as np

from stumpworks.tree.builder import ColumnTest, TreeBuilder
from stumpworks.tree.leaf_values import group_quantiles

Bounds = tuple[float, float]


def _bounded_value(node: TreeBuilder, bounds: Bounds) -> float:
    """Return the mean or median target, or the share of the second class, within the bounds."""
    target = node.target
    if target.criterion == "absolute_error":
        groups = np.zeros(len(target.y), np.intp)
        value = group_quantiles(target.y, target.weight, groups, 1, 0.5).item()
    else:
        value = np.average(target.labels, weights=target.weight)
    return float(np.clip(value, *bounds))


def child_bounds(node: TreeBuilder, children: list[TreeBuilder], bounds: Bounds) -> list[Bounds]:
    """Return each child's bounds. Beneath a constrained column they meet between the two values."""
    constraints, test = node.training.limits.monotonic_cst, node.test
    if constraints is None or not isinstance(test, ColumnTest) or not constraints[test.column]:
        return [bounds] * len(children)
    border = sum(_bounded_value(child, bounds) for child in children) / 2
    return [(bounds[0], border), (border, bounds[1])][:: int(constraints[test.column])]


def bound_leaves(root: TreeBuilder) -> None:
    """Fix the value of each leaf within its bounds, which makes any tree monotonic."""
    pending = [(root, (-math.inf, math.inf))]
    while pending:
        node, bounds = pending.pop()
        if children := node.children():
            pending += zip(children, child_bounds(node, children, bounds), strict=True)
        else:
            value = _bounded_value(node, bounds)
            node.set_value([1 - value, value] if node.target.n_classes else value)
