"""Columns binned once, and the search of their histograms."""

from collections.abc import Sequence

import numpy as np

from stumpworks.base.target import UNLIMITED, Target
from stumpworks.engine.columns import Columns
from stumpworks.engine.growth import Growth
from stumpworks.engine.kernels.binning import copy_by_row, merge_values, write_codes
from stumpworks.engine.kernels.histogram_loop import grow_bins
from stumpworks.engine.kernels.layout import PLAN, SPLIT, Bins, Histograms, Rows
from stumpworks.engine.kernels.thread_pool import dismiss, new_counters
from stumpworks.engine.presorting import Memory, kernel_weights, sort_columns
from stumpworks.engine.threads import Threads, count_processors

_CELLS_PER_BUNDLE = 256  # So that a byte can count them.
_VALUES_PER_THREAD = 150_000  # With fewer to tally, a further thread is of no use.
_BUNDLES_PER_SHARE = 32  # Their cells stay in the second-level cache until they are searched.


def bin_matrix(X: np.ndarray, target: Target, max_bins: int, threads: Threads) -> Bins:
    """Bin numeric columns as ``max_bins`` does, for a plugin that keeps its own histograms."""
    return bin_columns(sort_columns(X, threads), (), target, max_bins, threads)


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
    sizes = (counts + 1) * (1 + is_category)
    # A cell and its twin are added to as one, so they start at an even place.
    first = np.append(0, np.cumsum(sizes + sizes % 2 * is_category.any()))
    stop = first[:-1] + sizes
    codes = np.empty(keys.shape, np.min_scalar_type(counts.max()))
    lowest, highest = np.zeros((2, first[-1]), np.int32)

    def write_column(j: int) -> None:
        own = slice(first[j], first[j] + counts[j] + 1)
        write_codes(keys[j], codes[j], lowest[own], highest[own])

    threads.map(write_column, range(n_columns))
    bundles = _bundle(codes, first, is_category)
    by_row = np.zeros((n_rows, len(bundles) - 1), codes.dtype)
    by_bundle = bundles, first[bundles[:-1]], is_category[bundles[:-1]]
    bins = Bins(codes, by_row, *by_bundle, first, stop, lowest, highest, is_merged)
    threads.map(lambda share: copy_by_row(bins, share.start, share.stop), threads.shares(n_rows))
    return bins


def _bundle(codes: np.ndarray, first: np.ndarray, is_category: np.ndarray) -> np.ndarray:
    """Return the first column of each bundle, and then the number of columns."""
    starts, is_taken = [0], codes[0] > 0
    for j in range(1, len(codes)):
        fits = first[j + 1] - first[starts[-1]] <= _CELLS_PER_BUNDLE
        is_raised = codes[j] > 0
        if fits and not (is_category[j] or is_category[j - 1] or (is_taken & is_raised).any()):
            is_taken |= is_raised
        else:
            starts.append(j)
            is_taken = is_raised
    return np.array([*starts, len(codes)])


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
        useful = min(rows.orders.size * len(bins.offsets) // _VALUES_PER_THREAD, threads.count)
        self._first_shares, self._borders = _share_out(bins, min(useful, count_processors()))

    def start(self, growth: Growth) -> None:
        """Plan the root's histogram."""
        table, centres = growth.nodes[:2]
        plans, root = np.empty(len(table), PLAN), table[0]
        plans[0] = 0, -1, True, centres[0, self.target.n_slots - 1], root["loss"], root["weight"]
        sides = np.empty(max(256, self.n_levels + 1), np.uint8)
        found = np.empty((2, len(self.rows.keys)), SPLIT)
        pool = self._borders, new_counters(len(self._borders) - 1)
        self._histograms = Histograms(self._bins, self._cells, plans, sides, found, *pool)

    def grow_small_nodes(self, growth: Growth) -> None:
        """Run the compiled loop on every thread of the pool."""
        job, counters = (self._histograms, growth.spec, growth.nodes), self._histograms.counters
        counters.fill(0)  # The threads of any earlier call have all returned.

        def work(task: tuple[Memory, int]) -> None:
            grow_bins(self.rows, task[0][0], *job, task[1])

        try:
            self.threads.map(work, zip(self._scratches, self._first_shares, strict=False))
        finally:
            dismiss(counters)  # After Ctrl-C, the leader may not have come.


def _share_out(bins: Bins, n_threads: int) -> tuple[range, np.ndarray]:
    """Return the first share of each thread of the pool, and the bundles between equal shares."""
    n_threads = max(1, min(n_threads, len(bins.offsets) // 2))
    each = -(-len(bins.offsets) // (n_threads * _BUNDLES_PER_SHARE))
    n_shares, work = n_threads * each, np.cumsum(2 + bins.is_category)
    borders = work.searchsorted(np.arange(n_shares + 1) * work[-1] // n_shares, side="right")
    return range(0, n_shares, each), borders
