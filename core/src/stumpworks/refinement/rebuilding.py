"""The search for a better shape, which refitting single splits cannot find."""

import math

import numpy as np

from stumpworks.refinement.alternating_optimisation import alternate
from stumpworks.refinement.draft import Draft, Site
from stumpworks.refinement.losses import (
    clear_fall,
    fitted_losses,
    leaf_values,
    likeliest_classes,
    subtree_loss,
)
from stumpworks.refinement.proposing import Proposer
from stumpworks.refinement.reshaping import cut_back, regrow

_MAX_ROUNDS = 4
_OVERGROWTH = 1.25


def rebuild(top: Site, proposer: Proposer, max_leaves: int, price: float) -> None:
    """Try each subtree grown anew, then leaves moved between subtrees, while that clearly pays."""
    for _ in range(_MAX_ROUNDS):
        before = fitted_losses(top.target, *top.leaves())
        for site in top.walk():
            if (size := site.node.count_leaves()) > 2 and len(site.rows):
                _challenge(site, _fresh_start(site), proposer, size, price)
        _challenge(top, top.holding(top.node.copy()), proposer, max_leaves, price)
        if clear_fall(before - fitted_losses(top.target, *top.leaves()), 1.0) <= 0:
            return


def keep_better(site: Site, rival: Draft, price: float) -> None:
    """Put a rival in a site if it loses less, at a price for each leaf."""
    old, new = (
        subtree_loss(site.holding(n)) + price * n.count_leaves() for n in (site.node, rival)
    )
    if new < old * (1 - 1e-9):
        site.node.become(rival)


def _fresh_start(site: Site) -> Site:
    """Return one leaf. Classes that the subtree has no leaf for are lost anyway, and left out."""
    target, rows = site.target, site.rows
    if len(target.n_classes) == 1:
        predicted = likeliest_classes(target, leaf_values(target, *site.leaves()))
        rows = rows[np.isin(target.labels, predicted)]
    return Site(Draft(), site.training, rows, site.path)


def _challenge(site: Site, start: Site, proposer: Proposer, size: int, price: float) -> None:
    """Grow too many leaves, let the splits adapt to them, and keep the most useful."""
    # Gini peels off one class at a time, where entropy finds groups of classes.
    criterion = "entropy" if site.training.target.n_classes else None
    regrow(start, proposer, math.ceil(size * _OVERGROWTH), criterion)
    trial = site.holding(start.node)
    alternate(trial, proposer)
    cut_back(trial, size, price)
    alternate(trial, proposer)
    keep_better(site, trial.node, price)
