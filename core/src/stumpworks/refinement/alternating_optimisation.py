"""Tree alternating optimisation: each split is refitted, given the subtrees below it."""

import numpy as np

from stumpworks.refinement.losses import (
    clear_fall,
    fitted_losses,
    leaf_values,
    row_losses,
    subtree_loss,
)
from stumpworks.refinement.proposing import Proposer
from stumpworks.refinement.reshaping import remove_dead
from stumpworks.tree.builder import TreeBuilder

_MAX_PASSES = 5
_MAX_ROWS_ASKED = 40_000
_WORTHWHILE = 5e-4
_NEGLIGIBLE = 1e-9


def alternate(top: TreeBuilder, proposer: Proposer, caution: float = 0.0) -> None:
    """Refit every split, from the top down, until two passes in a row gain next to nothing.

    A new test must lower the loss by more than ``caution`` standard errors.
    """
    least, was_idle = _WORTHWHILE * subtree_loss(top), False
    for number in range(_MAX_PASSES):
        splits = (site for site in top.walk() if site.branch.test and len(site.rows))
        idle = sum(_refit(site, proposer, caution, number > 0) for site in splits) <= least
        remove_dead(top)
        if idle and was_idle:
            return
        was_idle = idle


def _refit(site: TreeBuilder, proposer: Proposer, caution: float, shaken: bool) -> float:
    """Seek a test that sends more rows to the side that serves them better; return the fall."""
    target, left = site.target, site.goes_left()
    (on_left, n_left), (on_right, n_right) = (
        site.holding(c).leaves() for c in site.branch.children
    )
    on_right, count = on_right + n_left, n_left + n_right
    values = leaf_values(target, _choose(left, on_left, on_right), count)
    if_left, if_right = row_losses(target, values, on_left), row_losses(target, values, on_right)
    losses, regrets = np.where(left, if_left, if_right), if_left - if_right
    matters = np.abs(regrets) > _NEGLIGIBLE * np.abs(regrets).max()
    if not (matters & (left == (regrets > 0))).any():
        return 0.0
    if (n_matter := np.count_nonzero(matters)) > _MAX_ROWS_ASKED:  # The answer is judged on all.
        matters &= proposer.rng.random(len(matters)) < _MAX_ROWS_ASKED / n_matter
    rows, regrets = site.rows.compress(matters), regrets.compress(matters)
    if shaken:  # Asked the same question again, a stump would give the same answer.
        regrets *= proposer.rng.gamma(2.0, size=len(regrets))
    best, fall = _NEGLIGIBLE * losses.sum(), 0.0
    for test, *_ in proposer.for_sides(rows, regrets, site.path):
        leaves = _choose(site.goes_left(test), on_left, on_right)
        changes = losses - fitted_losses(target, leaves, count)
        merit = clear_fall(changes, caution)
        if merit > best * (1 + _NEGLIGIBLE):
            best, fall, site.branch.test = merit, float(changes.sum()), test
    return fall


def _choose(left: np.ndarray, on_left: np.ndarray, on_right: np.ndarray) -> np.ndarray:
    """Pick each row's leaf by arithmetic: `np.where` is slow on a mask without a pattern."""
    return on_right + left * (on_left - on_right)
