"""The loss of each row, which refinement lowers."""

from dataclasses import replace
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np
from scipy.special import kl_div

from stumpworks.base.target import Target
from stumpworks.engine.kernels.layout import ABSOLUTE, LOGARITHMIC
from stumpworks.tree.builder import TreeBuilder
from stumpworks.tree.leaf_values import group_quantiles

_BRIER_SHARE = 0.15
# Keeps the Poisson loss finite for a count that reaches a leaf of zeros.
_LEAST_RATE = 1e-9
# An outlier is this many times as far from the median as nine in ten of the distinct targets.
_OUTLIER_DISTANCE = 10


def clip_outliers(target: Target) -> Target:
    """Pull gross outliers in to the other targets' range. Without any, return the same object."""
    if target.n_classes:
        return target
    bounds = []
    for values in map(np.unique, target.y.T):
        distances = np.abs(values - np.median(values))
        usual = values[distances <= _OUTLIER_DISTANCE * np.quantile(distances, 0.9, method="lower")]
        bounds.append((usual[0], usual[-1]))
    clipped = target.y.clip(*np.transpose(bounds))
    return target if np.array_equal(clipped, target.y) else replace(target, y=clipped)


def leaf_values(target: Target, leaves: np.ndarray, count: int) -> np.ndarray:
    """Return the (leaves, slots) values that best fit the rows in each leaf."""
    if target.family == ABSOLUTE:
        return group_quantiles(target.y, target.weight, leaves, count, 0.5)
    weight, totals = target.weight, np.bincount(leaves, target.weight, count)
    if target.n_classes:
        sums = [
            np.bincount(leaves * size + y, weight, count * size).reshape(count, size)
            for y, size in zip(target.y.T, target.n_classes, strict=True)
        ]
    else:
        sums = [np.bincount(leaves, y if weight is None else weight * y, count) for y in target.y.T]
    return np.column_stack(sums) / np.where(totals, totals, 1)[:, None]


def likeliest_classes(target: Target, values: np.ndarray) -> np.ndarray:
    """Return the class that each row of ``values`` predicts for each target."""
    ends = pairwise(accumulate(target.n_classes, initial=0))
    return np.array([values[:, start:stop].argmax(axis=1) for start, stop in ends]).T


def row_losses(target: Target, values: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Return each row's weighted loss in its leaf.

    For classes, under either criterion, it counts errors, with some of the Brier score so that
    better probabilities count too.
    """
    if target.n_classes:
        # A row's loss depends only on its leaf and its classes, so it is looked up.
        starts, table = list(accumulate(target.n_classes[:-1], initial=0)), 1 - 2 * values
        table[:, : target.n_classes[0]] += (values**2).sum(axis=1, keepdims=True)
        is_wrong = np.ones(values.shape)
        is_wrong[np.arange(len(values))[:, None], likeliest_classes(target, values) + starts] = 0
        table = is_wrong + _BRIER_SHARE * table
        rows = leaves * values.shape[1]
        parts = zip(starts, target.y.T, strict=True)
        losses = reduce(np.add, (table.ravel()[start:].take(rows + y) for start, y in parts))
    elif target.family == LOGARITHMIC:
        losses = kl_div(target.y, values.clip(min=_LEAST_RATE * values.max())[leaves]).sum(axis=1)
    else:
        errors = target.y - values.take(leaves, axis=0)
        losses = (np.abs(errors) if target.family == ABSOLUTE else errors * errors).sum(axis=1)
    return losses if target.weight is None else losses * target.weight


def fitted_losses(target: Target, leaves: np.ndarray, count: int) -> np.ndarray:
    """Return each row's weighted loss once the leaves are fitted to their rows."""
    return row_losses(target, leaf_values(target, leaves, count), leaves)


def subtree_loss(node: TreeBuilder) -> float:
    """Return the loss of a node's rows once the leaves below it are fitted to them."""
    return float(fitted_losses(node.target, *node.leaves()).sum())


def clear_fall(changes: np.ndarray, caution: float) -> float:
    """Return the sum of the rows' falls in loss, less this many standard errors."""
    return float(changes.sum() - caution * np.sqrt(np.square(changes).sum()))
