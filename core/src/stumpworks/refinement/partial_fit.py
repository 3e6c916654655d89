"""Taking a further batch of rows into a fitted tree."""

from dataclasses import replace

import numpy as np
from scipy.special import kl_div

from stumpworks.base.target import Limits
from stumpworks.engine.kernels.layout import SQUARED
from stumpworks.tree.builder import TreeBuilder
from stumpworks.tree.growth import grow_best_first
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree


def can_grow(tree: Tree, limits: Limits) -> bool:
    """Tell whether a leaf has rows that differ in their targets, and the limits let it be split."""
    is_open = tree.is_leaf & (tree.impurity > 0) & (tree.n_samples >= limits.least_rows_to_split)
    has_room = int(tree.is_leaf.sum()) < limits.max_leaf_nodes
    return has_room and any(is_open[layer].any() for layer in tree.layers[: limits.max_depth])


def update_tree(tree: Tree, batch: Training) -> Tree:
    """Split leaves further on the batch, and pool every node's statistics with the batch's.

    The earlier rows of a leaf that is split are gone. Their weight and value are handed to the
    new leaves in proportion to the batch's, so what they taught is kept.
    """
    top = TreeBuilder(batch, tree)
    root = top.branch
    earlier = {node: index for index, node in enumerate(root.nodes())}
    grown = top.build(grow_best_first(top))
    source = np.array([earlier.get(n, -1) for n in root.nodes()])
    is_new, share = source < 0, np.ones(len(grown))
    for layer in grown.layers[1:]:
        nodes = layer.start + np.flatnonzero(is_new[layer])
        parents = grown.parent[nodes]
        source[nodes] = source[parents]
        share[nodes] = share[parents] * grown.weight[nodes] / grown.weight[parents]

    old_weight, old_value = tree.weight[source] * share, tree.value[source]
    weight = old_weight + grown.weight
    new_part = grown.weight / np.where(weight, weight, 1)
    value = old_value + new_part[:, None] * (grown.value - old_value)

    def around_pooled(impurity: np.ndarray, own: np.ndarray) -> np.ndarray:
        apart = (own - value) ** 2 if batch.target.family == SQUARED else kl_div(own, value)
        # Only a part without weight can be infinitely far from the pooled value.
        return (
            impurity + np.nan_to_num(apart, posinf=0).sum(axis=1) / batch.target.loss_per_impurity
        )

    impurity = (1 - new_part) * around_pooled(tree.impurity[source], old_value)
    impurity += new_part * around_pooled(grown.impurity, grown.value)
    n_samples = grown.n_samples + np.where(is_new, 0, tree.n_samples[source])
    pooled = replace(grown, n_samples=n_samples, weight=weight, impurity=impurity, value=value)
    if not batch.target.n_classes:
        return pooled
    counts = _counts(grown) + np.where(is_new[:, None], 0, _counts(tree)[source])
    return replace(pooled, counts=counts)


def _counts(tree: Tree) -> np.ndarray:
    """Return the rows of each class in each node; zeros if they are not recorded."""
    if tree.counts is not None:
        return tree.counts
    return np.rint(tree.value * tree.n_samples[:, None] * tree.is_plain).astype(np.int64)
