"""A node's histogram: tallied from its rows, or left over from its parent's and its sibling's.

The cell of a number's bin holds the sums up to that bin, so that each threshold can be judged
alone. That of a level, or of missing values, holds its own. A level's cell has a twin, for
`levels.trust_in`, with the same sums for squared weights.
"""

import numpy as np

from stumpworks.engine.kernels.compiling import helper, inlined
from stumpworks.engine.kernels.layout import FLAG_BITS, Array, Bins, Histograms, Nodes, Rows
from stumpworks.engine.kernels.processor import add_to_cell, prefetch
from stumpworks.engine.kernels.statistics import weight_of

_AHEAD = 32  # Rows between asking for a row and needing it.

Entry = tuple[np.uint64, tuple[float, ...]]  # A row, and what it adds to a cell.


@helper
def fill_histograms(
    rows: Rows, histograms: Histograms, nodes: Nodes, first: int, stop: int
) -> None:
    """Fill the columns from ``first`` to ``stop``, for the nodes that are not yet examined."""
    bins, progress = histograms.bins, nodes.progress[0]
    own = slice(bins.first[first], bins.first[stop])
    for index in range(progress.examined, progress.nodes):
        node, entry = nodes.table[index], histograms.ledger[index]
        if entry.tallied:
            keys, cells = rows.orders[0][node.start : node.stop], histograms.cells[entry.slot]
            _clear(cells[own])
            _tally(keys, rows, entry.anchor, bins, first, stop, cells)
            for column in range(first, stop):
                low, high = bins.first[column], bins.first[column + 1]
                if not rows.is_category[column]:
                    _accumulate(cells[low : high - 1])
                if entry.take_from >= 0:
                    _subtract(cells[low:high], histograms.cells[entry.take_from][low:high])


@helper
def _tally(
    keys: Array, rows: Rows, anchor: float, bins: Bins, first: int, stop: int, cells: Array
) -> None:
    low = high = 0
    for column in bins.categories:
        low, high = low + (column < first), high + (column < stop)
    twinned, by_row = bins.categories[low:high], bins.by_row
    for i in range(0, len(keys), 4):  # Four rows share the cost of the loop over columns.
        four = (
            _read_row(keys, i, rows, anchor, by_row, first),
            _read_row(keys, i + 1, rows, anchor, by_row, first),
            _read_row(keys, i + 2, rows, anchor, by_row, first),
            _read_row(keys, i + 3, rows, anchor, by_row, first),
        )
        for j in range(np.uint64(first), np.uint64(stop)):
            _add_four(four, by_row, j, cells, bins.first[j])
        if len(twinned):
            twins = (
                _twin(four[0], rows),
                _twin(four[1], rows),
                _twin(four[2], rows),
                _twin(four[3], rows),
            )
            for j in twinned:
                _add_four(twins, by_row, j, cells, bins.stop[j])


@inlined
def _read_row(keys: Array, i: int, rows: Rows, anchor: float, by_row: Array, column: int) -> Entry:
    """Return a key's entry, which adds nothing if it is past the last key."""
    last = len(keys) - 1
    coming = np.uint64(keys[np.uint64(min(i + _AHEAD, last))] >> FLAG_BITS)
    prefetch(by_row[coming][column:])
    prefetch(rows.y[coming])
    prefetch(rows.weight[coming:])
    row, count = np.uint64(keys[np.uint64(min(i, last))] >> FLAG_BITS), 1.0 * (i <= last)
    w, error = count * weight_of(rows.weight, row), rows.y[row, 0] - anchor
    return row, (count, w, w * error, w * error * error)


@inlined
def _twin(entry: Entry, rows: Rows) -> Entry:
    row, (count, weight, summed, squares) = entry
    each = weight / rows.repeats[row] if len(rows.repeats) else weight
    return row, (count, each * weight, each * summed, each * squares)


@inlined
def _add_four(
    four: tuple[Entry, ...], by_row: Array, column: int, cells: Array, start: int
) -> None:
    a, b, c, d = four
    codes = by_row[a[0], column], by_row[b[0], column], by_row[c[0], column], by_row[d[0], column]
    add_to_cell(cells, start + codes[0], a[1])
    add_to_cell(cells, start + codes[1], b[1])
    add_to_cell(cells, start + codes[2], c[1])
    add_to_cell(cells, start + codes[3], d[1])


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
