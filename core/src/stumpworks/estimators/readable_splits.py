"""Equivalent splits that are easier to read."""

import copy
import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.data.column import NUMBER, Column
from stumpworks.estimators.unread_levels import tested_column
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

# Like the list of the first level, but all other values go left too, so the rule names the second.
_BETWEEN_TWO_LEVELS = 0.5


def with_readable_splits(tree: Tree, training: Training, earlier: Tree | None = None) -> Tree:
    """Give whole numbers whole thresholds, and a column of two levels one spelling.

    Every training row keeps its leaf. A table without names keeps the midpoints, which are
    scikit-learn's. ``earlier`` is the tree before a further batch, whose thresholds must stay.
    """
    if not training.schema.named:
        return tree
    columns, table = training.schema.columns, training.data[DATA_TYPE_TABULAR]
    kept = {} if earlier is None else _tests_by_column(earlier)
    changes: dict[int, float] = {}
    for j, tests in _tests_by_column(tree).items():
        if j < len(columns) and columns[j].kind == NUMBER:
            if _are_whole([*_finite(kept.get(j, {})).values()]) and _are_whole(table[:, j]):
                changes |= {node: bound // 1 for node, bound in _finite(tests).items()}
        elif j < len(columns) and len(columns[j].levels) == 2 and not columns[j].unread_types:
            changes |= _one_spelling(columns[j], tests)
    return _with_thresholds(tree, changes) if changes else tree


def _tests_by_column(tree: Tree) -> dict[int, dict[int, Any]]:
    """Return, by column and then by node, the threshold or the codes of each plain test."""
    tests: dict[int, dict[int, Any]] = defaultdict(dict)
    nodes = np.flatnonzero(tree.column >= 0)
    plain = nodes.tolist(), tree.column[nodes].tolist(), tree.threshold[nodes].tolist()
    for node, j, threshold in zip(*plain, strict=True):
        tests[j][node] = tuple(tree.levels_of(node)) if math.isnan(threshold) else threshold
    for node, placed in tree.stumps.items():
        if (j := tested_column(placed)) is not None:
            split = placed.stump.splitter_
            bounds = np.array(split.threshold_, float, ndmin=1).tolist()
            tests[j][node] = tuple(bounds) if split.is_categorical_ else bounds[0]
    return tests


def _finite(tests: dict[int, Any]) -> dict[int, float]:
    return {node: t for node, t in tests.items() if isinstance(t, float) and math.isfinite(t)}


def _are_whole(values: Any) -> bool:
    values = np.asarray(values)
    return not any((np.floor(part) < part).any() for part in (values[:64], values))


def _one_spelling(column: Column, tests: dict[int, Any]) -> dict[int, float]:
    """Rewrite the tests that name the first level, if it is False or others name the second."""
    first = [node for node, test in tests.items() if test == (0,)]
    names_second = any(test in ((1,), _BETWEEN_TWO_LEVELS) for test in tests.values())
    is_needed = names_second or column.levels[1] is True
    return dict.fromkeys(first if is_needed else (), _BETWEEN_TWO_LEVELS)


def _with_thresholds(tree: Tree, changes: dict[int, float]) -> Tree:
    threshold, stumps = tree.threshold.copy(), dict(tree.stumps)
    for node, bound in changes.items():
        if node in stumps:
            stump: Any = copy.copy(stumps[node].stump)
            stump.splitter_ = copy.copy(stump.splitter_)
            stump.splitter_.threshold_, stump.splitter_.is_categorical_ = bound, False
            stumps[node] = stumps[node]._replace(stump=stump)
        else:
            threshold[node] = bound
    is_list = np.isnan(threshold)
    levels, n_levels = tree.levels[np.repeat(is_list, tree.n_levels)], tree.n_levels * is_list
    return replace(tree, threshold=threshold, n_levels=n_levels, levels=levels, stumps=stumps)
