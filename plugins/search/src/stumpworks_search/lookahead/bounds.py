"""The bounds that monotonic constraints put on the values of nodes."""

import math

import numpy as np

from stumpworks.toolkit import ColumnTest, TreeBuilder

Bounds = tuple[float, float]
UNBOUNDED: Bounds = -math.inf, math.inf


def bounded_mean(node: TreeBuilder, bounds: Bounds) -> float:
    """Return the mean target, or the share of the second class, within the bounds."""
    return float(np.clip(np.average(node.target.labels, weights=node.target.weight), *bounds))


def child_bounds(node: TreeBuilder, children: list[TreeBuilder], bounds: Bounds) -> list[Bounds]:
    """Return each child's bounds. Beneath a constrained column they meet between the two values."""
    constraints, test = node.training.limits.monotonic_cst, node.test
    if constraints is None or not isinstance(test, ColumnTest) or not constraints[test.column]:
        return [bounds] * len(children)
    border = sum(bounded_mean(child, bounds) for child in children) / 2
    return [(bounds[0], border), (border, bounds[1])][:: int(constraints[test.column])]


def bound_leaves(root: TreeBuilder) -> None:
    """Fix the value of each leaf within its bounds, which makes any tree monotonic."""
    pending = [(root, UNBOUNDED)]
    while pending:
        node, bounds = pending.pop()
        if children := node.children():
            pending += zip(children, child_bounds(node, children, bounds), strict=True)
        else:
            value = bounded_mean(node, bounds)
            node.set_value([1 - value, value] if node.target.n_classes else value)
