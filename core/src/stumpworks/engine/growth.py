"""A tree while it grows: its nodes, in arrays that the kernels fill."""

from typing import Self

import numpy as np

from stumpworks.base.target import UNLIMITED, Limits, Target
from stumpworks.engine.kernels.layout import LEAF, NODE, PROGRESS, SPEC, Nodes, Record, Rows
from stumpworks.engine.kernels.queue import enqueue
from stumpworks.engine.kernels.statistics import summarise

STUMP = -2  # In place of a column: the node has a stump of its own.


class Growth:
    """The nodes of a growing tree, or of a branch that another thread grows.

    There is room from the start for the largest tree that the limits allow. The system provides
    only the pages that are written, and nothing is ever copied.
    """

    def __init__(self, spec: Record, table: np.ndarray, centres: np.ndarray, leaves: int) -> None:
        self.spec = spec
        progress = np.zeros(1, PROGRESS)
        self.nodes = Nodes(
            table, centres, np.empty(leaves, np.int64), np.empty(0, np.int64), progress
        )
        self.progress = progress[0]
        self.progress["nodes"] = self.progress["leaves"] = 1

    @classmethod
    def empty(cls, spec: Record, capacity: int, seed: int = 0) -> Self:
        """Make room for so many nodes. `restart` gives the root its rows."""
        centres = np.empty((capacity, spec["n_slots"] * (1 if spec["one_hot"] else 2)))
        table = np.zeros(capacity, NODE)
        root = table[0]
        root["seed"], root["lower"], root["upper"] = seed, -np.inf, np.inf
        return cls(spec, table, centres, capacity // 2 + 1)

    @classmethod
    def at_root(cls, rows: Rows, spec: Record, seed: int, capacity: int | None = None) -> Self:
        """Start with one node that holds every row, and room for ``capacity`` nodes."""
        capacity = capacity or 2 * most_leaves(spec, rows.orders.shape[1]) - 1
        growth = cls.empty(spec, capacity, seed)
        growth.restart(rows)
        return growth

    def restart(self, rows: Rows) -> None:
        """Forget all nodes but a root, which holds every row."""
        nodes, spec = self.nodes, self.spec
        nodes.progress[0], root = (1, 0, 0, 1, 0), nodes.table[0]  # One node, which is a leaf.
        root["stop"], root["left"] = rows.orders.shape[1], LEAF
        summarise(rows.y, rows.weight, rows.orders, spec, root, nodes.centres[0])
        if spec["max_leaves"] == 1:
            root["splittable"] = False

    @property
    def finished(self) -> bool:
        """Whether every node has been examined, and no more may be split."""
        done, progress = self.progress["examined"] == self.progress["nodes"], self.progress
        return done and (not progress["waiting"] or progress["leaves"] >= self.spec["max_leaves"])

    def size(self, index: int) -> int:
        """Return a node's number of rows."""
        node = self.nodes.table[index]
        return int(node["stop"] - node["start"])

    def make_room(self, n_levels: int) -> None:
        """Ensure that this many more listed levels fit."""
        listed, needed = self.nodes.level_rows, self.progress["levels"] + n_levels
        if needed > len(listed):
            self.nodes = self.nodes._replace(level_rows=np.zeros(8 * needed, np.int64))
            self.nodes.level_rows[: len(listed)] = listed

    def take_waiting(self) -> list[int]:
        """Empty the queue, and return its nodes, largest first."""
        waiting = self.nodes.heap[: self.progress["waiting"]].tolist()
        self.progress["waiting"] = 0
        return sorted(waiting, key=self.size, reverse=True)

    def branch(self, index: int) -> Self:
        """Return a growth from a waiting node, with its own queue and stretch of the table."""
        table, centres = self.nodes[:2]
        leaves = most_leaves(self.spec, self.size(index), int(table[index]["depth"]))
        branch, first = type(self)(self.spec, table, centres, leaves), self.progress["nodes"]
        branch.progress["nodes"] = branch.progress["examined"] = first
        self.progress["nodes"] = self.progress["examined"] = first + 2 * (leaves - 1)
        enqueue(branch.nodes, self.spec, index)
        return branch

    def graft(self, index: int, branch: "Growth") -> None:
        """Take over the leaves and the listed levels of a grown branch."""
        stop, splits = branch.progress["nodes"], branch.progress["leaves"] - 1
        self.progress["leaves"] += splits
        if n_levels := branch.progress["levels"]:
            self.make_room(n_levels)
            first = self.progress["levels"]
            for field in "levels_start", "levels_stop":
                self.nodes.table[field][index] += first
                self.nodes.table[field][stop - 2 * splits : stop] += first
            self.nodes.level_rows[first:][:n_levels] = branch.nodes.level_rows[:n_levels]
            self.progress["levels"] += n_levels


def most_leaves(spec: Record, size: int, depth: int = 0) -> int:
    """Return how many leaves the limits allow below a node of this size and depth."""
    by_depth = 1 << min(int(spec["max_depth"]) - depth, 31)
    return max(1, min(by_depth, int(spec["max_leaves"]), size // int(spec["min_rows_leaf"])))


def kernel_spec(target: Target, limits: Limits, large_node: int = UNLIMITED) -> Record:
    """Pack a problem's scalars into the record that kernels take."""
    fields = (
        target.family,
        target.n_slots,
        bool(target.n_classes),
        target.l2,
        min(limits.max_depth, UNLIMITED),
        min(limits.max_leaf_nodes, UNLIMITED),
        limits.max_features,
        limits.least_rows_to_split,
        limits.min_samples_leaf,
        limits.least_leaf_weight,
        limits.min_impurity_decrease * target.total_weight * target.loss_per_impurity,
        large_node,
    )
    return np.array([fields], SPEC)[0]
