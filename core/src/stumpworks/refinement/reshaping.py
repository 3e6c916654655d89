"""Moving a tree's leaves to where they do most good: removing splits, and growing new ones."""

import heapq
import itertools

from stumpworks.engine.kernels.layout import TIE
from stumpworks.engine.search import sides_allowed
from stumpworks.refinement.draft import Draft, Site
from stumpworks.refinement.losses import subtree_loss
from stumpworks.refinement.proposing import Proposer
from stumpworks.tree.builder import Test


def remove_dead(top: Site) -> None:
    """Replace each split that the tree's limits forbid by its larger side."""
    limits, weight = top.training.limits, top.training.target.weight
    for site in top.walk():
        while site.node.test is not None:
            left, weights = site.goes_left(), None if weight is None else weight[site.rows]
            if len(left) >= limits.min_samples_split and sides_allowed(left, weights, limits):
                break
            site.node.become(site.node.children[0 if 2 * left.sum() > len(left) else 1])


def cut_back(top: Site, max_leaves: int, price: float) -> None:
    """Remove the least useful leaf, while there are too many or one saves less than its price."""
    n_leaves, costs = top.node.count_leaves(), {}
    while True:
        options = []
        for site in top.walk():
            node = site.node
            if any(child.test is None for child in node.children):
                # The leaf's rows go to its sibling, which may itself be split.
                heir = node.children[node.children[0].test is None]
                key = node, len(site.rows), node.count_leaves()
                if key not in costs:
                    costs[key] = subtree_loss(site.holding(heir)) - subtree_loss(site)
                options.append((costs[key], site.path, node, heir))
        removed: list[str] = []
        for cost, path, node, heir in sorted(options, key=lambda option: option[:2]):
            if n_leaves <= max_leaves and cost > price:
                break
            if not any(path.startswith(other) or other.startswith(path) for other in removed):
                node.become(heir)
                removed.append(path)
                n_leaves -= 1
            elif n_leaves > max_leaves:
                break  # Its cost has changed, and it may still be the cheapest.
        if not removed:
            return


def regrow(top: Site, proposer: Proposer, max_leaves: int, criterion: str | None = None) -> None:
    """Split leaves, best first, until there are this many or the tree's limits allow no more."""
    whole, limits = top.training.target, top.training.limits
    waiting: list[tuple[float, int, Site, Test]] = []
    arrival = itertools.count()

    def examine(site: Site) -> None:
        target, best = site.target, None
        if len(site.rows) < limits.min_samples_split or len(site.path) >= limits.max_depth:
            return
        if (target.y == target.y[0]).all():
            return
        for each in proposer.for_leaf(site, criterion or whole.criterion):
            if best is None or each.gain * each.trust > best.gain * best.trust * (1 + TIE):
                best = each
        if best is not None:
            gain = max(best.gain, 0) * target.total_weight
            if gain >= limits.min_impurity_decrease * whole.total_weight:
                heapq.heappush(waiting, (-gain * best.trust, next(arrival), site, best.test))

    fresh = [site for site in top.walk() if site.node.test is None]
    for _ in range(len(fresh), max_leaves):
        for site in fresh:
            examine(site)
        if not waiting:
            return
        _, _, site, test = heapq.heappop(waiting)
        site.node.test, site.node.children = test, (Draft(), Draft())
        fresh = site.children()
