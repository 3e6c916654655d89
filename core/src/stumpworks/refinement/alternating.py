"""Tree alternating optimisation: each split is refitted, given the subtrees below it."""

import numpy as np

from stumpworks.refinement.draft import Draft, send_left
from stumpworks.refinement.losses import fitted_losses, leaf_values, row_losses
from stumpworks.refinement.proposing import Proposer

P: dict = dict(  # noqa: C408
    z=0.0, pen=10.0, rounds=2, extra=0.5, passes=4, tol=1e-3, N=6000, small=5000, ent=0
)
_NEGLIGIBLE = 1e-9


def refit_splits(root: Draft, proposer: Proposer) -> float:
    """Refit every split once, from the root down, and return the fall in loss."""
    training, fall = proposer.training, 0.0
    for node, rows, path in root.route(training):
        if node.test is not None and len(rows):
            fall += _refit_split(node, rows, path, proposer)
    return fall


def _refit_split(node: Draft, rows: np.ndarray, path: str, proposer: Proposer) -> float:
    assert node.test is not None
    training = proposer.training
    target = training.target.take(rows)
    (on_left, n_left), (on_right, n_right) = (c.leaves(training, rows) for c in node.children)
    on_right, count = on_right + n_left, n_left + n_right
    left = send_left(node.test, training, rows)
    values = leaf_values(target, np.where(left, on_left, on_right), count)
    if_left, if_right = row_losses(target, values, on_left), row_losses(target, values, on_right)
    losses, regrets = np.where(left, if_left, if_right), if_left - if_right
    matters = np.abs(regrets) > _NEGLIGIBLE * np.abs(regrets).max()
    if not (matters & (left == (regrets > 0))).any():
        return 0.0
    best, fall = _NEGLIGIBLE * losses.sum(), 0.0
    for test, _, _ in proposer.for_sides(rows[matters], regrets[matters], path):
        leaves = np.where(send_left(test, training, rows), on_left, on_right)
        changes = losses - fitted_losses(target, leaves, count)
        merit = changes.sum() - P["z"] * np.linalg.norm(changes)
        if merit > best:
            best, fall, node.test = merit, float(changes.sum()), test
    return fall
