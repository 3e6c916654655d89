"""Carrying out a split that was found in a histogram."""

import numpy as np

from stumpworks.engine.kernels.compiling import inlined
from stumpworks.engine.kernels.histogram_search import column_cells
from stumpworks.engine.kernels.layout import (
    FLAG_BITS,
    SQUARED,
    Array,
    Histograms,
    Nodes,
    Record,
    Rows,
    Scratch,
)
from stumpworks.engine.kernels.partition import add_children, bound_children, settle_subset
from stumpworks.engine.kernels.search import search_columns
from stumpworks.engine.kernels.statistics import is_heavier_side, may_split, summarise

# A node with less than this share of the loss or weight from which its sums would be subtracted
# is summed afresh, or rounding errors would outweigh what is left.
_NEGLIGIBLE = 1e-4

Sums = tuple[float, float, float]


@inlined
def divide_by_bins(
    rows: Rows, scratch: Scratch, histograms: Histograms, spec: Record, nodes: Nodes, index: int
) -> None:
    """Add the node's children, and note how their histograms are to be filled."""
    node, entry, sides = nodes.table[index], histograms.plans[index], histograms.sides
    column, bins = np.int64(node.column), histograms.bins
    cells, is_category = column_cells(histograms, entry, column), rows.is_category[column]
    if is_category:
        each = np.bool_(True)
        search_columns(
            rows, scratch, None, None, histograms, spec, nodes, index, column, column + 1, each
        )
        for i in range(settle_subset(scratch.levels, nodes.level_rows, nodes.progress[0], node)):
            sides[scratch.levels[i].first] = scratch.levels[i].chosen
    else:
        _mark_bins(cells, bins.lowest[bins.first[column] :], sides, node)
    keys = rows.orders[0][node.start : node.stop]
    n_left = _partition_rows(keys, bins.codes[column], sides, scratch.spill)
    add_children(nodes, node, node.start + n_left)
    for below in range(node.left, node.left + 2):
        child, centre = nodes.table[below], nodes.centres[below]
        sums = _sum_side(cells, sides, below == node.left, is_category, node.position)
        if spec.family != SQUARED or spec.one_hot or not _derive(child, centre, sums, entry, spec):
            summarise(rows.y, rows.weight, rows.orders, spec, child, centre)
    bound_children(rows.direction, spec, nodes, node)
    small = node.left + (2 * n_left > len(keys))
    _plan_histograms(histograms.plans, nodes, spec, index, small, 2 * node.left + 1 - small)


@inlined
def _mark_bins(cells: Array, examples: Array, sides: Array, node: Record) -> None:
    missing, last = len(cells) - 1, cells[node.position]
    node.low_row, node.high_row = examples[node.position], -1
    for i in range(missing):
        sides[i] = i <= node.position
        if node.high_row < 0 and cells[i].rows > last.rows:
            node.high_row = examples[i]
    if not cells[missing].rows:
        node.missing_left = is_heavier_side(last.weight, node)
    sides[missing] = node.missing_left


@inlined
def _partition_rows(keys: Array, codes: Array, sides: Array, spill: Array) -> np.int64:
    n_left = n_right = np.uint64(0)
    for i in range(len(keys)):
        key = keys[i]
        side = np.uint64(sides[codes[np.uint64(key >> FLAG_BITS)]])
        keys[n_left] = spill[n_right] = key
        n_left += side
        n_right += side ^ np.uint64(1)
    for i in range(n_right):
        keys[n_left + i] = spill[i]
    return np.int64(n_left)


@inlined
def _is_negligible(node: Record, entry: Record) -> bool:
    return not ((node.loss > _NEGLIGIBLE * entry.loss) & (node.weight > _NEGLIGIBLE * entry.weight))


@inlined
def _sum_side(cells: Array, sides: Array, left: bool, is_category: bool, position: int) -> Sums:
    """Return the weight, deviation and squared deviation of the rows on one side."""
    weight = summed = squares = 0.0
    width = 1 + is_category  # With the twins.
    missing = len(cells) // width - 1
    if not is_category:
        below, whole = cells[position], cells[missing - 1]
        weight = below.weight if left else whole.weight - below.weight
        summed = below.summed if left else whole.summed - below.summed
        squares = below.squares if left else whole.squares - below.squares
    for i in range(0 if is_category else missing, missing + 1):
        cell = cells[width * i]
        if cell.rows and sides[i] == left:
            weight += cell.weight
            summed += cell.summed
            squares += cell.squares
    return weight, summed, squares


@inlined
def _derive(node: Record, centre: Array, sums: Sums, entry: Record, spec: Record) -> bool:
    """Do what `summarise` does for squared error, from sums; tell whether that was accurate."""
    weight, summed, squares = sums
    step = summed / weight
    centre[0] = entry.anchor + step
    centre[1] = step - (centre[0] - entry.anchor)
    node.weight, node.loss = weight, squares - step * summed
    node.splittable = may_split(node, spec)
    return not _is_negligible(node, entry)


@inlined
def _plan_histograms(
    plans: Array, nodes: Nodes, spec: Record, index: int, small: int, large: int
) -> None:
    """Let the larger child inherit the parent's histogram, less that of the smaller."""
    table, parent = nodes.table, plans[index]
    afresh = table[small].splittable and _is_negligible(table[small], parent)
    inherits = table[large].splittable and not (afresh or _is_negligible(table[large], parent))
    for child in small, large:
        entry, node = plans[child], table[child]
        entry.slot = parent.slot if child == large else nodes.progress[0].leaves - 1
        entry.tallied = child == small if inherits else node.splittable
        entry.take_from = parent.slot if inherits else -1
        if inherits:
            entry.anchor, entry.loss, entry.weight = parent.anchor, parent.loss, parent.weight
        else:
            entry.anchor = nodes.centres[child, spec.n_slots - 1]
            entry.loss, entry.weight = node.loss, node.weight
