"""Moving a later split up the tree, which refitting single splits cannot do."""

import heapq
from dataclasses import replace

import numpy as np

from stumpworks.refinement.losses import fitted_losses, subtree_loss
from stumpworks.tree.builder import Branch, TreeBuilder
from stumpworks.tree.tree import Tree
from stumpworks.tree.tree_factory import TreeFactory

_MAX_TESTS = 15
_MAX_ROWS_GROWN = 3000


def rotate(top: TreeBuilder, rng: np.random.Generator) -> None:
    """Try each split of a subtree at its top, with greedy trees of ``axis`` beneath it."""
    for node in top.walk():
        if (size := node.branch.count_leaves()) <= 2:
            continue
        whole, limits = node.training.take(node.rows), node.training.limits
        some = np.sort(rng.permutation(len(node.rows))[:_MAX_ROWS_GROWN])
        below = replace(
            limits, max_leaf_nodes=size - 1, max_depth=limits.max_depth - node.depth - 1
        )
        target = whole.target.take(some)
        if target.n_classes:  # Gini peels off one class at a time; entropy finds groups of them.
            target = replace(target, criterion="entropy")
        factory = TreeFactory(whole.take(some).derive(target=target, limits=below))
        least, best = subtree_loss(node) * (1 - 1e-9), node.branch
        tests = dict.fromkeys(branch.test for branch in node.branch.nodes() if branch.test)
        for test in list(tests)[:_MAX_TESTS]:
            left = node.goes_left(test)
            if not 0 < left[some].sum() < len(some):
                continue
            weights = (
                side[some] * (1.0 if target.weight is None else target.weight)
                for side in (left, ~left)
            )
            trees = [factory.grow(replace(target, weight=each), whole.seed) for each in weights]
            trees = _share_splits(trees, size - 2)
            on_left, on_right = (tree.apply(whole.data, whole.schema) for tree in trees)
            leaves = np.where(left, on_left, on_right + len(trees[0]))
            if (loss := fitted_losses(whole.target, leaves, sum(map(len, trees))).sum()) < least:
                least, best = loss * (1 - 1e-9), Branch(test, tuple(map(Branch.of, trees)))
        node.branch.become(best)


def _share_splits(trees: list[Tree], count: int) -> list[Tree]:
    """Cut trees back to the splits that best-first growth of them all would make first."""
    gains, is_leaf = [tree.gains() for tree in trees], [np.ones(len(tree), bool) for tree in trees]
    waiting = sorted((-own[0], side, 0) for side, own in enumerate(gains))
    for _ in range(count):
        if not waiting[0][0]:
            break
        _, side, node = heapq.heappop(waiting)
        is_leaf[side][node] = False
        for child in trees[side].left[node] + np.arange(2):
            heapq.heappush(waiting, (-gains[side][child], side, child))
    return [tree.subtree(0, leaves) for tree, leaves in zip(trees, is_leaf, strict=True)]
