"""Removing the splits that do least good."""

from stumpworks.engine.search import sides_allowed
from stumpworks.refinement.losses import subtree_loss
from stumpworks.tree.builder import TreeBuilder


def remove_dead_branches(top: TreeBuilder) -> None:
    """Replace each split that the tree's limits forbid by its larger side."""
    limits, weight = top.training.limits, top.training.target.weight
    for node in top.walk():
        while node.branch.test is not None:
            left, weights = node.goes_left(), None if weight is None else weight[node.rows]
            if len(left) >= limits.min_samples_split and sides_allowed(left, weights, limits):
                break
            node.branch.become(node.branch.children[0 if 2 * left.sum() > len(left) else 1])


def prune_leaves(top: TreeBuilder, max_leaves: int, price: float) -> None:
    """Remove the least useful leaf, while there are too many or one saves less than its price."""
    n_leaves, costs = top.branch.count_leaves(), {}
    while True:
        options = []
        for node in top.walk():
            branch = node.branch
            if any(child.test is None for child in branch.children):
                # The leaf's rows go to its sibling, which may itself be split.
                heir = branch.children[branch.children[0].test is None]
                key = branch, len(node.rows), branch.count_leaves()
                if key not in costs:
                    costs[key] = subtree_loss(node.holding(heir)) - subtree_loss(node)
                options.append((costs[key], node.path, branch, heir))
        removed: list[str] = []
        for cost, path, branch, heir in sorted(options, key=lambda option: option[:2]):
            if n_leaves <= max_leaves and cost > price:
                break
            if not any(path.startswith(other) or other.startswith(path) for other in removed):
                branch.become(heir)
                removed.append(path)
                n_leaves -= 1
            elif n_leaves > max_leaves:
                break  # Its cost has changed, and it may still be the cheapest.
        if not removed:
            return
