"""Carrying out a split that was found in a histogram."""

import numpy as np

from stumpworks.engine.kernels.bin_search import column_cells
from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.dividing import add_children, bound_children, settle_subset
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
from stumpworks.engine.kernels.search import search_columns
from stumpworks.engine.kernels.statistics import is_heavier_side, may_split, summarise

# A node with less than this share of the loss or weight from which its sums would be subtracted
# is summed afresh, or rounding errors would outweigh what is left.
_FAINT = 1e-4


@kernel
def divide_by_bins(
    rows: Rows, scratch: Scratch, histograms: Histograms, spec: Record, nodes: Nodes, index: int
) -> None:
    """Add the node's children, and note in the ledger how their histograms are to be filled."""
    node, entry, sides = nodes.table[index], histograms.ledger[index], histograms.sides
    column, bins = np.int64(node.column), histograms.bins
    if rows.is_category[column]:
        each = np.bool_(True)
        search_columns(
            rows, scratch, None, None, histograms, spec, nodes, index, column, column + 1, each
        )
        for i in range(settle_subset(scratch.levels, nodes.level_rows, nodes.progress[0], node)):
            sides[scratch.levels[i].first] = scratch.levels[i].chosen
    else:
        cells = column_cells(histograms, entry, column)
        _mark_bins(cells, bins.lowest[bins.first[bins.place[column]] :], sides, node)
    keys = rows.orders[0][node.start : node.stop]
    n_left = _partition_rows(keys, bins.codes[column], sides, scratch.spill)
    add_children(nodes, node, node.start + n_left)
    small = node.left + (2 * n_left > len(keys))
    large = 2 * node.left + 1 - small
    summarise(rows.y, rows.weight, rows.orders, spec, nodes.table[small], nodes.centres[small])
    afresh = nodes.table[small].splittable and _is_faint(nodes.table[small], entry)
    derivable = spec.family == SQUARED and not spec.one_hot and not afresh
    if not (derivable and _summarise_rest(nodes, spec, index, small, large, entry)):
        summarise(rows.y, rows.weight, rows.orders, spec, nodes.table[large], nodes.centres[large])
    bound_children(rows.direction, spec, nodes, node)
    _plan_histograms(histograms.ledger, nodes, spec, index, small, large, afresh)


@inlined
def _mark_bins(cells: Array, examples: Array, sides: Array, node: Record) -> None:
    missing, weight_left = len(cells) - 1, 0.0
    node.low_row, node.high_row = examples[node.position], -1
    for i in range(missing):
        sides[i] = i <= node.position
        if i <= node.position:
            weight_left += cells[i, 1]
        elif cells[i, 0] and node.high_row < 0:
            node.high_row = examples[i]
    if not cells[missing, 0]:
        node.missing_left = is_heavier_side(weight_left, node)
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
def _is_faint(node: Record, entry: Record) -> bool:
    return not ((node.loss > _FAINT * entry.loss) & (node.weight > _FAINT * entry.weight))


@inlined
def _summarise_rest(
    nodes: Nodes, spec: Record, index: int, small: int, large: int, entry: Record
) -> bool:
    """Derive a child's squared error from its parent's and its sibling's, if that is accurate."""
    whole, part, rest = nodes.table[index], nodes.table[small], nodes.table[large]
    centres = nodes.centres
    rest.weight = whole.weight - part.weight
    gap = (centres[small, 0] - centres[index, 0]) + (centres[small, 1] - centres[index, 1])
    step = centres[index, 1] - gap * part.weight / rest.weight
    centres[large, 0] = centres[index, 0] + step
    centres[large, 1] = step - (centres[large, 0] - centres[index, 0])
    rest.loss = whole.loss - part.loss - gap * gap * part.weight * whole.weight / rest.weight
    rest.splittable = may_split(rest, spec)
    return not _is_faint(rest, entry)


@inlined
def _plan_histograms(
    ledger: Array, nodes: Nodes, spec: Record, index: int, small: int, large: int, afresh: bool
) -> None:
    """Let the larger child inherit the parent's histogram, less that of the smaller."""
    table, parent = nodes.table, ledger[index]
    inherits = table[large].splittable and not (afresh or _is_faint(table[large], parent))
    for child in small, large:
        entry, node = ledger[child], table[child]
        entry.slot = parent.slot if child == large else nodes.progress[0].leaves - 1
        entry.tallied = child == small if inherits else node.splittable
        entry.take_from = parent.slot if inherits else -1
        if inherits:
            entry.anchor, entry.loss, entry.weight = parent.anchor, parent.loss, parent.weight
        else:
            entry.anchor = nodes.centres[child, spec.n_slots - 1]
            entry.loss, entry.weight = node.loss, node.weight
