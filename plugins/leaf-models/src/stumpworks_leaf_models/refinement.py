"""Refinement by rollout: other splits are judged by the subtrees that grow beneath them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from stumpworks.toolkit import Training, Tree, TreeBuilder
from stumpworks_leaf_models.growth import Growth
from stumpworks_leaf_models.regression import TERM_PRICE, Regression
from stumpworks_leaf_models.splitting import SPLIT_PRICE

_N_SPLITS, _N_LAYERS = 4, 3


def refine_tree(growth: Growth, search: Callable[[Training], Tree]) -> TreeBuilder:
    """Grow the greedy tree, and replace subtrees from the root down by rivals that cost less."""
    training = growth.problem.training
    size = len(growth.grow(root := TreeBuilder(training)))
    limits = replace(
        training.limits, max_leaf_nodes=max(size, min(2, training.limits.max_leaf_nodes))
    )
    searched = TreeBuilder(training, search(training.derive(limits=limits)))
    for node in root.walk():
        n_leaves = node.branch.count_leaves() if node.depth else training.limits.max_leaf_nodes
        if node.depth >= _N_LAYERS or (node.depth and n_leaves < 3):
            continue
        fit = growth.fit(node)
        least = _cost(growth, node, fit)
        outside = {p: m for p, m in growth.models.items() if not p[:-1].startswith(node.path)}
        for rival in [*([] if node.depth else [searched]), *_other_splits(growth, node, fit)]:
            trial = Growth(growth.problem, dict(outside))
            for inner in (each for each in rival.walk() if each.test is not None):
                trial.model(inner)
            trial.grow(rival, n_leaves)
            if (cost := _cost(trial, rival, fit)) < least - fit.basis.least_gain:
                least, growth.models = cost, trial.models
                node.graft(rival.branch)
    return root


def _other_splits(growth: Growth, node: TreeBuilder, fit: Regression) -> Iterator[TreeBuilder]:
    for split in islice(growth.splits(node, fit), 0 if node.test is None else _N_SPLITS):
        if split.test != node.test:
            rival = TreeBuilder(node.training, rows=node.rows, path=node.path)
            rival.split(split.test, split.left)
            yield rival


def _cost(growth: Growth, top: TreeBuilder, fit: Regression) -> float:
    """Return the deviance of a subtree's leaves, plus the price of those and of their terms."""
    models = [growth.model(node) for node in top.walk() if node.test is None]
    prices = sum(SPLIT_PRICE + TERM_PRICE * len(model.terms) for model in models)
    return sum(model.deviance for model in models) + fit.dispersion * prices
