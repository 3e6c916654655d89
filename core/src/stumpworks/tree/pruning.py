"""Cutting back a fitted tree."""

import numpy as np

from stumpworks.engine.kernels.layout import TIE
from stumpworks.tree.tree import Tree


def prune_by_cost(tree: Tree, alpha: float) -> Tree:
    """Return the smallest subtree that minimises mean impurity plus ``alpha`` for each leaf."""
    as_leaf = tree.impurity * tree.weight / tree.weight[0] + alpha
    cost, collapse = as_leaf.copy(), np.zeros(len(tree), bool)
    for nodes in tree.splits_upwards():
        as_split = cost[tree.left[nodes]] + cost[tree.left[nodes] + 1]
        collapse[nodes] = as_leaf[nodes] <= as_split * (1 + TIE)
        cost[nodes] = np.minimum(as_leaf[nodes], as_split)
    return tree.subtree(leaves=collapse)


def prune_alike(tree: Tree, predictions: np.ndarray) -> Tree:
    """Collapse each subtree whose leaves agree, given a (nodes, targets) matrix of predictions."""
    uniform = tree.is_leaf.copy()
    for nodes in tree.splits_upwards():
        uniform[nodes] = True
        for children in tree.left[nodes], tree.left[nodes] + 1:
            same = (predictions[children] == predictions[nodes]).all(axis=1)
            uniform[nodes] &= uniform[children] & same
    return tree.subtree(leaves=uniform)
