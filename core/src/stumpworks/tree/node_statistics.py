"""The statistics of a tree's nodes, computed from given rows."""

from dataclasses import replace

import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.engine.growth import STUMP, Growth, kernel_spec
from stumpworks.engine.kernels.partition import open_children
from stumpworks.engine.presorting import kernel_rows
from stumpworks.engine.task_search import TaskScorer
from stumpworks.tree.leaf_values import count_classes
from stumpworks.tree.tree import Tree


def with_statistics(tree: Tree, leaves: np.ndarray, target: Target) -> Tree:
    """Return the tree with the statistics of rows that reach the given leaves.

    A node that no row reaches takes its parent's value and impurity, with a size of zero.
    """
    first, count = tree.leaf_ranges
    ranks = first.astype(np.min_scalar_type(len(tree)))[leaves]  # Short integers sort by radix.
    order = ranks.argsort(kind="stable")
    ends = np.append(0, np.bincount(ranks, minlength=count[0]).cumsum())
    starts, stops = ends[first], ends[first + count]  # Each node's rows are a stretch of the order.
    if not target.is_builtin:
        return _with_summaries(tree, ranks, order, starts, stops, target)
    rows = kernel_rows(target, np.empty((0, len(leaves)), np.uint32))
    growth = Growth.at_root(rows, kernel_spec(target, Limits()), 0, len(tree))
    table, spill = growth.nodes.table, np.empty(len(leaves), np.uint32)
    table["column"], origins, n_opened = STUMP, [0], 1
    splits = np.flatnonzero(~tree.is_leaf)
    borders = starts[splits], stops[tree.left[splits]], stops[splits]
    for node, start, middle, stop in np.column_stack([splits, *borders]).tolist():
        if start < middle < stop:
            rows.goes_left[order[start:middle]], rows.goes_left[order[middle:stop]] = 1, 0
            open_children(rows, spill, growth.spec, growth.nodes, origins[node])
            origins += n_opened, n_opened + 1
            n_opened += 2
        else:
            origins += origins[node], origins[node]
    source, reached = np.array(origins), stops > starts
    table, is_plain = table[source], target.weight is None and reached.all()
    return replace(
        tree,
        counts=None if is_plain else count_classes(tree, leaves, target),
        is_adjusted=False,
        n_samples=(stops - starts).astype(np.int64),
        weight=table["weight"] * reached,
        impurity=table["loss"] / table["weight"] / target.loss_per_impurity,
        value=growth.nodes.centres[source, : target.n_slots],
    )


def _with_summaries(
    tree: Tree,
    ranks: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    target: Target,
) -> Tree:
    """Let a plugin's task summarise each node. A node's loss is the sum of the scores below it."""
    task = target.custom_task
    assert task is not None
    first = tree.leaf_ranges[0]
    values: list[np.ndarray] = []
    weight, loss = np.zeros((2, len(tree)))
    for node, parent in enumerate(tree.parent):
        if not (rows := np.sort(order[starts[node] : stops[node]])).size:
            values.append(values[parent])
            continue
        part = target.take(rows)
        weight[node] = part.total_weight
        values.append(np.array(task.summarise(part.y, part.frequencies), np.float64, ndmin=1))
        if values[-1].shape != (values[0].size,) or not np.isfinite(values[-1]).all():
            raise ValueError(
                f"{type(task).__name__}.summarise must return finite numbers, as many for every "
                f"node; it returned {values[-1]} for a node of {len(rows)} rows."
            )
        if (left := tree.left[node]) >= 0:
            loss[node] = TaskScorer(part, Limits()).score_mask(ranks[rows] < first[left + 1])
    for nodes in tree.splits_upwards():
        loss[nodes] += loss[tree.left[nodes]] + loss[tree.left[nodes] + 1]
    return replace(
        tree,
        n_samples=(stops - starts).astype(np.int64),
        weight=weight,
        impurity=loss / np.where(weight, weight, 1),
        value=np.array(values),
        counts=None,
        is_adjusted=False,
    )
