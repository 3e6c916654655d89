"""The exact search of one feature matrix, for splitters and transformers to call."""

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from threading import get_ident
from typing import NamedTuple

import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.engine.growth import STUMP, Growth, kernel_spec
from stumpworks.engine.kernels.layout import NODE, Rows
from stumpworks.engine.kernels.loop import GROW, SEARCH_EACH, run_step
from stumpworks.engine.kernels.partition import open_children
from stumpworks.engine.presorting import Memory, count_levels, kernel_rows, new_memory, sort_columns
from stumpworks.engine.task_search import TaskScorer
from stumpworks.engine.thresholds import round_threshold

_NO_LIMITS = Limits()
_SCORED = "_last_partition"  # Cached on a target, beside its cached properties.
_SMALL_NODE = 1024  # Up to this many rows, allocating costs as much as searching.


def _fields(names: str) -> itemgetter:
    """Read fields of a node's tuple, which is quicker than asking its record for each."""
    return itemgetter(*map((NODE.names or ()).index, names.split()))


_LOSS_FIELDS = _fields("loss weight")
_SPLIT_FIELDS = _fields(
    "gain trust column missing_left low_row high_row levels_start levels_stop weight"
)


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
    rows, memory, growth = _at_root(X, target, limits, categorical)
    run_step(GROW, rows, *memory, growth.spec, growth.nodes, 0, 0, 0)
    if growth.progress["leaves"] == 1:
        return None
    split = read_split(X, rows, growth, [0, 1, 2], target)
    # The tree will ask for the gain of the fitted stump's sides, which are nearly always these.
    vars(target)[_SCORED] = rows.goes_left.tobytes(), (split.gain, split.impurity[0])
    return split


def read_split(
    X: np.ndarray, rows: Rows, growth: Growth, family: list[int], target: Target
) -> Split:
    """Describe the split of a node whose sides are marked: the first of ``family``.

    The split has the impurity of each node in ``family``.
    """
    table, per_weight = growth.nodes.table, target.loss_per_impurity
    nodes = list(map(table.item, family))
    gain, trust, feature, missing_left, low, high, first, stop, weight = _SPLIT_FIELDS(nodes[0])
    threshold: float | tuple[float, ...] = np.inf
    if rows.is_category[feature]:
        threshold = tuple(X[growth.nodes.level_rows[first:stop], feature].tolist())
    elif high >= 0:
        threshold = round_threshold(X.item(low, feature), X.item(high, feature))
    impurity = tuple([loss / (own * per_weight) for loss, own in map(_LOSS_FIELDS, nodes)])
    gain = gain / (weight * per_weight) / trust
    return Split(feature, threshold, missing_left, gain, trust, impurity)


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
    rows, memory, growth = _at_root(X, target, limits, categorical)
    if not growth.nodes.table[0]["splittable"]:
        return np.full(X.shape[1], -np.inf)
    run_step(SEARCH_EACH, rows, *memory, growth.spec, growth.nodes, 0, 0, X.shape[1])
    return memory[0].found["gain"] / (target.total_weight * target.loss_per_impurity)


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
    rows, memory, growth = _at_root(np.empty((len(left), 0)), target, limits, ())
    rows.goes_left[:] = left
    table = growth.nodes.table
    table[0]["column"] = STUMP
    open_children(rows, memory[0].spill, growth.spec, growth.nodes, 0)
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


def _at_root(
    X: np.ndarray, target: Target, limits: Limits, categorical: Sequence[int]
) -> tuple[Rows, Memory, Growth]:
    """Make a matrix the root of a tree of two leaves. A thread's next call reuses the memory."""
    if X.ndim != 2 or len(X) != len(target.y):
        raise ValueError(f"Expected a matrix of {len(target.y)} rows; got the shape {X.shape}.")
    rows = kernel_rows(target, sort_columns(X), categorical)
    n_levels = count_levels(rows.keys, categorical) if len(categorical) else 0
    kind = target.criterion, tuple(target.n_classes), target.y.shape[1], target.l2
    least = limits.min_samples_leaf, limits.min_weight_leaf
    allocate = _workspace if max(X.shape) <= _SMALL_NODE else _workspace.__wrapped__
    shape = max(len(X), _SMALL_NODE), X.shape[1]
    memory, growth = allocate(*kind, *least, shape, n_levels, get_ident())
    growth.restart(rows)
    return rows, memory, growth


@lru_cache(maxsize=64)
def _workspace(
    criterion: str,
    n_classes: tuple[int, ...],
    n_targets: int,
    l2: float,
    min_rows: int,
    min_weight: float,
    shape: tuple[int, int],
    n_levels: int,
    thread: int,
) -> tuple[Memory, Growth]:
    target = Target(np.empty((0, n_targets)), criterion, n_classes, l2=l2)
    limits = Limits(max_leaf_nodes=2, min_samples_leaf=min_rows, min_weight_leaf=min_weight)
    spec = kernel_spec(target, limits)
    spec["min_gain"] = np.finfo(float).min  # A ridge penalty can make the best gain negative.
    growth = Growth.empty(spec, capacity=3)
    growth.make_room(n_levels)
    return new_memory(target, shape, n_levels, shape[0]), growth
