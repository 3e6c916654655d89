"""Reading one column of a histogram: as thresholds between bins, or as a category's levels."""

import numpy as np

from stumpworks.engine.kernels.compiling import helper, inlined
from stumpworks.engine.kernels.gain import sizes_allowed, split_gain
from stumpworks.engine.kernels.layout import TIE, Array, Histograms, Record
from stumpworks.engine.kernels.levels import trust_in
from stumpworks.engine.kernels.statistics import scalar_centre
from stumpworks.engine.kernels.thresholds import screen_bar

Sums = tuple[float, float, float]


@inlined(inline="always")  # Without reference counts, a kernel cannot return a view.
def column_cells(histograms: Histograms, entry: Record, column: int) -> Array:
    """Return the cells of one column's bins. The last is for missing values."""
    first, place = histograms.bins.first, histograms.bins.place[column]
    return histograms.cells[entry.slot][first[place] : first[place + 1]]


@inlined
def sweep_bins(
    cells: Array,
    anchor: float,
    direction: int,
    centre: Array,
    sums: Array,
    allowance: float,
    spec: Record,
    node: Record,
    found: Record,
) -> None:
    """Improve on ``found``, moving one bin at a time to the left side. See `sweep_thresholds`."""
    deviations, scales = sums[1], sums[2]
    total, tie, last = node.weight, TIE * node.loss, spec.n_slots - 1
    mean, residue = scalar_centre(centre, spec)
    shift, scale = anchor - mean - residue, scales[0] + spec.one_hot * scales[last]
    missing, n_rows = cells[len(cells) - 1], node.stop - node.start
    for missing_left in range(2 if missing[0] else 1):
        held = missing_left * missing[0], missing_left * missing[1], missing_left * missing[2]
        bar, i = screen_bar(found.gain, allowance, total) / scale, -1
        while True:
            i, held = _next_candidate(cells, i + 1, held, shift, bar, total)
            rows_left, weight_left, deviation = held[0], held[1], held[2] + shift * held[1]
            if i == len(cells) - 1 or rows_left == n_rows:
                break
            if not (cells[i, 0] and sizes_allowed(int(rows_left), weight_left, spec, node)):
                continue
            deviations[0] = -deviation
            deviations[last] = deviation
            gain = split_gain(deviations, weight_left, direction, centre, spec, node)
            if gain > found.gain + tie and weight_left > 0:
                found.gain, found.position, found.missing_left = gain, i, missing_left
                bar = screen_bar(gain, allowance, total) / scale


@helper(fastmath={"contract"})
def _next_candidate(
    cells: Array, start: int, held: Sums, shift: float, bar: float, total: float
) -> tuple[int, Sums]:
    """Add cells to the sums until they pass the screen. Apart, the loop stays in registers."""
    rows, weight, summed = held
    for i in range(np.uint64(start), np.uint64(len(cells) - 1)):
        rows, weight, summed = rows + cells[i, 0], weight + cells[i, 1], summed + cells[i, 2]
        deviation = summed + shift * weight
        if deviation * deviation >= bar * weight * (total - weight):
            return int(np.int64(i)), (rows, weight, summed)
    return len(cells) - 1, held


@inlined
def list_levels(
    histograms: Histograms,
    entry: Record,
    column: int,
    centre: Array,
    levels: Array,
    level_sums: Array,
    spec: Record,
) -> tuple[int, float]:
    """Do what `tally_levels` does, from a histogram. A level's ``first`` is its bin."""
    bins, cells = histograms.bins, column_cells(histograms, entry, column)
    first = bins.first[bins.place[column]]
    twins = histograms.cells[entry.slot][bins.first[-1] + first :]
    mean, residue = scalar_centre(centre, spec)
    shift, count, between, chance = entry.anchor - mean - residue, 0, 0.0, 0.0
    for i in range(len(cells)):
        if not cells[i, 0]:
            continue
        # Subtraction may leave nothing of a level that is much lighter than its sibling's rows.
        level, weight = levels[count], max(cells[i, 1], 1e-16 * entry.weight)
        level.first, level.row, level.rows = i, bins.lowest[first + i], cells[i, 0]
        level.weight, level.missing, level.chosen = weight, i == len(cells) - 1, False
        deviation = cells[i, 2] + shift * weight
        level_sums[count, 0] = -deviation
        level_sums[count, spec.n_slots - 1] = deviation
        between += deviation * deviation / weight
        chance += (twins[i, 2] + shift * (2 * twins[i, 1] + shift * twins[i, 0])) / weight
        count += 1
    return count, trust_in(count, between, chance)
