"""Greedy growth: the best-first loop, and the compiled shortcut for ``axis`` alone."""

import heapq
import itertools
import math
from collections.abc import Callable

import numpy as np

from stumpworks.base.search import BaseSearch
from stumpworks.engine.kernels.layout import TIE
from stumpworks.tree.builder import TreeBuilder
from stumpworks.tree.compiled_growth import Grower, PresortedSearch
from stumpworks.tree.split_selection import Candidate, ask_stumps
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

Selector = Callable[[TreeBuilder], Candidate | None]


class GreedySearch(BaseSearch):
    """Give each node its best split, and split first the node that gains most.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984). Classification and Regression Trees.
    """

    keeps_constraints = serves_any_task = True

    def search(self, training: Training) -> Tree:
        """Grow the tree."""
        return grow_tree(training)


def grow_tree(training: Training) -> Tree:
    """Grow a tree greedily. With ``axis`` alone, all of the work is compiled."""
    with training.threads() as threads:
        if training.is_compiled:
            prepared = training.prepare(threads)
            columns = prepared.for_tree(training.target, threads, last=True)
            return Grower(training, columns, prepared.bins).grow()
        sorts = training.flat.size and training.target.is_builtin
        presorted = PresortedSearch(training, threads) if sorts else None

        def select(node: TreeBuilder) -> Candidate | None:
            if presorted:
                presorted.visit(node.rows, node.path)
            return best_candidate(node, presorted)

        root = TreeBuilder(training)
        return root.build(grow_best_first(root, select=select))


def best_candidate(node: TreeBuilder, presorted: PresortedSearch | None = None) -> Candidate | None:
    """Return a node's best split, if it gains enough. The first stump listed wins a tie."""
    training, target = node.training, node.target
    if target.is_builtin and not np.count_nonzero(target.y != target.y[0]):
        return None
    best = None
    for each in ask_stumps(training, node.rows, node.path, presorted=presorted, target=target):
        if best is None or each.gain * each.trust > best.gain * best.trust + TIE * each.impurity:
            best = each
    least = training.limits.min_impurity_decrease * training.target.total_weight
    if best and (best.gain + TIE * best.impurity) * target.total_weight >= least:
        return best
    return None


def grow_best_first(
    top: TreeBuilder,
    max_leaves: int | None = None,
    select: Selector = best_candidate,
    priority: Callable[[TreeBuilder], float] | None = None,
) -> list[TreeBuilder]:
    """Split the leaves below a node, best first, and return those that it ends with.

    Only leaves that ``max_depth`` and the least sizes allow to be split are examined.

    Parameters
    ----------
    top : TreeBuilder
        The node. It is changed in place.
    max_leaves : int, optional
        The most leaves below it. By default, the tree's ``max_leaf_nodes``.
    select : callable, optional
        Returns a leaf's `Candidate`, or None to leave it. By default, the stumps' best split.
    priority : callable, optional
        Ranks a leaf, highest first; ``select`` is then called only on the leaf's turn. By
        default, leaves rank by their split's trusted gain times their weight. The oldest wins ties.
    """
    limits, arrival = top.training.limits, itertools.count()
    max_leaves = limits.max_leaf_nodes if max_leaves is None else max_leaves
    # If every leaf will be split, the newest goes first: what stumps cached of it is still there.
    any_order = max_leaves >= len(top.rows)
    waiting: list[tuple[float, int, TreeBuilder, Candidate | None]] = []
    fresh = [node for node in top.walk() if node.test is None]
    leaves = {node.path: node for node in fresh}
    least_rows = limits.least_rows_to_split
    while len(leaves) < max_leaves:
        for node in fresh:
            if len(node.rows) < least_rows or node.depth >= limits.max_depth:
                continue
            found, number = None, next(arrival)
            if priority:
                rank = priority(node)
            elif found := select(node):
                rank = number if any_order else _weighted_gain(found, node)
            else:
                continue
            heapq.heappush(waiting, (-rank, number, node, found))
        if not waiting:
            break
        _, _, node, found = heapq.heappop(waiting)
        fresh = []
        if found := found or select(node):
            fresh = node.split(found.test, found.left)
            del leaves[node.path]
            leaves[fresh[0].path], leaves[fresh[1].path] = fresh
    return list(leaves.values())


def _weighted_gain(found: Candidate, node: TreeBuilder) -> float:
    """In single precision, as the kernels rank nodes, so that rounding noise breaks no tie."""
    gain = found.gain * found.trust
    if gain <= TIE * found.impurity:
        return 0.0
    mantissa, exponent = math.frexp(gain * node.target.total_weight)
    return math.ldexp(np.float32(mantissa), exponent)
