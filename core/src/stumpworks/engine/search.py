"""The exact search of one feature matrix, for splitters and transformers to call."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.engine.growth import STUMP, Growth
from stumpworks.engine.kernels.dividing import mark_sides, open_children
from stumpworks.engine.kernels.layout import Medians, Record, Rows, Scratch
from stumpworks.engine.kernels.search import choose_split, search_columns
from stumpworks.engine.presorting import count_levels, kernel_rows, new_scratch, sort_columns
from stumpworks.engine.problem import kernel_spec
from stumpworks.engine.task_search import TaskScorer
from stumpworks.engine.thresholds import round_threshold

_NO_LIMITS = Limits()
_SCORED = "_last_partition"  # Cached on a target, beside its cached properties.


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
        if (best := TaskScorer(target, limits).best(X, categorical)) is None:
            return None
        j, own = best
        gain = own.score / target.total_weight
        return Split(j, own.threshold, own.missing_left, gain, own.trust, (gain, 0.0, 0.0))
    rows, memory, growth, found = _search(X, target, limits, categorical, each=False)
    spec, nodes, node = growth.spec, growth.nodes, growth.nodes.table[0]
    choose_split(found, len(found), node)
    if node["gain"] == -np.inf:
        return None
    growth.make_room(len(memory[0].levels))
    mark_sides(rows, *memory, None, spec, growth.nodes, 0)
    open_children(rows, memory[0].spill, spec, growth.nodes, 0)
    losses, weights = nodes.table["loss"].tolist(), nodes.table["weight"].tolist()
    scale = target.loss_per_impurity
    impurity = tuple(loss / (weight * scale) for loss, weight in zip(losses, weights, strict=True))
    split = Split(*read_split(X, rows, growth, 0, target)[:-1], impurity)
    # The tree will ask for the gain of the fitted stump's sides, which are nearly always these.
    vars(target)[_SCORED] = rows.goes_left.tobytes(), (split.gain, impurity[0])
    return split


def read_split(X: np.ndarray, rows: Rows, growth: Growth, index: int, target: Target) -> Split:
    """Describe the split of a node whose sides are marked. It has only the node's own impurity."""
    node = growth.nodes.table[index]
    feature, scale = int(node["column"]), float(node["weight"]) * target.loss_per_impurity
    threshold: float | tuple[float, ...] = np.inf
    if rows.is_category[feature]:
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
    found = _search(X, target, limits, categorical, each=True)[-1]
    gains = found["gain"] if len(found) else np.full(X.shape[1], -np.inf)
    return gains / (target.total_weight * target.loss_per_impurity)


def partition_gain(left: np.ndarray, target: Target, limits: Limits = _NO_LIMITS) -> float:
    """Return the gain of sending the rows of a mask left, or ``-inf`` if a side is too small."""
    return score_partition(left, target, limits)[0]


def score_partition(left: np.ndarray, target: Target, limits: Limits) -> tuple[float, float]:
    """Return `partition_gain`, and the scale for ties: a built-in target's impurity."""
    if not sides_allowed(left, target.weight, limits):
        return -np.inf, 0.0
    if not target.is_builtin:
        scorer = TaskScorer(target, limits)
        gain = (score := scorer.score_mask(left)) / target.total_weight
        return gain if scorer.accepts(score) else -np.inf, gain
    if (known := vars(target).get(_SCORED)) and known[0] == left.tobytes():
        return known[1]
    rows, growth = _one_node(np.empty((0, len(left)), np.uint32), target, limits, ())
    rows.goes_left[:] = left
    table = growth.nodes.table
    table[0]["column"] = STUMP
    open_children(rows, np.empty(len(left), np.uint32), growth.spec, growth.nodes, 0)
    loss, weight = table["loss"], table["weight"]
    if target.l2:
        squares = (growth.nodes.centres[:, : target.n_slots] ** 2).sum(axis=1)
        loss = loss + squares * weight * target.l2 / (weight + target.l2)
    scale = float(weight[0]) * target.loss_per_impurity
    return float(loss[0] - loss[1] - loss[2]) / scale, float(table["loss"][0]) / scale


def sides_allowed(left: np.ndarray, weight: np.ndarray | None, limits: Limits) -> bool:
    """Tell whether both sides of a mask have enough rows and enough weight to be leaves."""
    n_left = int(np.count_nonzero(left))
    fewest = lightest = min(n_left, len(left) - n_left)
    if weight is not None and limits.min_weight_leaf:
        lightest = np.bincount(left, weight, minlength=2).min()
    return fewest >= limits.min_samples_leaf and lightest >= limits.least_leaf_weight


def _search(
    X: np.ndarray, target: Target, limits: Limits, categorical: Sequence[int], each: bool
) -> tuple[Rows, tuple[Scratch, Medians | None], Growth, np.ndarray]:
    """Search a matrix as the root of a tree. The last item has a split for each column searched."""
    if X.ndim != 2 or len(X) != len(target.y):
        raise ValueError(f"Expected a matrix of {len(target.y)} rows; got the shape {X.shape}.")
    rows, growth = _one_node(sort_columns(X), target, limits, categorical)
    memory, stop = new_scratch(rows, target, count_levels(rows.keys, categorical), len(X)), 0
    if growth.nodes.table[0]["splittable"]:
        problem = None, None, growth.spec, growth.nodes, 0
        stop = search_columns(rows, *memory, *problem, 0, X.shape[1], each)
    return rows, memory, growth, memory[0].found[:stop]


def _one_node(
    keys: np.ndarray, target: Target, limits: Limits, categorical: Sequence[int]
) -> tuple[Rows, Growth]:
    rows = kernel_rows(target, keys, categorical)
    kind = target.criterion, tuple(target.n_classes), target.y.shape[1], target.l2
    spec = _node_spec(*kind, limits.min_samples_leaf, limits.min_weight_leaf)
    return rows, Growth.at_root(rows, spec, seed=0, capacity=3)


@lru_cache(maxsize=64)
def _node_spec(
    criterion: str, n_classes: tuple[int, ...], n_targets: int, l2: float, rows: int, weight: float
) -> Record:
    """Pack the scalars of a one-node problem. Every node of a tree asks for the same."""
    target = Target(np.empty((0, n_targets)), criterion, n_classes, l2=l2)
    return kernel_spec(target, Limits(min_samples_leaf=rows, min_weight_leaf=weight))
