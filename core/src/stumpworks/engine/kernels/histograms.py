"""A node's histogram: tallied from its rows, or left over from its parent's and its sibling's.

A bin's cell holds its number of rows, its weight, and its weighted deviation from an anchor. The
cells of categories have twins, for `levels.trust_in`, with the moments of the squared weights.
"""

import numpy as np

from stumpworks.engine.kernels.compiling import helper, kernel
from stumpworks.engine.kernels.layout import CELL, FLAG_BITS, Array, Histograms, Nodes, Rows
from stumpworks.engine.kernels.processor import add_to_cell, prefetch
from stumpworks.engine.kernels.statistics import weight_of

_AHEAD = 24  # Rows between asking for a row and needing it.
_PLACES_PER_PASS = 64  # Their cells stay in the second-level cache.


@kernel
def fill_histograms(
    rows: Rows, histograms: Histograms, nodes: Nodes, first: int, stop: int
) -> None:
    """Fill the places from ``first`` to ``stop``, for the nodes that are not yet examined."""
    bins, progress, twins = histograms.bins, nodes.progress[0], histograms.bins.first[-1]
    for index in range(progress.examined, progress.nodes):
        node, entry = nodes.table[index], histograms.ledger[index]
        for low in range(first, stop if entry.tallied else first, _PLACES_PER_PASS):
            high = min(low + _PLACES_PER_PASS, stop)
            twinned = max(low, min(high, bins.n_twinned))
            own = slice(bins.first[low], bins.first[high])
            paired = slice(twins + bins.first[low], twins + bins.first[twinned])
            cells = histograms.cells[entry.slot]
            _clear(cells[own])
            _clear(cells[paired])
            _tally(
                rows.orders[0][node.start : node.stop], rows.y, rows.weight, rows.repeats,
                entry.anchor, bins.by_row, low, bins.first[low:high], twinned - low, cells, twins,
            )  # fmt: skip
            if entry.take_from >= 0:
                _subtract(cells[own], histograms.cells[entry.take_from][own])
                _subtract(cells[paired], histograms.cells[entry.take_from][paired])


@helper
def _tally(
    keys: Array,
    y: Array,
    weight: Array,
    repeats: Array,
    anchor: float,
    by_row: Array,
    low: int,
    offsets: Array,
    n_twinned: int,
    cells: Array,
    twins: int,
) -> None:
    for i in range(len(keys)):
        coming = np.uint64(keys[np.uint64(min(i + _AHEAD, len(keys) - 1))] >> FLAG_BITS)
        prefetch(by_row[coming][low:])
        prefetch(y[coming])
        prefetch(weight[coming:])
        row = np.uint64(keys[i] >> FLAG_BITS)
        codes, w, error = by_row[row][low:], weight_of(weight, row), y[row, 0] - anchor
        for j in range(len(offsets)):
            add_to_cell(cells, offsets[j] + codes[j], (1.0, w, w * error))
        if n_twinned:
            square = w * (w / repeats[row] if len(repeats) else w)
            moments = square, square * error, square * error * error
            for j in range(n_twinned):
                add_to_cell(cells, twins + offsets[j] + codes[j], moments)


@helper
def _clear(cells: Array) -> None:
    for i in range(len(cells)):
        for j in range(CELL):
            cells[i, j] = 0.0


@helper
def _subtract(part: Array, whole: Array) -> None:
    for i in range(len(part)):
        for j in range(CELL):
            whole[i, j] -= part[i, j]
