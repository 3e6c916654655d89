"""The statistics of a tree's nodes, computed from given rows."""

from dataclasses import replace

import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.engine.growth import STUMP, Growth
from stumpworks.engine.kernels.dividing import open_children
from stumpworks.engine.kernels.layout import FLAG_BITS
from stumpworks.engine.presorting import kernel_rows
from stumpworks.engine.problem import kernel_spec
from stumpworks.engine.task_search import TaskScorer
from stumpworks.tree.leaf_values import count_classes
from stumpworks.tree.tree import Tree


def with_statistics(tree: Tree, leaves: np.ndarray, target: Target) -> Tree:
    """Return the tree with the statistics of rows that reach the given leaves.

    A node that no row reaches takes its parent's value and impurity, with a size of zero.
    """
    if not target.is_builtin:
        return _with_summaries(tree, leaves, target)
    rows = kernel_rows(target, np.empty((0, len(leaves)), np.uint32))
    growth = Growth.at_root(rows, kernel_spec(target, Limits()), 0, len(tree))
    table, spill = growth.nodes.table, np.empty(len(leaves), np.uint32)
    first_leaf = tree.leaf_ranges[0]
    rank, lefts, borders = first_leaf[leaves], tree.left.tolist(), first_leaf.tolist()
    origins, is_reached = [0] * len(tree), [True] + [False] * (len(tree) - 1)
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        record, left = table[origins[node]], lefts[node]
        members = rows.orders[0, record["start"] : record["stop"]] >> FLAG_BITS
        goes_left = rank.take(members) < borders[left + 1]
        n_left = int(np.count_nonzero(goes_left))
        sides = [is_reached[node] and size > 0 for size in (n_left, len(members) - n_left)]
        is_reached[left : left + 2], origins[left : left + 2] = sides, [origins[node]] * 2
        if all(sides):
            rows.goes_left[members], record["column"] = goes_left, STUMP
            open_children(rows, spill, growth.spec, growth.nodes, origins[node])
            origins[left : left + 2] = int(record["left"]), int(record["left"]) + 1
    source, reached = np.array(origins), np.array(is_reached)
    table, is_plain = table[source], target.weight is None and reached.all()
    return replace(
        tree,
        counts=None if is_plain else count_classes(tree, leaves, target),
        is_adjusted=False,
        n_samples=np.where(reached, table["stop"] - table["start"], 0).astype(np.int64),
        weight=table["weight"] * reached,
        impurity=table["loss"] / table["weight"] / target.loss_per_impurity,
        value=growth.nodes.centres[source, : target.n_slots],
    )


def _with_summaries(tree: Tree, leaves: np.ndarray, target: Target) -> Tree:
    """Let a plugin's task summarise each node. A node's loss is the sum of the scores below it."""
    task = target.custom_task
    assert task is not None
    first, count = tree.leaf_ranges
    ranks = first[leaves]
    order = np.argsort(ranks, kind="stable")
    starts, stops = np.searchsorted(ranks[order], [first, first + count])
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
