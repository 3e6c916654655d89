"""The exact search of one feature matrix, for splitters and transformers to call."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from stumpworks.engine.columns import Columns
from stumpworks.engine.growth import STUMP, Growth
from stumpworks.engine.kernels.dividing import open_children
from stumpworks.engine.presorting import kernel_rows, sort_columns
from stumpworks.engine.problem import Limits, Target, kernel_spec
from stumpworks.engine.threads import Threads
from stumpworks.engine.thresholds import round_threshold

_NO_LIMITS = Limits()


class Split(NamedTuple):
    """The best split of a matrix.

    Attributes
    ----------
    feature : int
        The column.
    threshold : float or tuple of float
        Values up to it go left; for a category, the values that go left. Infinity parts the
        present values from the missing ones.
    missing_left : bool
        Whether missing values go left.
    gain : float
        The node's impurity less the weighted mean of its two sides'.
    trust : float
        The share of the gain that chance does not explain; below 1 for many-level categories.
    impurity : tuple of float
        Of the node, the left side and the right side.
    """

    feature: int
    threshold: float | tuple[float, ...]
    missing_left: bool
    gain: float
    trust: float
    impurity: tuple[float, ...]


def best_split(
    X: np.ndarray, target: Target, limits: Limits = _NO_LIMITS, categorical: Sequence[int] = ()
) -> Split | None:
    """Find the best split of a feature matrix, or None if there is none.

    Parameters
    ----------
    X : ndarray of shape (rows, features)
        The features, with NaN where one is missing.
    target : Target
        The same rows' targets, weights and criterion.
    limits : Limits
        Only the least size and weight of a leaf apply.
    categorical : sequence of int
        The columns whose values are levels.
    """
    if not target.is_builtin:
        return cast(Any, target).best_split(X, limits, categorical)
    columns, growth = _one_node(X, target, limits, categorical)
    if not growth.nodes.table[0]["splittable"]:
        return None
    columns.search(growth, 0)
    if growth.nodes.table[0]["gain"] == -np.inf:
        return None
    growth.make_room(columns.n_levels)
    columns.mark(growth, 0)
    open_children(columns.rows, columns.spill, growth.spec, growth.nodes, 0)
    split, sides = read_split(X, columns, growth, 0, target), growth.nodes.table[1:3]
    impurity = sides["loss"] / (sides["weight"] * target.loss_per_impurity)
    return split._replace(impurity=(*split.impurity, *impurity.tolist()))


def read_split(
    X: np.ndarray, columns: Columns, growth: Growth, index: int, target: Target
) -> Split:
    """Describe the split of a node whose sides are marked. It has only the node's own impurity."""
    node = growth.nodes.table[index]
    feature, scale = int(node["column"]), float(node["weight"]) * target.loss_per_impurity
    threshold: float | tuple[float, ...] = np.inf
    if columns.rows.is_category[feature]:
        listed = growth.nodes.level_rows[node["levels_start"] : node["levels_stop"]]
        threshold = tuple(X[listed, feature].tolist())
    elif node["high_row"] >= 0:
        threshold = round_threshold(X[node["low_row"], feature], X[node["high_row"], feature])
    gain, trust, loss = float(node["gain"]) / scale, float(node["trust"]), float(node["loss"])
    return Split(
        feature, threshold, bool(node["missing_left"]), gain / trust, trust, (loss / scale,)
    )


def column_gains(
    X: np.ndarray, target: Target, limits: Limits = _NO_LIMITS, categorical: Sequence[int] = ()
) -> np.ndarray:
    """Return the trusted gain of each column's best split, or ``-inf`` where it has none.

    The parameters are those of `best_split`.
    """
    if not target.is_builtin:
        listed = ((X[:, [j]], [0] if j in categorical else []) for j in range(X.shape[1]))
        splits = (best_split(column, target, limits, levels) for column, levels in listed)
        return np.array([split.gain * split.trust if split else -np.inf for split in splits])
    columns, growth = _one_node(X, target, limits, categorical)
    if not growth.nodes.table[0]["splittable"]:
        return np.full(X.shape[1], -np.inf)
    gains = columns.search(growth, 0, each=True)["gain"]
    return gains / (target.total_weight * target.loss_per_impurity)


def partition_gain(left: np.ndarray, target: Target, limits: Limits = _NO_LIMITS) -> float:
    """Return the gain of sending the rows of a mask left, or ``-inf`` if a side is too small."""
    return score_partition(left, target, limits)[0]


def score_partition(left: np.ndarray, target: Target, limits: Limits) -> tuple[float, float]:
    """Return `partition_gain`, and the scale for ties: a built-in target's impurity."""
    if not sides_allowed(left, target.weight, limits):
        return -np.inf, 0.0
    if not target.is_builtin:
        gain = float(cast(Any, target).partition_gain(left))
        return gain, abs(gain)
    columns, growth = _one_node(np.empty((len(left), 0)), target, limits, ())
    columns.rows.goes_left[:] = left
    table = growth.nodes.table
    table[0]["column"] = STUMP
    open_children(columns.rows, columns.spill, growth.spec, growth.nodes, 0)
    loss, weight = table["loss"], table["weight"]
    if target.l2:
        squares = (growth.nodes.centres[:, : target.n_slots] ** 2).sum(axis=1)
        loss = loss + squares * weight * target.l2 / (weight + target.l2)
    scale = float(weight[0]) * target.loss_per_impurity
    return float(loss[0] - loss[1] - loss[2]) / scale, float(table["loss"][0]) / scale


def sides_allowed(left: np.ndarray, weight: np.ndarray | None, limits: Limits) -> bool:
    """Tell whether both sides of a mask have enough rows and enough weight to be leaves."""
    sizes = weights = np.bincount(left, minlength=2)
    if weight is not None:
        weights = np.bincount(left, weight, minlength=2)
    return sizes.min() >= limits.min_samples_leaf and weights.min() >= limits.least_leaf_weight


def _one_node(
    X: np.ndarray, target: Target, limits: Limits, categorical: Sequence[int]
) -> tuple[Columns, Growth]:
    if X.ndim != 2 or len(X) != len(target.y):
        raise ValueError(f"Expected a matrix of {len(target.y)} rows; got the shape {X.shape}.")
    sizes = Limits(min_samples_leaf=limits.min_samples_leaf, min_weight_leaf=limits.min_weight_leaf)
    rows = kernel_rows(target, sort_columns(X), categorical)
    growth = Growth.at_root(rows, kernel_spec(target, sizes), seed=0, capacity=3)
    return Columns(rows, target, Threads(1)), growth
