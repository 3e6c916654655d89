"""Growing a clustering tree, largest node first."""

import heapq
from dataclasses import dataclass, replace

import numpy as np

from stumpworks.toolkit import Training, Tree, assemble_tree
from stumpworks_cluster.dividing import Divider
from stumpworks_cluster.fitting import Division, Site
from stumpworks_cluster.principal_components import Cloud, reciprocal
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
    return replace(
        assemble_tree([node.division and node.division.test for node in nodes]),
        n_samples=np.array([node.n_samples for node in nodes], np.int64),
        weight=np.array([node.weight for node in nodes], np.float64),
        impurity=np.array([node.spreads for node in nodes]) @ reciprocal(nodes[0].spreads),
    )
