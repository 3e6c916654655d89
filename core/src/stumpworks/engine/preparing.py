"""The work on the columns that is done once, however many trees are grown on them."""

from collections.abc import Sequence
from copy import deepcopy
from threading import get_ident
from typing import Any

import numpy as np

from stumpworks.base.target import Limits, Target
from stumpworks.engine.binning import BinnedColumns, bin_columns
from stumpworks.engine.columns import Columns
from stumpworks.engine.growth import kernel_spec, most_leaves
from stumpworks.engine.kernels.layout import ABSOLUTE, CELL, Rows
from stumpworks.engine.kernels.sparse_columns import write_fills
from stumpworks.engine.presorting import (
    aligned,
    count_levels,
    kernel_rows,
    rank_columns,
    sort_columns,
)
from stumpworks.engine.threads import Threads

# Measured costs: of a cell in each leaf's histogram, in keys carried through a whole tree;
_KEYS_PER_CELL = 0.4
# and of sorting a key at a node, in keys partitioned.
_KEYS_PER_SORTED_KEY = 10
_CACHED_CELLS = 2**18  # Up to this many, cells stay in the cache and cost half as much.


class PreparedColumns:
    """Sorted columns and, with ``max_bins``, their bins.

    Bins are searched in histograms where those serve the target and are quicker, and otherwise
    as sorted keys. Those are kept partitioned or, if a node draws few columns, sorted again from
    ranks. Every way makes the same tree.
    """

    def __init__(
        self,
        flat: np.ndarray,
        categorical: Sequence[int],
        target: Target,
        limits: Limits,
        threads: Threads,
        may_tally: bool,
    ) -> None:
        self._categorical, self._directions = categorical, limits.monotonic_cst
        self._keys = sort_columns(flat, threads)
        self._n_levels = count_levels(self._keys, categorical)
        self.bins, self._tallies = None, False
        self._cells: dict[int, np.ndarray] = {}  # By thread. Fresh memory is slow to touch.
        draws_few = _KEYS_PER_SORTED_KEY * limits.max_features <= flat.shape[1]
        if limits.max_bins and flat.size:
            self.bins = bin_columns(self._keys, categorical, target, limits.max_bins, threads)
            self._n_leaves = most_leaves(kernel_spec(target, limits), len(flat))
            cells = self.bins.first[-1] * self._n_leaves
            is_scalar = target.y.shape[1] == 1 and target.n_slots == 1 + bool(target.n_classes)
            serves = may_tally and is_scalar and target.family != ABSOLUTE
            cost = _KEYS_PER_CELL * cells / (2 if cells <= _CACHED_CELLS else 1)
            self._tallies = serves and cost <= flat.size and not draws_few
        self._ranks = None
        if draws_few:
            self._ranks = rank_columns(self._keys)
            self._fills = _with_fills(kernel_rows(target, self._keys, categorical), target).fills
        if self._tallies or draws_few:
            self._keys = np.empty((flat.shape[1], 0), np.uint32)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Workers may receive read-only or unaligned arrays, for which kernels would compile again.
        vars(self).update(deepcopy(state))

    def for_tree(
        self,
        target: Target,
        threads: Threads,
        is_kept: np.ndarray | None = None,
        last: bool = False,
    ) -> Columns:
        """Return columns for one tree to use up. After the ``last``, none are left."""
        keys = self._keys if last or is_kept is not None else self._keys.copy()
        if last:
            del self._keys
        rows = kernel_rows(target, keys, self._categorical, self._directions, is_kept)
        if self.bins and self._tallies:
            if (thread := get_ident()) not in self._cells:
                self._cells[thread] = aligned((self._n_leaves, self.bins.first[-1]), CELL)
            cells = self._cells.pop(thread) if last else self._cells[thread]
            return BinnedColumns(rows, target, threads, self._n_levels, self.bins, cells)
        rows = rows._replace(fills=self._fills) if self._ranks else _with_fills(rows, target)
        return Columns(rows, target, threads, self._n_levels, self._ranks)


def _with_fills(rows: Rows, target: Target) -> Rows:
    """Write the fill keys, except for absolute error, whose search needs every row."""
    if rows.keys.size and target.family != ABSOLUTE:
        write_fills(rows.keys, rows.is_category, rows.fills)
    return rows
