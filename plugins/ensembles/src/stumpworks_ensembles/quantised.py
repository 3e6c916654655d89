"""Boosting's own grower for binned columns, on gradients that are quantised to integers.

One addition then tallies a value, a histogram fits the first-level cache, and threads can each
take a part of the rows. Only the choice of splits reads the integers: leaves are exact.
"""

from functools import partial
from threading import get_ident
from typing import Any

import numpy as np

from stumpworks.toolkit import (
    Target,
    Threads,
    Training,
    Tree,
    aligned,
    bin_matrix,
    count_threads,
    thread_pool,
)
from stumpworks_ensembles.kernels.cells import sum_cells
from stumpworks_ensembles.kernels.growth import grow
from stumpworks_ensembles.kernels.layout import (
    BYTES_PER_WORD,
    CELLS_PER_BYTE,
    NODE,
    STATE,
    TALLY_STRIDE,
    Binned,
    Categories,
    Problem,
    Record,
    Workspace,
)

# The count and the sum share 61 bits, so at this size a typical gradient still keeps 12.
_MOST_ROWS = 2**24
_MOST_LEAVES, _CELLS_ALWAYS_ALLOWED = 1024, 2**22
# Measured: the work for which a further thread pays, in values tallied and cells searched. A row
# costs some values besides its own.
_WORK_PER_THREAD, _VALUES_PER_ROW = 400_000, 10
_ROWS_PER_PART = 200  # From this size, a part of a node is worth a tally of its own.
_MOST_BLOCKS, _ROWS_PER_BLOCK = 64, 4096
_ONES, _NO_COUNTS = np.empty(0), np.empty(0, np.int64)


def can_quantise(training: Training) -> bool:
    """Tell whether `QuantisedFactory` can grow these trees, within the table's own memory."""
    limits, (n_rows, n_columns) = training.limits, training.flat.shape
    n_leaves, columns = _most_leaves(training), training.schema.columns
    return (
        training.is_compiled
        and not training.identifiers
        and limits.monotonic_cst is None
        and limits.max_features >= n_columns > 0
        and 0 < (max_bins := limits.max_bins or 0) < CELLS_PER_BYTE
        and all(len(columns[j].levels) <= max_bins for j in training.categorical)
        and n_rows < _MOST_ROWS
        and n_leaves <= _MOST_LEAVES
        and n_leaves * CELLS_PER_BYTE * n_columns <= max(_CELLS_ALWAYS_ALLOWED, n_rows * n_columns)
    )


def _most_leaves(training: Training) -> int:
    limits = training.limits
    by_size = len(training.flat) // limits.min_samples_leaf
    return int(max(1, min(limits.max_leaf_nodes, 2 ** min(limits.max_depth, 31), by_size)))


