"""A tree while it grows: its nodes, in arrays that the kernels fill."""

from typing import Self

import numpy as np

from stumpworks.engine.kernels.layout import LEAF, NODE, PROGRESS, Nodes, Record, Rows
from stumpworks.engine.kernels.queue import enqueue
from stumpworks.engine.kernels.statistics import summarise

STUMP = -2  # In place of a column: the node has a stump of its own.
_FIRST_CAPACITY = 512


class Growth:
    """The nodes of a growing tree, or of a branch that another thread grows."""

    def __init__(self, spec: Record, capacity: int = _FIRST_CAPACITY) -> None:
        self.spec = spec
        self.nodes = Nodes(
            table=np.zeros(capacity, NODE),
            centres=np.empty((capacity, spec["n_slots"] * (1 if spec["one_hot"] else 2))),
            heap=np.empty(capacity, np.int64),
            level_rows=np.empty(0, np.int64),
            progress=np.array([(1, 0, 0, 1, 0)], PROGRESS),
        )
        self.progress = self.nodes.progress[0]

    @classmethod
    def at_root(cls, rows: Rows, spec: Record, seed: int, capacity: int = _FIRST_CAPACITY) -> Self:
        """Start with one node that holds every row."""
        growth = cls(spec, capacity)
        root = growth.nodes.table[0]
        root["stop"], root["left"], root["seed"] = len(rows.y), LEAF, seed
        root["lower"], root["upper"] = -np.inf, np.inf
        summarise(rows.y, rows.weight, rows.orders, spec, root, growth.nodes.centres[0])
        root["splittable"] &= spec["max_leaves"] > 1
        return growth

    @property
    def finished(self) -> bool:
        """Whether every node has been examined, and no more may be split."""
        done, progress = self.progress["examined"] == self.progress["nodes"], self.progress
        return done and (not progress["waiting"] or progress["leaves"] >= self.spec["max_leaves"])

    def size(self, index: int) -> int:
        """Return a node's number of rows."""
        node = self.nodes.table[index]
        return int(node["stop"] - node["start"])

    def make_room(self, n_nodes: int, n_levels: int) -> None:
        """Ensure that this many more nodes and listed levels fit."""
        n_nodes += self.progress["nodes"]
        n_levels += self.progress["levels"]
        table, centres, heap, level_rows, progress = self.nodes
        if n_nodes > len(table) or n_levels > len(level_rows):
            table, centres, heap = (_enlarged(each, n_nodes) for each in (table, centres, heap))
            self.nodes = Nodes(table, centres, heap, _enlarged(level_rows, n_levels), progress)

    def take_waiting(self) -> list[int]:
        """Empty the queue, and return its nodes, largest first."""
        waiting = self.nodes.heap[: self.progress["waiting"]].tolist()
        self.progress["waiting"] = 0
        return sorted(waiting, key=self.size, reverse=True)

    def branch(self, index: int) -> Self:
        """Return a separate growth whose root is one of the waiting nodes."""
        branch = type(self)(self.spec)
        branch.nodes.table[0] = self.nodes.table[index]
        branch.nodes.centres[0] = self.nodes.centres[index]
        branch.progress["examined"] = 1
        enqueue(branch.nodes, self.spec, 0)
        return branch

    def graft(self, index: int, branch: "Growth") -> None:
        """Put a grown branch back in the place of its root."""
        count, n_levels = branch.progress["nodes"], branch.progress["levels"]
        self.make_room(count, n_levels)
        first, first_level = self.progress["nodes"], self.progress["levels"]
        table = branch.nodes.table[:count]
        table["left"][table["left"] != LEAF] += first - 1
        table["levels_start"] += first_level
        table["levels_stop"] += first_level
        for mine, theirs in zip(self.nodes[:2], branch.nodes[:2], strict=True):
            mine[index], mine[first : first + count - 1] = theirs[0], theirs[1:count]
        self.nodes.level_rows[first_level:][:n_levels] = branch.nodes.level_rows[:n_levels]
        self.progress["nodes"] = self.progress["examined"] = first + count - 1
        self.progress["levels"] += n_levels


def _enlarged(array: np.ndarray, size: int) -> np.ndarray:
    if size <= len(array):
        return array
    larger = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger.view(np.uint8)[: len(array.view(np.uint8))] = array.view(np.uint8)
    return larger
