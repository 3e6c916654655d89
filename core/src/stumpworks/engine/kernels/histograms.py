"""A node's histogram: tallied from its rows, or left over from its parent's and its sibling's.

The cell of a number's bin holds the sums up to that bin, so that each threshold can be judged
alone. That of a level, or of missing values, holds its own. A level's cell has a twin, for
`trust_in`, with the same sums for squared weights.
"""

import numpy as np

from stumpworks.engine.kernels.compiling import helper, inlined
from stumpworks.engine.kernels.intrinsics import add_to_cell, prefetch
from stumpworks.engine.kernels.layout import FLAG_BITS, Array, Bins, Histograms, Nodes, Rows
from stumpworks.engine.kernels.statistics import weight_of

_AHEAD = 32  # Rows between asking for a row and needing it.

Entry = tuple[np.uint64, tuple[float, ...]]  # A row, and what it adds to a cell.


@inlined
def fill_histograms(
    rows: Rows, histograms: Histograms, nodes: Nodes, first: int, stop: int
) -> None:
    """Fill the bundles from ``first`` to ``stop``, for the nodes that are not yet examined."""
    bins, progress = histograms.bins, nodes.progress[0]
    own = slice(bins.first[bins.bundles[first]], bins.first[bins.bundles[stop]])
    for index in range(progress.examined, progress.nodes):
        node, entry = nodes.table[index], histograms.plans[index]
        if entry.tallied:
            keys, cells = rows.orders[0][node.start : node.stop], histograms.cells[entry.slot]
            _clear(cells[own])
            _tally(keys, rows, entry.anchor, bins, first, stop, cells)
            for bundle in range(first, stop):
                _unbundle(cells, bins.first[bins.bundles[bundle] : bins.bundles[bundle + 1] + 1])
            for column in range(bins.bundles[first], bins.bundles[stop]):
                low, high = bins.first[column], bins.stop[column]
                if not rows.is_category[column]:
                    _accumulate(cells[low : high - 1])
                if entry.take_from >= 0:
                    _subtract(cells[low:high], histograms.cells[entry.take_from][low:high])


@helper
def _tally(
    keys: Array, rows: Rows, anchor: float, bins: Bins, first: int, stop: int, cells: Array
) -> None:
    bundles, by_row, n_categories = range(np.uint64(first), np.uint64(stop)), bins.by_row, 0
    for j in bundles:
        n_categories += bins.is_category[j]
    for i in range(0, len(keys), 4):  # Four rows share the cost of the loop over columns.
        four = (
            _read_row(keys, i, rows, anchor, by_row, first, stop),
            _read_row(keys, i + 1, rows, anchor, by_row, first, stop),
            _read_row(keys, i + 2, rows, anchor, by_row, first, stop),
            _read_row(keys, i + 3, rows, anchor, by_row, first, stop),
        )
        for j in bundles:
            if not (n_categories and bins.is_category[j]):
                _add_four(four, by_row, j, cells, bins.offsets[j])
        if n_categories:
            twins = (
                _with_twin(four[0], rows),
                _with_twin(four[1], rows),
                _with_twin(four[2], rows),
                _with_twin(four[3], rows),
            )
            for j in bundles:
                if bins.is_category[j]:
                    _add_four(twins, by_row, j, cells, bins.offsets[j] >> 1)


@inlined
def _read_row(
    keys: Array, i: int, rows: Rows, anchor: float, by_row: Array, bundle: int, stop: int
) -> Entry:
    """Return a key's entry, which adds nothing if it is past the last key."""
    last = len(keys) - 1
    coming = np.uint64(keys[np.uint64(min(i + _AHEAD, last))] >> FLAG_BITS)
    prefetch(by_row[coming][bundle:])
    prefetch(by_row[coming][stop - 1 :])  # A row may straddle two lines of the cache.
    prefetch(rows.y[coming])
    prefetch(rows.weight[coming:])
    row, count = np.uint64(keys[np.uint64(min(i, last))] >> FLAG_BITS), 1.0 * (i <= last)
    w, error = count * weight_of(rows.weight, row), rows.y[row, 0] - anchor
    return row, (count, w, w * error, w * error * error)


@inlined
def _with_twin(entry: Entry, rows: Rows) -> Entry:
    row, (count, weight, summed, squares) = entry
    each = weight / rows.repeats[row] if len(rows.repeats) else weight
    twin = count, each * weight, each * summed, each * squares
    return row, entry[1] + twin


@inlined
def _add_four(
    four: tuple[Entry, ...], by_row: Array, bundle: int, cells: Array, start: int
) -> None:
    a, b, c, d = four
    codes = by_row[a[0], bundle], by_row[b[0], bundle], by_row[c[0], bundle], by_row[d[0], bundle]
    add_to_cell(cells, start + codes[0], a[1])
    add_to_cell(cells, start + codes[1], b[1])
    add_to_cell(cells, start + codes[2], c[1])
    add_to_cell(cells, start + codes[3], d[1])


@helper
def _unbundle(cells: Array, firsts: Array) -> None:
    """Give the lowest bin of each column of a bundle the rows that its other bins lack."""
    if len(firsts) > 2:
        whole = _total(cells[firsts[0] : firsts[-1]])
        for j in range(len(firsts) - 1):
            own, lowest = _total(cells[firsts[j] + 1 : firsts[j + 1]]), cells[firsts[j]]
            lowest.rows, lowest.weight = whole[0] - own[0], whole[1] - own[1]
            lowest.summed, lowest.squares = whole[2] - own[2], whole[3] - own[3]


@inlined
def _total(cells: Array) -> tuple[float, ...]:
    a = b = c = d = 0.0
    for i in range(len(cells)):
        cell = cells[i]
        a, b, c, d = a + cell.rows, b + cell.weight, c + cell.summed, d + cell.squares
    return a, b, c, d


# These three treat all four fields alike, so that each step is one vector instruction.
@helper
def _clear(cells: Array) -> None:
    for i in range(len(cells)):
        cell = cells[i]
        cell.rows = cell.weight = cell.summed = cell.squares = 0.0


@helper
def _accumulate(cells: Array) -> None:
    a = b = c = d = 0.0
    for i in range(len(cells)):
        cell = cells[i]
        a, b, c, d = a + cell.rows, b + cell.weight, c + cell.summed, d + cell.squares
        cell.rows, cell.weight, cell.summed, cell.squares = a, b, c, d


@helper
def _subtract(part: Array, whole: Array) -> None:
    for i in range(len(part)):
        cell = part[i]
        add_to_cell(whole, i, (-cell.rows, -cell.weight, -cell.summed, -cell.squares))
