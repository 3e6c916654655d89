"""The compiled growth of a tree of ``axis`` stumps, over rows that are partitioned in place."""

from dataclasses import replace

import numpy as np

from stumpworks.base.target import UNLIMITED
from stumpworks.engine.columns import Columns
from stumpworks.engine.growth import STUMP, Growth, kernel_spec
from stumpworks.engine.kernels.binning import snap_to_edges
from stumpworks.engine.kernels.flattening import copy_nodes
from stumpworks.engine.kernels.layout import FLAG_BITS, LEAF, Bins
from stumpworks.engine.kernels.queue import dequeue, enqueue
from stumpworks.engine.search import Split, read_split
from stumpworks.engine.threads import Threads
from stumpworks.tree.training import Training
from stumpworks.tree.tree import NODE_ARRAYS, Tree


class Grower:
    """Grows one tree, and uses up the columns that it is given."""

    def __init__(self, training: Training, columns: Columns, bins: Bins | None) -> None:
        self.training, self.columns, self.bins = training, columns, bins
        self.rows, self.threads = columns.rows, columns.threads
        target, limits = training.target, training.limits
        any_order = limits.max_leaf_nodes >= self.rows.orders.shape[1]
        self.by_branch = any_order and columns.grows_branches and self.threads.count > 1
        self.large_node = self._large_node()
        spec = kernel_spec(target, limits, self.large_node)
        self.growth = Growth.at_root(self.rows, spec, training.seed)

    def grow(self) -> Tree:
        """Split nodes until none may be split."""
        self._split_all()
        # The keys make way for the fitted tree's arrays.
        self.rows = self.rows._replace(keys=np.empty((0, 0), np.uint32))
        del self.columns
        if self.bins:
            snap_to_edges(self.growth.nodes.table[: self.growth.progress["nodes"]], self.bins)
        tree = _flatten(self.growth, self.training, self.rows.is_category)
        if not self.training.identifiers:
            return tree
        # On a category, "is missing" is a list of no levels.
        tests_missing = np.isin(tree.column, self.training.identifiers)
        threshold = np.where(tests_missing, np.nan, tree.threshold)
        return replace(tree, threshold=threshold, missing_left=tree.missing_left | tests_missing)

    def _split_all(self) -> None:
        growth, columns = self.growth, self.columns
        columns.start(growth)
        # A tree of one leaf needs no search, which is slow to compile.
        if growth.size(0) >= self.large_node or not growth.nodes.table[0]["splittable"]:
            self._examine(0)
        while not growth.finished:
            growth.make_room(columns.n_levels)
            waiting = growth.progress["waiting"]
            if waiting and growth.size(growth.nodes.heap[0]) >= self.large_node:
                self._split(dequeue(growth.nodes))
            elif waiting and self.by_branch:
                columns.grow_branches(growth, growth.take_waiting())
            else:
                columns.grow_small_nodes(growth)

    def _large_node(self) -> int:
        """Return the size from which threads share a node's columns."""
        if self.threads.count == 1:
            return UNLIMITED
        n_columns, n_rows = len(self.rows.keys), self.rows.orders.shape[1]
        branch = n_rows // (3 * self.threads.count) if self.by_branch else 0
        return max(self.columns.large_keys // n_columns, branch, 64)

    def _examine(self, index: int) -> None:
        """Find a node's split, and queue the node if it has one."""
        growth = self.growth
        growth.progress["examined"] = index + 1
        if growth.nodes.table[index]["splittable"]:
            self.columns.search(growth, index)
            enqueue(growth.nodes, growth.spec, index)

    def _split(self, index: int) -> None:
        self.columns.divide(self.growth, index)
        left = int(self.growth.nodes.table[index]["left"])
        self._examine(left)
        self._examine(left + 1)


class PresortedSearch:
    """The ``axis`` stump beside others: columns sorted once follow the splits that any stump makes.

    `visit` must see each node that is searched, and before it every one of its ancestors.
    """

    def __init__(self, training: Training, threads: Threads) -> None:
        prepared = training.prepare(threads)
        self._training, self._bins = training, prepared.bins
        self._columns = prepared.for_tree(training.target, threads, last=True)
        spec = kernel_spec(training.target, training.limits)
        self._growth = Growth.at_root(self._columns.rows, spec, training.seed)
        self._indices, self._index = {"R": 0}, 0

    def visit(self, rows: np.ndarray, path: str) -> None:
        """Move to the node with these rows."""
        if path not in self._indices:
            index, is_left = self._indices.pop(path[:-1]), path[-1] == "l"
            parent, keys = self._growth.nodes.table[index], self._columns.rows
            members = keys.orders[0, parent["start"] : parent["stop"]] >> FLAG_BITS
            keys.goes_left[members], parent["column"] = not is_left, STUMP
            keys.goes_left[rows] = is_left
            self._columns.divide(self._growth, index)
            self._indices |= {path[:-1] + side: parent["left"] + i for i, side in enumerate("lr")}
        self._index = int(self._indices[path])

    def __call__(self) -> Split | None:
        """Return the best split of the node last visited."""
        growth, index, training = self._growth, self._index, self._training
        node = growth.nodes.table[index]
        if not node["splittable"]:
            return None
        self._columns.search(growth, index)
        if node["gain"] == -np.inf:
            return None
        growth.make_room(self._columns.n_levels)
        self._columns.mark(growth, index)
        if self._bins:
            node["left"] = 1  # Only splits are moved.
            snap_to_edges(growth.nodes.table[index : index + 1], self._bins)
            node["left"] = LEAF
        split = read_split(training.flat, self._columns.rows, growth, [index], training.target)
        if (column := training.times.get(split.feature)) and node["high_row"] >= 0:
            ends = training.flat[[node["low_row"], node["high_row"]], split.feature]
            return split._replace(threshold=column.round_time(*ends.tolist()))
        return split


def _flatten(growth: Growth, training: Training, is_category: np.ndarray) -> Tree:
    """Order the nodes breadth first, and read each split's threshold or levels from its rows."""
    count, nodes = 2 * int(growth.progress["leaves"]) - 1, growth.nodes
    arrays: dict[str, np.ndarray] = {
        name: np.empty((count, training.target.n_slots) if name == "value" else count, dtype)
        for name, dtype in NODE_ARRAYS.items()
    }
    ends, listed = np.empty((2, count), np.intp), np.empty(growth.progress["levels"], np.intp)
    rows = nodes.level_rows, np.zeros(count, np.int32), ends, listed
    copy_nodes(nodes.table, nodes.centres, is_category, *rows, *arrays.values())
    arrays["impurity"] /= training.target.loss_per_impurity
    column, cuts = arrays["column"], (ends[1] >= 0).nonzero()[0]
    arrays["threshold"][cuts] = training.thresholds(column[cuts], ends.take(cuts, axis=1))
    levels = training.flat[listed, column.repeat(arrays["n_levels"])] if len(listed) else listed
    return Tree(**arrays, levels=levels.astype(float), stumps={}, is_adjusted=False)
