"""Columns binned once, and the search of their histograms."""

from collections.abc import Sequence

import numpy as np

from stumpworks.engine.columns import KEYS_WORTH_THREADS, Columns
from stumpworks.engine.growth import Growth
from stumpworks.engine.kernels.bin_dividing import divide_by_bins
from stumpworks.engine.kernels.bins import copy_by_row, merge_values, write_codes
from stumpworks.engine.kernels.histograms import fill_histograms
from stumpworks.engine.kernels.layout import CELL, LEDGER, Bins, Histograms, Rows
from stumpworks.engine.presorting import kernel_weights
from stumpworks.engine.problem import Target
from stumpworks.engine.threads import Threads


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
    order = np.argsort(~np.isin(np.arange(n_columns), categorical), kind="stable")
    first = np.append(0, np.cumsum(counts[order] + 1))
    codes = np.empty(keys.shape, np.min_scalar_type(counts.max()))
    by_row, ends = np.empty((n_rows, n_columns), codes.dtype), np.zeros((2, first[-1]), np.int32)
    bins = Bins(
        codes, by_row, np.argsort(order), len(categorical), first, ends[0], ends[1], is_merged
    )
    threads.map(lambda j: write_codes(keys[j], bins, j), range(n_columns))
    threads.map(lambda share: copy_by_row(bins, share.start, share.stop), threads.shares(n_rows))
    return bins


class BinnedColumns(Columns):
    """The ``axis`` stump on histograms. They serve one number, or two classes."""

    grows_branches = False
    large_keys = 3 * KEYS_WORTH_THREADS  # Only the smaller child's rows are tallied.

    def __init__(
        self, rows: Rows, target: Target, threads: Threads, n_levels: int, bins: Bins
    ) -> None:
        super().__init__(rows, target, threads, n_levels)
        self._bins = bins

    def start(self, growth: Growth) -> None:
        """Tally the root's histogram."""
        first, (table, centres) = self._bins.first, growth.nodes[:2]
        cells = _aligned(len(table) // 2 + 1, first[-1] + first[self._bins.n_twinned])
        ledger, root = np.empty(len(table), LEDGER), table[0]
        ledger[0] = 0, -1, True, centres[0, self.target.n_slots - 1], root["loss"], root["weight"]
        sides = np.empty(max(256, self.n_levels + 1), np.uint8)
        self.histograms = Histograms(self._bins, cells, ledger, sides)
        self._fill(growth, growth.size(0))

    def divide(self, growth: Growth, index: int) -> None:
        """Split a node's rows, and give its children their histograms."""
        scratch = self._scratches[0][0]
        divide_by_bins(self.rows, scratch, self.histograms, growth.spec, growth.nodes, index)
        left = growth.nodes.table[index]["left"]
        self._fill(growth, min(growth.size(left), growth.size(left + 1)))

    def _fill(self, growth: Growth, n_rows: int) -> None:
        n_columns, shared = len(self.rows.keys), (self.rows, self.histograms, growth.nodes)
        if n_rows * n_columns < KEYS_WORTH_THREADS:
            fill_histograms(*shared, 0, n_columns)
        else:
            self.threads.map(
                lambda each: fill_histograms(*shared, each.start, each.stop), self._shares
            )

    def _tasks(self, growth: Growth, index: int, whole: bool = False) -> list:
        return super()._tasks(growth, index, whole=True)  # A histogram is quick to search.


def _aligned(*shape: int) -> np.ndarray:
    """Allocate cells, none of which straddles two lines of the cache."""
    size = shape[0] * shape[1] * CELL
    memory = np.empty(size + CELL)
    skipped = -memory.ctypes.data // 8 % CELL
    return memory[skipped : skipped + size].reshape(*shape, CELL)
