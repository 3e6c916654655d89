"""A node's sorted rows and histograms."""

import numpy as np

from stumpworks.toolkit import inlined, kernel
from stumpworks_search.optimal.kernels.layout import CLASSES, MEANS, Array, Cells, Problem, Scratch


@kernel
def keep_rows(orders: Array, is_kept: Array, kept: Array) -> None:
    """Copy the chosen rows of each order into ``kept``, which has one spare place at its end."""
    size = 0
    for ordering in range(len(orders)):
        for row in orders[ordering]:
            kept[size] = row
            size += is_kept[row]


@kernel
def fill_cells(problem: Problem, cells: Cells, latest: Array) -> None:
    """Assign the rows to cells, and sum their terms.

    Within a run of one class, the errors of a stump are least at an end, whichever of the rows
    it is fitted to. Such a run is one cell, unless limits on the leaves may bar its ends.
    """
    labels, count = problem.labels, 0
    pools_runs = problem.kind != MEANS and not problem.limited
    latest[:] = -1  # The last cell of each class.
    for ordering in range(len(cells.orders)):
        order, values = cells.orders[ordering], problem.values[ordering]
        of_row = cells.of_row[ordering]
        cells.starts[ordering] = first = count
        start, previous = 0, -1
        while start < len(order):
            value, label, stop = values[order[start]], labels[order[start]], start + 1
            while stop < len(order) and values[order[stop]] == value:
                label = label if labels[order[stop]] == label else -1
                stop += 1
            if not (pools_runs and label == previous and label >= 0):
                first = count
            for row in order[start:stop]:
                slot = labels[row] if problem.kind == CLASSES else 0
                if latest[slot] < first:
                    latest[slot], cells.labels[count], cells.is_last[count] = count, slot, 0
                    count += 1
                of_row[row] = latest[slot]
            cells.is_last[count - 1] = 1
            start, previous = stop, label
        for term in range(len(problem.terms)):
            for cell in range(cells.starts[ordering], count):
                cells.sums[term, cell] = 0
        _add_rows(problem.terms, order, np.int64(1), of_row, cells.sums)
    cells.starts[len(cells.orders)] = count


@inlined
def move_threshold(
    problem: Problem, cells: Cells, scratch: Scratch, ordering: int, order: Array, cut: int
) -> None:
    """Make an ordering's left histogram that of ``order[:cut]``, by moving the fewest rows."""
    filled, n = scratch.filled[ordering], len(order)
    restarts = filled < 0 or min(cut, n - cut) < abs(cut - filled)
    if restarts:
        filled = 0 if 2 * cut <= n else n
    of_row, sign = cells.of_row[ordering], 1 if cut > filled else -1
    start, stop = cells.starts[ordering], cells.starts[ordering + 1]
    for term in range(len(problem.terms) * restarts):
        part, whole = scratch.left[term][start:stop], cells.sums[term][start:stop]
        for cell in range(len(part)):
            part[cell] = whole[cell] if filled else 0
    _add_rows(problem.terms, order[min(cut, filled) : max(cut, filled)], sign, of_row, scratch.left)
    scratch.filled[ordering] = cut


@inlined
def _add_rows(terms: Array, rows: Array, sign: int, of_row: Array, sums: Array) -> None:
    """Add rows to their cells, two terms at a time."""
    for term in range(1, len(terms), 2):
        for row in rows:
            cell, first, second = of_row[row], terms[term - 1][row], terms[term][row]
            sums[term - 1][cell] += sign * first
            sums[term][cell] += sign * second
    if len(terms) % 2:
        last_sums, last_terms = sums[-1], terms[-1]
        for row in rows:
            last_sums[of_row[row]] += sign * last_terms[row]
