"""Moving a tree's leaves to where they do most good: removing splits, and growing new ones."""

import heapq
import itertools

import numpy as np

from stumpworks.engine.grower import Training
from stumpworks.engine.kernels.layout import TIE
from stumpworks.engine.search import sides_allowed
from stumpworks.refinement.draft import Draft, send_left
from stumpworks.refinement.losses import fitted_losses
from stumpworks.refinement.proposing import Candidate, Proposer


def subtree_loss(node: Draft, training: Training, rows: np.ndarray) -> float:
    """Return the loss of these rows in a subtree whose leaves are fitted to them."""
    return float(fitted_losses(training.target.take(rows), *node.leaves(training, rows)).sum())


def remove_dead(root: Draft, training: Training) -> None:
    """Replace each split that the tree's limits forbid by its larger side."""
    limits, weight = training.limits, training.target.weight
    for node, rows, _ in root.route(training):
        while node.test is not None:
            left = send_left(node.test, training, rows)
            if len(rows) >= limits.min_samples_split and sides_allowed(
                left, None if weight is None else weight[rows], limits
            ):
                break
            node.become(node.children[0 if 2 * left.sum() > len(rows) else 1])


def cut_back(root: Draft, training: Training, max_leaves: int, price: float) -> None:
    """Remove the least useful leaf, while there are too many or one saves less than its price."""
    n_leaves, known = len(root.nodes()) // 2 + 1, {}
    while True:
        options = []
        for node, rows, path in root.route(training):
            if any(child.test is None for child in node.children):
                # The leaf's rows go to its sibling, which may itself be split.
                heir = node.children[node.children[0].test is None]
                key = node, len(rows), len(node.nodes())
                if key not in known:
                    known[key] = subtree_loss(heir, training, rows) - subtree_loss(
                        node, training, rows
                    )
                options.append((known[key], path, node, heir))
        if not options:
            return
        removed: list[str] = []
        for cost, path, node, heir in sorted(options, key=lambda option: option[:2]):
            related = any(path.startswith(other) or other.startswith(path) for other in removed)
            if related or (n_leaves <= max_leaves and cost > price):
                break
            node.become(heir)
            removed.append(path)
            n_leaves -= 1
        if not removed:
            return


def regrow(root: Draft, proposer: Proposer, max_leaves: int) -> None:
    """Split leaves, best first, until there are this many or the tree's limits allow no more."""
    training, limits = proposer.training, proposer.training.limits
    least = limits.min_impurity_decrease * training.target.total_weight
    waiting: list[tuple[float, int, Draft, np.ndarray, str, Candidate]] = []
    arrival = itertools.count()

    def examine(leaf: Draft, rows: np.ndarray, path: str) -> None:
        if len(rows) < limits.min_samples_split or len(path) >= limits.max_depth:
            return
        target, best = training.target.take(rows), None
        if (target.y == target.y[0]).all():
            return
        for each in proposer.for_leaf(rows, path):
            if best is None or each.gain * each.trust > best.gain * best.trust * (1 + TIE):
                best = each
        if best and (gain := max(best.gain, 0) * target.total_weight) >= least:
            heapq.heappush(waiting, (-gain * best.trust, next(arrival), leaf, rows, path, best))

    leaves = [place for place in root.route(training) if place[0].test is None]
    n_leaves = len(leaves)
    while n_leaves < max_leaves:
        for place in leaves:
            examine(*place)
        if not waiting:
            return
        _, _, node, rows, path, best = heapq.heappop(waiting)
        node.test, node.children = best.test, (Draft(), Draft())
        left = send_left(best.test, training, rows)
        leaves = [
            (node.children[0], rows[left], path + "l"),
            (node.children[1], rows[~left], path + "r"),
        ]
        n_leaves += 1
