"""The search and the splitting of presorted columns, shared among threads where that pays."""

from collections.abc import Sequence

import numpy as np

from stumpworks.base.target import Target
from stumpworks.engine.growth import STUMP, Growth
from stumpworks.engine.kernels.dividing import mark_sides, open_children, partition
from stumpworks.engine.kernels.layout import Medians, Ranks, Rows, Scratch
from stumpworks.engine.kernels.loop import grow_columns
from stumpworks.engine.kernels.search import choose_split, search_columns
from stumpworks.engine.presorting import RankTables, count_levels, new_ranks, new_scratch
from stumpworks.engine.threads import Threads

# Below this many keys, waking threads costs more than they save.
KEYS_WORTH_THREADS = 200_000

Memory = tuple[Scratch, Medians | None, Ranks | None]


class Columns:
    """The ``axis`` stump as the grower uses it: no object is made for a node."""

    grows_branches = True
    large_keys = KEYS_WORTH_THREADS  # The size of node from which threads share its columns.

    def __init__(
        self,
        rows: Rows,
        target: Target,
        threads: Threads,
        n_levels: int | None = None,
        ranks: RankTables | None = None,
    ) -> None:
        self.rows, self.target, self.threads = rows, target, threads
        if n_levels is None:
            n_levels = count_levels(rows.keys, np.flatnonzero(rows.is_category))
        self.n_levels, self._ranks = n_levels, ranks
        self._shares = threads.shares(len(rows.keys))
        self._scratches = [self._scratch(rows.orders.shape[1]) for _ in self._shares]
        self.spill = self._scratches[0][0].spill
        self._stopped = False

    def start(self, growth: Growth) -> None:
        """Get ready to search the root."""

    def search(self, growth: Growth, index: int, each: bool = False) -> np.ndarray:
        """Give a node its best split, and return the split found for each column searched."""

        def search_share(task: tuple[slice, Memory]) -> np.ndarray:
            share, memory = task
            problem = None, growth.spec, growth.nodes, index
            stop = search_columns(self.rows, *memory, *problem, share.start, share.stop, each)
            return memory[0].found[share.start : stop]

        draws_columns = growth.spec["max_features"] < len(self.rows.keys)
        parts = self.threads.map(search_share, self._tasks(growth, index, whole=draws_columns))
        found = parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=parts[0].dtype)
        choose_split(found, len(found), growth.nodes.table[index])
        return found

    def mark(self, growth: Growth, index: int) -> None:
        """Mark the side of each of the node's rows."""
        mark_sides(self.rows, *self._scratches[0], growth.spec, growth.nodes, index)

    def divide(self, growth: Growth, index: int) -> None:
        """Add the node's children, and hand its sorted keys on to them.

        For a node with a stump of its own, ``rows.goes_left`` must be set already.
        """
        if growth.nodes.table[index]["column"] != STUMP:
            self.mark(growth, index)
        goes_on = open_children(self.rows, self.spill, growth.spec, growth.nodes, index)
        if not goes_on or self._ranks is not None:
            return

        def partition_share(task: tuple[slice, Memory]) -> None:
            share, memory = task
            partition(self.rows, memory[0].spill, growth.nodes, index, share.start, share.stop)

        self.threads.map(partition_share, self._tasks(growth, index))

    def grow_small_nodes(self, growth: Growth) -> None:
        """Run the compiled loop, which returns when it meets a large node or needs room."""
        grow_columns(self.rows, *self._scratches[0], growth.spec, growth.nodes)

    def grow_branches(self, growth: Growth, indices: Sequence[int]) -> None:
        """Grow these nodes to the end, each on one thread. Their rows do not overlap."""
        branches = {index: growth.branch(index) for index in indices}

        def grow_branch(index: int) -> None:
            branch, scratch = branches[index], self._scratch(growth.size(index))
            while not branch.finished and not self._stopped:
                branch.make_room(self.n_levels)
                grow_columns(self.rows, *scratch, branch.spec, branch.nodes)

        try:
            self.threads.map(grow_branch, indices)
        finally:
            self._stopped = True  # After Ctrl-C, the threads stop too.
        for index, branch in branches.items():
            growth.graft(index, branch)

    def _scratch(self, size: int) -> Memory:
        ranks = None if self._ranks is None else new_ranks(self._ranks, size)
        shape = len(self.rows.y), len(self.rows.keys)
        return *new_scratch(self.target, shape, self.n_levels, size), ranks

    def _tasks(self, growth: Growth, index: int, whole: bool = False) -> list:
        n_columns = len(self.rows.keys)
        if whole or growth.size(index) * n_columns < KEYS_WORTH_THREADS:
            return [(slice(0, n_columns), self._scratches[0])]
        return list(zip(self._shares, self._scratches, strict=True))
