"""Reading one column of a histogram: as thresholds between bins, or as a category's levels."""

from stumpworks.engine.kernels.categories import trust_in
from stumpworks.engine.kernels.compiling import inlined
from stumpworks.engine.kernels.gain import sizes_allowed, split_gain
from stumpworks.engine.kernels.layout import TIE, Array, Histograms, Record
from stumpworks.engine.kernels.statistics import scalar_centre
from stumpworks.engine.kernels.thresholds import screen_bar

_RUN = 32  # The bins that are screened at once.


@inlined(inline="always")  # Without reference counts, a kernel cannot return a view.
def column_cells(histograms: Histograms, entry: Record, column: int) -> Array:
    """Return the cells of one column's bins. The last is for missing values."""
    return histograms.cells[entry.slot][
        histograms.bins.first[column] : histograms.bins.stop[column]
    ]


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
    """Improve on ``found``, with a threshold after any bin. See `sweep_thresholds`."""
    deviations, scales = sums[1], sums[2]
    total, tie, last = node.weight, TIE * node.loss, spec.n_slots - 1
    mean, residue = scalar_centre(centre, spec)
    shift, scale = anchor - mean - residue, scales[0] + spec.one_hot * scales[last]
    missing, n_rows = cells[len(cells) - 1], node.stop - node.start
    for missing_left in range(2 if missing.rows else 1):
        held = (
            missing_left * missing.rows,
            missing_left * missing.weight,
            missing_left * missing.summed,
        )
        sizes = float(spec.min_rows_leaf), float(n_rows - spec.min_rows_leaf)
        bar = screen_bar(found.gain, allowance, total) / scale
        for first in range(0, len(cells) - 1, _RUN):
            run, n_passing = cells[first : min(first + _RUN, len(cells) - 1)], 0
            for i in range(len(run)):  # Without a branch, this takes vector instructions.
                n_passing += _passes(run[i], held, sizes, shift, bar, total)
            for i in range(first, first + len(run) if n_passing else first):
                cell = cells[i]
                if not _passes(cell, held, sizes, shift, bar, total):
                    continue
                is_empty = cell.rows == (cells[i - 1].rows if i else 0)
                weight_left = held[1] + cell.weight
                if is_empty or not sizes_allowed(int(held[0] + cell.rows), weight_left, spec, node):
                    continue
                deviation = held[2] + cell.summed + shift * weight_left
                deviations[0] = -deviation
                deviations[last] = deviation
                gain = split_gain(deviations, weight_left, direction, centre, spec, node)
                if gain > found.gain + tie:
                    found.gain, found.position, found.missing_left = gain, i, missing_left
                    bar = screen_bar(gain, allowance, total) / scale


@inlined
def _passes(
    cell: Record,
    held: tuple[float, float, float],
    sizes: tuple[float, float],
    shift: float,
    bar: float,
    total: float,
) -> bool:
    """Tell whether a left side of the rows up to a bin, and of those ``held``, could win."""
    # If one field went unread, LLVM would gather the others slowly instead of loading them whole.
    rows, weight = held[0] + cell.rows + 0.0 * cell.squares, held[1] + cell.weight
    deviation = held[2] + cell.summed + shift * weight
    could_win = deviation * deviation >= bar * weight * (total - weight)
    return could_win & (sizes[0] <= rows) & (rows <= sizes[1])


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
    first, n_bins = bins.first[column], len(cells) // 2
    mean, residue = scalar_centre(centre, spec)
    shift, count, between, chance = entry.anchor - mean - residue, 0, 0.0, 0.0
    for i in range(n_bins):
        cell, twin = cells[2 * i], cells[2 * i + 1]
        if not cell.rows:
            continue
        # Subtraction may leave nothing of a level that is much lighter than its sibling's rows.
        level, weight = levels[count], max(cell.weight, 1e-16 * entry.weight)
        level.first, level.row, level.rows = i, bins.lowest[first + i], cell.rows
        level.weight, level.missing, level.chosen = weight, i == n_bins - 1, False
        deviation = cell.summed + shift * weight
        level_sums[count, 0] = -deviation
        level_sums[count, spec.n_slots - 1] = deviation
        between += deviation * deviation / weight
        chance += (twin.squares + shift * (2 * twin.summed + shift * twin.weight)) / weight
        count += 1
    return count, trust_in(count, between, chance)
