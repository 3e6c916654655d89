"""Columns binned once, and the search of their histograms."""

from collections.abc import Sequence

import numpy as np

from stumpworks.engine.columns import Columns, Memory
from stumpworks.engine.growth import Growth
from stumpworks.engine.kernels.bin_loop import grow_bins
from stumpworks.engine.kernels.bins import copy_by_row, merge_values, write_codes
from stumpworks.engine.kernels.crew import dismiss, new_board
from stumpworks.engine.kernels.layout import LEDGER, SPLIT, Bins, Histograms, Rows
from stumpworks.engine.presorting import kernel_weights
from stumpworks.engine.problem import UNLIMITED, Target
from stumpworks.engine.threads import Threads, count_processors

# A thread of a crew needs this many values of the table, and this many columns, to be of use.
_VALUES_PER_THREAD, _COLUMNS_PER_THREAD = 40_000, 2
# The cells of a share stay in the second-level cache until they are searched.
_COLUMNS_PER_SHARE = 32


def bin_columns(
    keys: np.ndarray, categorical: Sequence[int], target: Target, max_bins: int, threads: Threads
) -> Bins:
    """Bin sorted columns. In ``keys``, the values of one bin become indistinguishable."""
    n_columns, n_rows = keys.shape
    limits = np.full(n_columns, max_bins)
    limits[list(categorical)] = n_rows
    weights = kernel_weights(target.weight), float(target.total_weight)
    counts, is_merged = np.zeros(n_columns, np.int64), np.zeros(n_columns, bool)

    def merge_share(share: slice) -> None:
        for j in range(share.start, share.stop):
            counts[j], is_merged[j] = merge_values(keys[j], *weights, limits[j])

    threads.map(merge_share, threads.shares(n_columns))
    is_category = np.isin(np.arange(n_columns), categorical)
    first = np.append(0, np.cumsum((counts + 1) * (1 + is_category)))
    codes = np.empty(keys.shape, np.min_scalar_type(counts.max()))
    by_row, ends = np.empty((n_rows, n_columns), codes.dtype), np.zeros((2, first[-1]), np.int32)
    categories, stop = np.flatnonzero(is_category).astype(np.uint64), first[:-1] + counts + 1
    bins = Bins(codes, by_row, categories, first, stop, ends[0], ends[1], is_merged)
    threads.map(lambda j: write_codes(keys[j], bins, j), range(n_columns))
    threads.map(lambda share: copy_by_row(bins, share.start, share.stop), threads.shares(n_rows))
    return bins


class BinnedColumns(Columns):
    """The ``axis`` stump on histograms. They serve one number, or two classes."""

    grows_branches = False
    large_keys = UNLIMITED  # Threads share every node, without leaving the compiled loop.

    def __init__(
        self,
        rows: Rows,
        target: Target,
        threads: Threads,
        n_levels: int,
        bins: Bins,
        cells: np.ndarray,
    ) -> None:
        super().__init__(rows, target, threads, n_levels)
        self._bins, self._cells = bins, cells
        n_columns, n_rows = len(rows.keys), rows.orders.shape[1]
        useful = min(n_columns * n_rows // _VALUES_PER_THREAD, n_columns // _COLUMNS_PER_THREAD)
        count = min(threads.count, count_processors(), useful or 1)
        each = -(-n_columns // (count * _COLUMNS_PER_SHARE))
        self._seats = range(0, count * each, each)
        work = np.append(0, np.cumsum(1 + rows.is_category))
        self._borders = work.searchsorted(np.arange(count * each + 1) * work[-1] // (count * each))

    def start(self, growth: Growth) -> None:
        """Plan the root's histogram."""
        table, centres = growth.nodes[:2]
        ledger, root = np.empty(len(table), LEDGER), table[0]
        ledger[0] = 0, -1, True, centres[0, self.target.n_slots - 1], root["loss"], root["weight"]
        sides = np.empty(max(256, self.n_levels + 1), np.uint8)
        found = np.empty((2, len(self.rows.keys)), SPLIT)
        self._histograms = Histograms(self._bins, self._cells, ledger, sides, found)

    def grow_small_nodes(self, growth: Growth) -> None:
        """Run the compiled loop on every thread of a crew."""
        board = new_board(len(self._borders) - 1)
        job = self._histograms, growth.spec, growth.nodes, self._borders, board

        def work(task: tuple[Memory, int]) -> None:
            grow_bins(self.rows, task[0][0], *job, task[1])

        try:
            self.threads.map(work, zip(self._scratches, self._seats, strict=False))
        finally:
            dismiss(board)  # After Ctrl-C, the leader may not have come.
