"""Boosting's own grower for binned numbers, on gradients that are quantised to integers.

One addition then tallies a value, a histogram fits the first-level cache, and threads can each
take a part of the rows. Only the choice of splits reads the integers: leaves are exact.
"""

from threading import get_ident
from typing import Any

import numpy as np

from stumpworks.toolkit import Target, Threads, Training, Tree, aligned, bin_matrix
from stumpworks_ensembles.kernels.cells import sum_cells
from stumpworks_ensembles.kernels.growth import flatten, grow
from stumpworks_ensembles.kernels.histograms import divide, quantise
from stumpworks_ensembles.kernels.layout import (
    BYTES_PER_WORD,
    CELLS_PER_BYTE,
    NODE,
    STATE,
    Binned,
    Record,
    Workspace,
)

# The count and the sum share 61 bits, so at this size a typical gradient still keeps 12.
_MOST_ROWS = 2**24
_MOST_LEAVES, _CELLS_ALWAYS_ALLOWED = 1024, 2**22
# Measured in values tallied: with fewer, waking threads costs more than it saves.
_VALUES_PER_THREAD, _VALUES_TO_WAKE_POOL = 250_000, 250_000
# In a wider table, scanning bins outweighs filling them, and the engine shares that among threads.
_FEW_COLUMNS, _ROWS_FOR_EACH_COLUMN = 100, 200
_ONES = np.empty(0)


