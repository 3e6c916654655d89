"""The search for a better shape, which refitting single splits cannot find."""

import math
from dataclasses import replace

import numpy as np

from stumpworks.refinement.alternating_optimisation import alternate
from stumpworks.refinement.losses import (
    clear_fall,
    fitted_losses,
    leaf_values,
    likeliest_classes,
    subtree_loss,
)
from stumpworks.refinement.proposing import Proposer
from stumpworks.refinement.reshaping import cut_back
from stumpworks.tree.builder import Branch, TreeBuilder
from stumpworks.tree.growth import grow_best_first

_MAX_ROUNDS = 4
_OVERGROWTH = 1.25


def rebuild(top: TreeBuilder, proposer: Proposer, max_leaves: int, price: float) -> None:
    """Try each subtree grown anew, then leaves moved between subtrees, while that clearly pays."""
    for _ in range(_MAX_ROUNDS):
        before = fitted_losses(top.target, *top.leaves())
        for site in top.walk():
            if (size := site.branch.count_leaves()) > 2 and len(site.rows):
                _challenge(site, _fresh_start(site), proposer, size, price)
        _challenge(top, top.holding(top.branch.copy()), proposer, max_leaves, price)
        if clear_fall(before - fitted_losses(top.target, *top.leaves()), 1.0) <= 0:
            return


def keep_better(site: TreeBuilder, rival: Branch, price: float) -> None:
    """Put a rival in a site if it loses less, at a price for each leaf."""
    old, new = (
        subtree_loss(site.holding(n)) + price * n.count_leaves() for n in (site.branch, rival)
    )
    if new < old * (1 - 1e-9):
        site.branch.become(rival)


def _fresh_start(site: TreeBuilder) -> TreeBuilder:
    """Return one leaf. Classes that the subtree has no leaf for are lost anyway, and left out."""
    target, rows = site.target, site.rows
    if len(target.n_classes) == 1:
        predicted = likeliest_classes(target, leaf_values(target, *site.leaves()))
        rows = rows[np.isin(target.labels, predicted)]
    return TreeBuilder(site.training, None, rows, site.path)


def _challenge(
    site: TreeBuilder, start: TreeBuilder, proposer: Proposer, size: int, price: float
) -> None:
    """Grow too many leaves, let the splits adapt to them, and keep the most useful."""
    # Gini peels off one class at a time, where entropy finds groups of classes.
    if (target := site.training.target).n_classes:
        by_entropy = site.training.derive(target=replace(target, criterion="entropy"))
        start = TreeBuilder(by_entropy, start.branch, start.rows, start.path)
    grow_best_first(start, math.ceil(size * _OVERGROWTH))
    trial = site.holding(start.branch)
    alternate(trial, proposer)
    cut_back(trial, size, price)
    alternate(trial, proposer)
    keep_better(site, trial.branch, price)
