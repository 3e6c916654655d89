"""Growing a clustering tree, largest node first."""

import numpy as np

from stumpworks.toolkit import Training, Tree, TreeBuilder, grow_best_first
from stumpworks_cluster.principal_components import PrincipalComponents, reciprocal
from stumpworks_cluster.space import Space
from stumpworks_cluster.split_selection import SplitSelector


def grow_clusters(training: Training, selector: SplitSelector) -> tuple[Tree, np.ndarray]:
    """Return the tree, and each node's sum of the columns' spreads, as shares of the root's."""
    space, root = Space.learn(training), TreeBuilder(training)
    weight, spreads = space.weight, {}

    def describe(node: TreeBuilder) -> PrincipalComponents:
        rows = PrincipalComponents(space, node.rows)
        spreads[node.path] = np.append(rows.variances, rows.ginis)
        return rows

    leaves = grow_best_first(
        root,
        select=lambda node: selector.select(describe(node), node),
        priority=lambda node: len(node.rows) if weight is None else weight[node.rows].sum(),
    )
    for leaf in leaves:
        if leaf.path not in spreads:
            describe(leaf)
    by_level = np.array([spreads[path] for path in sorted(spreads, key=lambda p: (len(p), p))])
    return root.build(leaves), by_level @ reciprocal(by_level[0])
