"""The search and the splitting of presorted columns, shared among threads where that pays."""

from collections.abc import Sequence

import numpy as np

from stumpworks.base.target import Target
from stumpworks.engine.growth import STUMP, Growth
from stumpworks.engine.kernels.layout import Rows
from stumpworks.engine.kernels.loop import GROW, MARK, PARTITION, SEARCH, run_step
from stumpworks.engine.kernels.partition import open_children
from stumpworks.engine.kernels.search import choose_split
from stumpworks.engine.presorting import Memory, RankTables, new_memory
from stumpworks.engine.threads import Threads

# Below this many keys, waking threads costs more than they save.
KEYS_WORTH_THREADS = 200_000
_NO_COLUMNS = slice(0, 0)


class Columns:
    """The ``axis`` stump as the grower uses it: no object is made for a node."""

    grows_branches = True
    large_keys = KEYS_WORTH_THREADS  # The size of node from which threads share its columns.

    def __init__(
        self,
        rows: Rows,
        target: Target,
        threads: Threads,
        n_levels: int,
        ranks: RankTables | None = None,
    ) -> None:
        self.rows, self.target, self.threads = rows, target, threads
        self.n_levels, self._ranks = n_levels, ranks
        self._shares = threads.shares(len(rows.keys))
        self._scratches = [self._scratch(rows.orders.shape[1]) for _ in self._shares]
        self.spill = self._scratches[0][0].spill
        self._stopped = False

    def start(self, growth: Growth) -> None:
        """Get ready to search the root."""

    def search(self, growth: Growth, index: int) -> None:
        """Give a node its best split."""
        draws_columns = growth.spec["max_features"] < len(self.rows.keys)
        parts = self._share(SEARCH, growth, index, whole=draws_columns)
        found = [scratch.found[own] for scratch, own in parts]
        joined = found[0] if len(found) == 1 else np.concatenate(found, dtype=found[0].dtype)
        choose_split(joined, len(joined), growth.nodes.table[index])

    def mark(self, growth: Growth, index: int) -> None:
        """Mark the side of each of the node's rows."""
        self._run(MARK, self._scratches[0], growth, index)

    def divide(self, growth: Growth, index: int) -> None:
        """Add the node's children, and hand its sorted keys on to them.

        For a node with a stump of its own, ``rows.goes_left`` must be set already.
        """
        if growth.nodes.table[index]["column"] != STUMP:
            self.mark(growth, index)
        goes_on = open_children(self.rows, self.spill, growth.spec, growth.nodes, index)
        if goes_on and self._ranks is None:
            self._share(PARTITION, growth, index)

    def grow_small_nodes(self, growth: Growth) -> None:
        """Run the compiled loop, which returns when it meets a large node or needs room."""
        self._run(GROW, self._scratches[0], growth)

    def grow_branches(self, growth: Growth, indices: Sequence[int]) -> None:
        """Grow these nodes to the end, each on one thread. Their rows do not overlap."""
        branches = {index: growth.branch(index) for index in indices}

        def grow_branch(index: int) -> None:
            branch, scratch = branches[index], self._scratch(growth.size(index))
            while not branch.finished and not self._stopped:
                branch.make_room(self.n_levels)
                self._run(GROW, scratch, branch)

        try:
            self.threads.map(grow_branch, indices)
        finally:
            self._stopped = True  # After Ctrl-C, the threads stop too.
        for index, branch in branches.items():
            growth.graft(index, branch)

    def _scratch(self, size: int) -> Memory:
        shape = len(self.rows.y), len(self.rows.keys)
        return new_memory(self.target, shape, self.n_levels, size, self._ranks)

    def _run(
        self, step: int, memory: Memory, growth: Growth, index: int = 0, share: slice = _NO_COLUMNS
    ) -> int:
        node = growth.spec, growth.nodes, index
        return run_step(step, self.rows, *memory, *node, share.start, share.stop)

    def _share(self, step: int, growth: Growth, index: int, whole: bool = False) -> list:
        """Take a step on all of a node's columns; return each thread's scratch and columns."""

        def run(task: tuple[slice, Memory]) -> tuple:
            share, memory = task
            stop = self._run(step, memory, growth, index, share)
            return memory[0], slice(share.start, stop)

        n_columns = len(self.rows.keys)
        if whole or growth.size(index) * n_columns < KEYS_WORTH_THREADS:
            return [run((slice(0, n_columns), self._scratches[0]))]
        return self.threads.map(run, zip(self._shares, self._scratches, strict=True))