def can_quantise(training: Training) -> bool:
    """Tell whether `QuantisedFactory` can grow these trees, within the table's own memory."""
    limits, (n_rows, n_columns) = training.limits, training.flat.shape
    n_leaves = _most_leaves(training)
    return (
        training.is_compiled
        and not (training.categorical or training.identifiers)
        and limits.monotonic_cst is None
        and limits.max_features >= n_columns > 0
        and 0 < (limits.max_bins or 0) < CELLS_PER_BYTE
        and n_rows < _MOST_ROWS
        and n_columns <= max(_FEW_COLUMNS, n_rows // _ROWS_FOR_EACH_COLUMN)
        and n_leaves <= _MOST_LEAVES
        and n_leaves * CELLS_PER_BYTE * n_columns <= max(_CELLS_ALWAYS_ALLOWED, n_rows * n_columns)
    )


def _most_leaves(training: Training) -> int:
    limits = training.limits
    by_size = len(training.flat) // limits.min_samples_leaf
    return int(max(1, min(limits.max_leaf_nodes, 2 ** min(limits.max_depth, 31), by_size)))


class QuantisedFactory:
    """Grows the trees that `TreeFactory` would for the squared error, but for near ties."""

    _counts = np.empty(0, np.int64)  # How many rows each stands for; empty if all for one.

    def __init__(self, training: Training) -> None:
        self.training, self._count_bits = training, len(training.flat).bit_length()
        max_bins = training.limits.max_bins
        assert max_bins
        with training.threads() as threads:
            bins = bin_matrix(training.flat, training.target, max_bins, threads)
        codes, by_row = self._keep_rows(bins)
        n_bundles = by_row.shape[1]
        self._n_words = -(-n_bundles // BYTES_PER_WORD)
        line = min(64, BYTES_PER_WORD << (self._n_words - 1).bit_length())
        padded = aligned((len(by_row), -(-n_bundles // line) * line), np.uint8)
        padded[:, :n_bundles], padded[:, n_bundles:] = by_row, 0
        shifts = CELLS_PER_BYTE * np.arange(n_bundles) - bins.offsets
        starts = bins.first[:-1] + shifts.repeat(np.diff(bins.bundles))
        edges = bins.first, bins.lowest, bins.highest, bins.is_merged
        self._binned = Binned(codes, padded.view(np.uint32), starts, *edges)
        self._rows = np.arange(len(by_row), dtype=np.uint32)
        self._workspaces: dict[tuple[int, int, int], tuple[Workspace, Record]] = {}

    def grow(self, target: Target, seed: int, threads: Threads, leaves: np.ndarray) -> Tree:
        """Grow one tree, and write each row's leaf. Rows of weight zero are left out of it."""
        weight = _kernel_weights(target)
        rows = self._rows if weight.all() else self._rows[weight > 0]
        n_parts = min(threads.count, self._binned.codes.size // _VALUES_PER_THREAD or 1)
        tree = self._grow(target.y[:, 0], weight, rows, target.l2, n_parts, threads, leaves)
        if len(rows) < len(leaves):
            leaves[:] = tree.apply(self.training.data, self.training.schema, threads.count)
        return tree

    def _keep_rows(self, bins: Any) -> tuple[np.ndarray, np.ndarray]:
        return bins.codes, bins.by_row

    def _grow(
        self,
        steps: np.ndarray,
        weight: np.ndarray,
        rows: np.ndarray,
        l2: float,
        n_parts: int,
        threads: Threads,
        leaves: np.ndarray,
    ) -> Tree:
        key = get_ident(), 1 + bool(len(weight)), n_parts
        if key not in self._workspaces:
            self._workspaces[key] = self._allocate(*key[1:])
        (work, state), binned = self._workspaces[key], self._binned
        scale = quantise(steps, weight, self._counts, self._count_bits, work.entries.ravel())
        state["min_weight_leaf"] = max(1, scale * self.training.limits.least_leaf_weight)
        state["l2"], state["n_nodes"], work.order[0, : len(rows)] = scale * l2, 0, rows
        for part in range(n_parts):
            work.spans[0, part] = len(rows) * part // n_parts, len(rows) * (part + 1) // n_parts
        while grow(binned, work, state, steps):
            threads.map(lambda part: divide(binned, work, state, part, part), range(n_parts))
        count = int(state["n_nodes"])
        integers, floats = np.empty((7, count), np.int64), np.empty((3, count))
        flatten(work, steps, weight, leaves, integers, floats)
        column, cuts = integers[2].astype(np.int32), (integers[6] >= 0).nonzero()[0]
        threshold = np.where(column < 0, 0.0, np.inf)
        threshold[cuts] = self.training.thresholds(column[cuts], integers[5:].take(cuts, axis=1))
        return Tree(
            left=integers[1].astype(np.int32),
            column=column,
            threshold=threshold,
            missing_left=integers[3].astype(bool),
            n_levels=np.zeros(count, np.int32),
            n_samples=integers[4] & (1 << self._count_bits) - 1,
            weight=floats[0],
            impurity=floats[2],
            value=floats[1, :, None],
            levels=np.empty(0),
        )

    def _allocate(self, width: int, n_parts: int) -> tuple[Workspace, Record]:
        limits, n_rows = self.training.limits, len(self._rows)
        n_leaves = _most_leaves(self.training)
        tallies = aligned((n_parts, self._n_words, BYTES_PER_WORD * CELLS_PER_BYTE * width), "i8")
        tallies.fill(0)
        work = Workspace(
            entries=aligned((n_rows, width), np.int64),
            order=np.empty((2, n_rows), np.uint32),
            spans=np.empty((2 * n_leaves, n_parts, 2), np.int64),
            tallies=tallies,
            histograms=np.empty((n_leaves, width, self._binned.first[-1]), np.int64),
            nodes=np.zeros(2 * n_leaves, NODE),
        )
        sizes = n_leaves, limits.least_rows_to_split, limits.min_samples_leaf
        least_work = _VALUES_TO_WAKE_POOL + n_parts * _VALUES_PER_THREAD // 2
        state = min(limits.max_depth, n_leaves), *sizes, least_work, self._count_bits, 0, 0, 0, 0
        return work, np.array([state], STATE)[0]


class CellFactory(QuantisedFactory):
    """For one or two columns: the rows that agree in every bin are summed into one cell.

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
        sum_cells(self.cells, target.y[:, 0], _kernel_weights(target), sums)
        weight = sums[:, 0].copy()
        return self._grow(sums[:, 1] / weight, weight, self._rows, target.l2, 1, threads, leaves)

    def edges(self) -> np.ndarray:
        """Return every threshold that a tree on a single column can have: between its cells."""
        rows = np.array([self._binned.highest[:-2], self._binned.lowest[1:-1]])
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


def _kernel_weights(target: Target) -> np.ndarray:
    return _ONES if target.weight is None else np.require(target.weight, float, ("C", "A", "W"))
