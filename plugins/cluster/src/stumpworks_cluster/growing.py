"""Growing a clustering tree, largest node first."""

import numpy as np

from stumpworks.toolkit import Training, Tree, TreeBuilder, grow_best_first
from stumpworks_cluster.principal_components import PrincipalComponents, reciprocal
from stumpworks_cluster.space import Space
from stumpworks_cluster.split_selection import SplitSelector


def grow_clusters(
    training: Training, selector: SplitSelector
) -> tuple[Tree, np.ndarray, np.ndarray]:
    """Return the tree, each node's spread, and each row's leaf counted from the left.

    A node's spread is the sum of its columns' variances or impurities, as shares of the root's.
    """
    space, root = Space.learn(training), TreeBuilder(training)
    weight, spreads = space.weight, {}

    def describe(node: TreeBuilder) -> PrincipalComponents:
        rows = PrincipalComponents(space, node.rows)
        spreads[node.path] = np.concatenate([rows.variances, rows.ginis])
        return rows

    leaves = grow_best_first(
        root,
        select=lambda node: selector.select(describe(node), node),
        priority=lambda node: len(node.rows) if weight is None else weight[node.rows].sum(),
    )
    labels = np.empty(len(root.rows), np.intp)
    for label, leaf in enumerate(sorted(leaves, key=lambda node: node.path)):
        labels[leaf.rows] = label
        if leaf.path not in spreads:
            describe(leaf)
    by_node = np.array([spreads[path] for path in sorted(spreads, key=lambda p: (len(p), p))])
    return root.build(leaves), by_node @ reciprocal(by_node[0]), labels