class QuantisedFactory:
    """Grows the trees that `TreeFactory` would for the squared error, but for near ties."""

    def __init__(self, training: Training) -> None:
        self.training, max_bins = training, training.limits.max_bins
        assert max_bins
        with training.threads() as threads:
            bins = bin_matrix(training.flat, training.target, max_bins, threads)
        codes, by_row = self._keep_rows(bins)
        n_bundles = by_row.shape[1]
        self._n_words = -(-n_bundles // BYTES_PER_WORD)
        line = min(64, BYTES_PER_WORD << (self._n_words - 1).bit_length())
        padded = aligned((len(by_row), -(-n_bundles // line) * line), np.uint8)
        padded[:, :n_bundles], padded[:, n_bundles:] = by_row, 0
        shifts = TALLY_STRIDE * (np.arange(n_bundles) % BYTES_PER_WORD) - bins.offsets
        starts = bins.first[:-1] + shifts.repeat(np.diff(bins.bundles))
        word_columns = np.append(bins.bundles[:-1:BYTES_PER_WORD], len(codes))
        edges = bins.first, bins.is_merged
        self._lowest, self._highest = bins.lowest, bins.highest  # A row at each end of each cell.
        self._binned = Binned(codes, padded.view(np.uint32), word_columns, starts, *edges)
        # By column, where no threshold is given. The last is for leaves, whose column is -1.
        self._blanks = np.append(np.full(len(codes), np.inf), 0.0)
        self._blanks[training.categorical] = np.nan
        self._runs, self._level_cells = _place_levels(codes, bins.first, training.categorical)
        work = codes.size + _VALUES_PER_ROW * len(by_row) + _most_leaves(training) * bins.first[-1]
        self._most_parts = max(1, min(int(work) // _WORK_PER_THREAD, count_threads(-1)))
        self._memory: dict[tuple[int, int, int], tuple[Workspace, Categories | None, Record]] = {}

    def grow(self, target: Target, seed: int, threads: Threads, leaves: np.ndarray) -> Tree:
        """Grow one tree, and write each row's leaf. Rows of weight zero are left out of it."""
        weight, repeats = _for_kernels(target.weight), _for_kernels(target.repeats)
        problem = Problem(target.y[:, 0], weight, _NO_COUNTS, repeats, leaves)
        tree = self._grow(problem, target.l2, threads)
        if tree.n_samples[0] < len(leaves):
            leaves[:] = tree.apply(self.training.data, self.training.schema, threads.count)
        return tree

    def _keep_rows(self, bins: Any) -> tuple[np.ndarray, np.ndarray]:
        return bins.codes, bins.by_row

    def _grow(self, problem: Problem, l2: float, threads: Threads) -> Tree:
        n_parts = min(threads.count, self._most_parts)
        key = get_ident(), 1 + bool(len(problem.weight)), n_parts
        if key not in self._memory:
            self._memory[key] = self._allocate(*key[1:])
        (work, categories, state), counters = self._memory[key], thread_pool.new_counters(n_parts)
        state["penalty"] = l2
        arguments = self._binned, work, problem, categories, state, counters
        try:
            threads.map(partial(grow, *arguments), range(n_parts))
        finally:
            thread_pool.dismiss(counters)  # After Ctrl-C, the leader may not have come.
        return self._read_tree(work, categories, int(state["n_nodes"]))

    def _read_tree(self, work: Workspace, categories: Categories | None, count: int) -> Tree:
        integers, floats = work.integers[:, :count], work.floats[:3, :count].copy()
        column, cuts = integers[2].astype(np.int32), (integers[6] >= 0).nonzero()[0]
        threshold = self._blanks.take(column)
        rows = np.array([self._highest[integers[5, cuts]], self._lowest[integers[6, cuts]]])
        threshold[cuts] = self.training.thresholds(column[cuts], rows)
        n_levels, levels = integers[7].astype(np.int32), np.empty(0)
        if categories:
            columns = column.repeat(n_levels)
            rows = self._lowest[categories.listed[: len(columns)]]
            levels = self.training.flat[rows, columns].astype(float)
        return Tree(
            left=integers[1].astype(np.int32),
            column=column,
            threshold=threshold,
            missing_left=integers[3].astype(bool),
            n_levels=n_levels,
            n_samples=integers[4].copy(),
            weight=floats[0],
            impurity=floats[2],
            value=floats[1, :, None],
            levels=levels,
        )

    def _allocate(self, width: int, n_parts: int) -> tuple[Workspace, Categories | None, Record]:
        limits, first = self.training.limits, self._binned.first
        (n_columns, n_rows), n_leaves = self._binned.codes.shape, _most_leaves(self.training)
        tallies = aligned((n_parts, self._n_words, BYTES_PER_WORD * TALLY_STRIDE * width), "i8")
        n_blocks = min(_MOST_BLOCKS, 1 << (n_rows // _ROWS_PER_BLOCK).bit_length())
        work = Workspace(
            entries=aligned((n_rows, width), np.int64),
            order=np.empty((2, n_rows), np.uint32),
            spans=np.empty((n_parts, 2 * n_leaves, 2), np.int64),
            totals=np.empty((n_parts, 2), np.int64),
            tallies=tallies,
            histograms=aligned((n_leaves, width, first[-1]), np.int64),
            scores=np.empty((n_columns, 2, 2)),
            records=np.empty((n_parts, 16)),
            sides=np.empty((2 * n_leaves, CELLS_PER_BYTE), np.uint8),
            nodes=np.zeros(2 * n_leaves, NODE),
            block_sums=aligned((n_blocks, 8 * n_leaves), float),
            integers=np.zeros((8, 2 * n_leaves), np.int64),
            floats=np.empty((3 + n_parts, 2 * n_leaves)),
        )
        categories = None
        if self.training.categorical:
            categories = Categories(
                first=self._runs,
                by_row=self._level_cells,
                tallies=aligned((n_parts, self._runs[-1]), np.int64),
                squares=aligned((n_leaves, self._runs[-1]), np.int64),
                levels=np.empty((n_parts, 5, CELLS_PER_BYTE), np.int64),
                listed=np.empty(n_leaves * CELLS_PER_BYTE, np.int64),
            )
        state = np.zeros(1, STATE)[0]
        state["max_depth"], state["max_leaves"] = min(limits.max_depth, n_leaves), n_leaves
        state["min_rows_split"] = limits.least_rows_to_split
        state["min_rows_leaf"] = limits.min_samples_leaf
        state["least_weight"] = limits.least_leaf_weight
        state["rows_worth_parts"] = n_parts * _ROWS_PER_PART
        state["n_parts"], state["n_blocks"] = n_parts, n_blocks
        state["count_bits"] = bits = len(self.training.flat).bit_length()
        state["hessian_mask"] = -1 if width > 1 else (1 << bits) - 1
        return work, categories, state


class CellFactory(QuantisedFactory):
    """For one or two numeric columns: the rows that agree in every bin are summed into one cell.

    The trees' impurities leave out the variance within cells, which changes no gain.

    Attributes
    ----------
    cells : ndarray
        Each row's cell.
    n_cells : int
        Their number.
    """

    def grow(self, target: Target, seed: int, threads: Threads, leaves: np.ndarray) -> Tree:
        """Grow one tree on rows of positive weight, and write each cell's leaf."""
        sums = np.zeros((self.n_cells, 2))
        sum_cells(self.cells, target.y[:, 0], _for_kernels(target.weight), sums)
        weight = sums[:, 0].copy()
        problem = Problem(sums[:, 1] / weight, weight, self._counts, _ONES, leaves)
        return self._grow(problem, target.l2, threads)

    def edges(self) -> np.ndarray:
        """Return every threshold that a tree on a single column can have: between its cells."""
        rows = np.array([self._highest[:-2], self._lowest[1:-1]])
        return self.training.thresholds(np.zeros(rows.shape[1], np.intp), rows)

    def _keep_rows(self, bins: Any) -> tuple[np.ndarray, np.ndarray]:
        cells = np.ravel_multi_index(tuple(bins.codes), np.diff(bins.first))
        counts = np.bincount(cells)
        examples, is_used = np.empty(len(counts), np.intp), counts > 0
        examples[cells] = np.arange(len(cells))
        self.cells = (is_used.cumsum() - 1).astype(np.uint16)[cells]
        self._counts, examples = counts[is_used], examples[is_used]
        self.n_cells = len(examples)
        return bins.codes.take(examples, axis=1), bins.by_row[examples]


def _place_levels(
    codes: np.ndarray, first: np.ndarray, columns: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``first`` and ``by_row`` of `Categories`. Two levels are trusted without squares."""
    sizes = np.zeros(len(first), np.int64)
    sizes[1:][columns] = np.diff(first)[columns]
    starts, many = sizes.cumsum(), [j for j in columns if codes[j].max() > 1]
    return 4 * starts, np.add(codes[many].T, starts[many].astype(np.uint32), order="C")


def _for_kernels(weight: np.ndarray | None) -> np.ndarray:
    return _ONES if weight is None else np.require(weight, float, ("C", "A", "W"))
