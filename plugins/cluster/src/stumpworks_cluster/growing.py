"""Growing a clustering tree, largest node first."""

import heapq
from dataclasses import dataclass

import numpy as np

from stumpworks.toolkit import Training, Tree
from stumpworks_cluster.cloud import Cloud, reciprocal
from stumpworks_cluster.dividing import Divider
from stumpworks_cluster.fitting import Division, Site
from stumpworks_cluster.space import Space


@dataclass
class _Node:
    path: str
    n_samples: int
    weight: float
    spreads: np.ndarray  # Of each column.
    division: Division | None = None


def grow_clusters(training: Training, divider: Divider) -> Tree:
    """Return a tree whose impurity sums the columns' spreads, each as a share of the root's."""
    space, limits, weight = Space.learn(training), training.limits, training.target.weight
    least_rows = max(limits.min_samples_split, 2 * limits.min_samples_leaf)
    nodes: list[_Node] = []
    waiting: list[tuple[float, int, Cloud]] = []

    def add(path: str, rows: np.ndarray) -> None:
        cloud = Cloud(space, rows)
        if len(rows) >= least_rows and len(path) <= limits.max_depth:
            heapq.heappush(waiting, (-cloud.size, len(nodes), cloud))
        total = len(rows) if weight is None else weight[rows].sum()
        nodes.append(_Node(path, len(rows), total, np.append(cloud.variances, cloud.ginis)))

    add("R", np.arange(len(training.target.y)))
    while waiting and (len(nodes) + 1) // 2 < limits.max_leaf_nodes:
        _, index, cloud = heapq.heappop(waiting)
        node = nodes[index]
        if division := divider.divide(cloud, Site(training, cloud.rows, node.path)):
            node.division = division._replace(left=np.empty(0, bool))
            add(node.path + "l", cloud.rows[division.left])
            add(node.path + "r", cloud.rows[~division.left])
    return _flatten(sorted(nodes, key=lambda node: (len(node.path), node.path)))


def _flatten(nodes: list[_Node]) -> Tree:
    """Lay out nodes that are in level order."""
    count, levels, stumps = len(nodes), list[float](), {}
    column, threshold = np.full(count, -1, np.int32), np.zeros(count)
    missing_left, n_levels = np.zeros(count, bool), np.zeros(count, np.int32)
    for index, node in enumerate(nodes):
        if node.division and (test := node.division.test):
            column[index], missing_left[index] = test.feature, test.missing_left
            if isinstance(test.threshold, tuple):
                threshold[index], n_levels[index] = np.nan, len(test.threshold)
                levels += test.threshold
            else:
                threshold[index] = test.threshold
        elif node.division:
            stumps[index] = node.division.placed
    inner = np.array([node.division is not None for node in nodes])
    return Tree(
        left=np.where(inner, 2 * np.cumsum(inner) - 1, -1).astype(np.int32),
        column=column,
        threshold=threshold,
        missing_left=missing_left,
        n_levels=n_levels,
        n_samples=np.array([node.n_samples for node in nodes], np.int64),
        weight=np.array([node.weight for node in nodes], np.float64),
        impurity=np.array([node.spreads for node in nodes]) @ reciprocal(nodes[0].spreads),
        value=np.zeros((count, 1)),
        levels=np.array(levels, np.float64),
        stumps=stumps,
    )
