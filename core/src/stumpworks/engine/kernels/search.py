"""The best split of a node over its columns.

numba drops the branches for an argument that is None, so the code for absolute error and for
histograms is compiled only when a fit first needs it.
"""

import numpy as np

from stumpworks.engine.kernels.absolute_error import search_absolute
from stumpworks.engine.kernels.categories import sweep_subsets, tally_levels
from stumpworks.engine.kernels.compiling import helper, kernel
from stumpworks.engine.kernels.gain import REFUSED
from stumpworks.engine.kernels.histogram_search import column_cells, list_levels, sweep_bins
from stumpworks.engine.kernels.layout import (
    TIE,
    Array,
    Histograms,
    Medians,
    Nodes,
    Ranks,
    Record,
    Rows,
    Scratch,
)
from stumpworks.engine.kernels.ranks import sort_node
from stumpworks.engine.kernels.sparse_columns import count_fills
from stumpworks.engine.kernels.thresholds import prepare_screen, sweep_thresholds

# A column is searched only for gains near the best so far. The margin is wide enough that its
# result is the same whichever columns, on whichever thread, came before it.
_MARGIN = 1000 * TIE


@helper
def next_seed(seed: np.uint64, salt: int) -> np.uint64:
    """Derive a seed from another, with the SplitMix64 mixing function."""
    mixed = np.uint64(seed) + np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)


@helper
def search_columns(
    rows: Rows,
    scratch: Scratch,
    medians: Medians | None,
    ranks: Ranks | None,
    histograms: Histograms | None,
    spec: Record,
    nodes: Nodes,
    index: int,
    first: int,
    stop: int,
    each: bool,
) -> int:
    """Fill ``scratch.found`` from ``first`` on, and return where it stopped.

    With ``each``, every column gets its own best split, even one that cannot win.
    """
    node, centre = nodes.table[index], nodes.centres[index]
    columns, n_columns = scratch.columns, len(scratch.columns)
    drawn = spec.max_features < stop - first
    for place in range(first, stop):
        columns[place] = place
    screen = prepare_screen(centre, scratch.sums[2], spec, node)
    best, is_scalar = REFUSED, spec.n_slots == 1 + spec.one_hot and rows.y.shape[1] == 1
    for place in range(first, stop):
        perfect = best >= node.loss * (1 - TIE) and not spec.l2
        if not each and (perfect or (drawn and place >= spec.max_features and best > REFUSED)):
            return place
        if drawn:
            pick = place + np.int64(next_seed(node.seed, place + 2) % np.uint64(n_columns - place))
            columns[place], columns[pick] = columns[pick], columns[place]
        column, found = columns[place], scratch.found[place]
        keys, direction = rows.keys[column][node.start : node.stop], rows.direction[column]
        if ranks is not None and len(ranks.table):
            sort_node(rows.orders[0][node.start : node.stop], ranks, column, rows.fills[column])
            keys = ranks.keys[: node.stop - node.start]
        found.column, found.position, found.missing_left, found.trust = column, -1, False, 1.0
        found.gain = REFUSED if each else best - _MARGIN * node.loss
        count, n_fills = 0, count_fills(keys, rows.fills[column])
        if rows.is_category[column]:
            if histograms is not None:
                count, found.trust = list_levels(
                    histograms, histograms.plans[index], column, centre,
                    scratch.levels, scratch.level_sums, spec,
                )  # fmt: skip
            else:
                count, found.trust = tally_levels(
                    keys, rows.y, rows.weight, rows.repeats, centre,
                    scratch.levels, scratch.level_sums, spec,
                )  # fmt: skip
            found.gain = REFUSED
        if medians is not None:
            search_absolute(
                keys, count, scratch.levels, scratch.level_order, rows.y, rows.weight,
                rows.orders, direction, centre, medians, spec, node, found,
            )  # fmt: skip
        elif count:
            sweep_subsets(
                count, scratch.levels, scratch.level_sums, scratch.level_order,
                centre, scratch.sums[1], spec, node, found,
            )  # fmt: skip
        elif histograms is not None:
            entry = histograms.plans[index]
            sweep_bins(
                column_cells(histograms, entry, column), entry.anchor, direction, centre,
                scratch.sums, screen[1], spec, node, found,
            )  # fmt: skip
        elif is_scalar and not len(rows.weight):
            # Called with constants, each usual case is compiled into a loop of its own.
            sweep_thresholds(
                np.bool_(True), keys, n_fills, rows.y, rows.weight[:0], direction, centre,
                scratch.sums, screen, spec, node, found,
            )  # fmt: skip
        elif is_scalar:
            sweep_thresholds(
                np.bool_(True), keys, n_fills, rows.y, rows.weight, direction, centre,
                scratch.sums, screen, spec, node, found,
            )  # fmt: skip
        else:
            sweep_thresholds(
                np.bool_(False), keys, n_fills, rows.y, rows.weight, direction, centre,
                scratch.sums, screen, spec, node, found,
            )  # fmt: skip
        found.gain = found.gain * found.trust if found.position >= 0 else REFUSED
        best = found.gain if found.gain > best else best
    return stop


@kernel
def choose_split(found: Array, stop: int, node: Record) -> None:
    """Give the node the best of the splits found; the first wins a tie."""
    node.gain = REFUSED
    for place in range(stop):
        split = found[place]
        if split.gain > node.gain + TIE * node.loss:
            node.gain, node.trust, node.column = split.gain, split.trust, split.column
            node.position, node.missing_left = split.position, split.missing_left
