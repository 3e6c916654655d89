"""The best subset of a category's levels, by the rules of the single tree's engine."""

import numpy as np

from stumpworks.toolkit import TIE, add_to_cell, helper, inlined, prefetch, trust_in
from stumpworks_ensembles.kernels.histograms import SUM_BITS, add_cells, clear, gradient_bits
from stumpworks_ensembles.kernels.layout import LEAF, REFUSED, Array, Categories, Record
from stumpworks_ensembles.kernels.thresholds import HALF_TOLERANCE, split_score, unsplit_score

_MAX_EXHAUSTIVE_LEVELS = 8
_AHEAD = 16  # Rows between asking for a row and needing it.
_ROOT_BITS = 31  # For a sum whose square is to fit a word.
_BIN, _GRADIENT, _HESSIAN, _RANK, _ORDER = range(5)  # The rows of a list of levels.


@inlined
def _square_scales(state: Record) -> tuple[float, float]:
    """Return the factors of gradients and of hessians, with which sums of products fit a word."""
    bits = gradient_bits(state), SUM_BITS if state.hessian_mask < 0 else state.count_bits
    return (1 << _ROOT_BITS) / (1 << bits[0]), (1 << _ROOT_BITS) / (1 << bits[1])


@inlined
def tally_squares(
    rows: Array,
    entries: Array,
    repeats: Array,
    categories: Categories,
    state: Record,
    part: int,
) -> None:
    """Sum some rows' products of gradients and hessians by level."""
    scales, bits, last = _square_scales(state), state.count_bits, entries.shape[1] - 1
    cells, by_row, mask = categories.tallies[part], categories.by_row, state.hessian_mask
    clear(cells)
    for i in range(len(rows) if by_row.shape[1] else 0):
        row, coming = rows[i], rows[np.uint64(min(i + _AHEAD, len(rows) - 1))]
        prefetch(by_row[coming])
        g = (entries[row, 0] >> bits) * scales[0]
        h = (entries[row, np.uint64(last)] & mask) * scales[1]
        each = (g / repeats[row], h / repeats[row]) if len(repeats) else (g, h)
        terms = np.int64(g * each[0]), np.int64(g * each[1]), np.int64(h * each[1]), np.int64(0)
        for j in range(by_row.shape[1]):
            add_to_cell(cells, by_row[row, j], terms)


@inlined
def fill_squares(tallies: Array, squares: Array, own: slice, slot: int, larger: int) -> None:
    """Make a column's tallies the smaller child's squares, and take those from the parent's."""
    clear(squares[slot][own])
    for part in range(len(tallies)):
        add_cells(tallies[part][own], squares[slot][own], np.int64(1))
    if larger != slot:
        add_cells(squares[slot][own], squares[larger][own], np.int64(-1))


@inlined
def score_subsets(
    gradients: Array,
    hessians: Array,
    squares: Array,
    state: Record,
    node: Record,
    levels: Array,
) -> float:
    """Return the best subset's score, with its gain discounted for what chance would explain."""
    count = _list_levels(gradients, hessians, state, node, levels)
    score = _sweep(levels, count, state, node)[0]
    unsplit = unsplit_score(state, node)
    mean, between, chance = (
        (node.gradient >> state.count_bits) / (node.hessian & state.hessian_mask),
        0.0,
        0.0,
    )
    scales = _square_scales(state)
    shift = mean * scales[0] / scales[1]
    for i in range(count):
        own, weight = (
            squares[4 * levels[_BIN, i] :],
            max(1, levels[_HESSIAN, i] & state.hessian_mask),
        )
        deviation = (levels[_GRADIENT, i] >> state.count_bits) - mean * weight
        between += deviation * deviation / weight
        chance += max(0.0, own[0] - shift * (2.0 * own[1] - shift * own[2])) / weight
    trust = trust_in(count, between, chance / (scales[0] * scales[0]))
    return min(score, unsplit + (score - unsplit) * trust)


@inlined
def settle_subset(
    gradients: Array,
    hessians: Array,
    state: Record,
    node: Record,
    levels: Array,
    sides: Array,
) -> None:
    """Find the best subset again, and note the bins that go left."""
    count = _list_levels(gradients, hessians, state, node, levels)
    step, missing = _sweep(levels, count, state, node)[1], len(gradients) - 1
    gradient = hessian = n_chosen = 0
    clear(sides)
    for place in range(count):
        is_listed = count > _MAX_EXHAUSTIVE_LEVELS
        if place < step if is_listed else (step ^ step >> 1) >> place & 1:
            i = levels[_ORDER, place] if is_listed else place
            gradient, hessian = gradient + levels[_GRADIENT, i], hessian + levels[_HESSIAN, i]
            sides[levels[_BIN, i]], n_chosen = 1, n_chosen + 1
    # The rule lists the left side, and unseen levels go right: so the lighter side goes left,
    # unless the split only asks whether the value is missing.
    excess = (hessian & state.hessian_mask) / (node.hessian & state.hessian_mask) - 0.5
    goes_left = sides[levels[_BIN, 0]] > 0 if abs(excess) <= HALF_TOLERANCE else excess < 0
    if levels[_BIN, count - 1] == missing and n_chosen == (1 if sides[missing] else count - 1):
        goes_left = sides[missing] > 0
    if not goes_left:
        gradient, hessian = node.gradient - gradient, node.hessian - hessian
        for i in range(count):
            sides[levels[_BIN, i]] ^= 1
    node.left_gradient, node.left_hessian, node.missing_left = gradient, hessian, sides[missing]


@inlined
def list_left_levels(
    first: Array, sides: Array, integers: Array, runs: Array, listed: Array, n_nodes: int
) -> None:
    """List the levels that each node of the numbered tree sends left, and count them."""
    count = 0
    for i in range(n_nodes):
        column, before = integers[2, i], count
        if column != LEAF and runs[column + 1] > runs[column]:
            for cell in range(first[column], first[column + 1] - 1):  # But for missing values.
                listed[count] = cell
                count += sides[integers[0, i], cell - first[column]]
        integers[7, i] = count - before


@helper
def _list_levels(
    gradients: Array, hessians: Array, state: Record, node: Record, levels: Array
) -> int:
    """List the levels that a node has, order them by their means, and return their number."""
    count = gradient = hessian = np.int64(0)
    ranks, mean = (
        levels[_RANK],
        (node.gradient >> state.count_bits) / (node.hessian & state.hessian_mask),
    )
    for i in range(len(gradients)):
        own = gradients[i] - gradient, hessians[i] - hessian
        gradient, hessian = gradients[i], hessians[i]
        if own[0]:
            levels[_BIN, count], levels[_GRADIENT, count], levels[_HESSIAN, count] = i, *own
            # Single precision, so that rounding noise does not order equal means.
            deviation = np.float32(
                (own[0] >> state.count_bits) / max(1, own[1] & state.hessian_mask) - mean
            )
            bits = np.int64(np.float32(deviation).view(np.int32))
            ranks[count] = (bits if bits >= 0 else -(2**31) - bits) * len(ranks) + i
            count += 1
    for i in range(count):  # For so few, counting in vectors is quicker than sorting.
        place = 0
        for j in range(count):
            place += ranks[j] < ranks[i]
        levels[_ORDER, place] = i
    return int(count)


@helper
def _sweep(levels: Array, count: int, state: Record, node: Record) -> tuple[float, int]:
    """Move one level at a time across, and return the best score and its step.

    The best subset is a prefix of the order, unless limits bar that; so of few, all are tried.
    """
    best, best_step, gradient, hessian = REFUSED, 0, 0, 0
    is_listed = count > _MAX_EXHAUSTIVE_LEVELS
    for step in range(1, count if is_listed else 1 << count - 1):
        moved, sign = levels[_ORDER, step - 1] if is_listed else 0, 1
        if not is_listed:  # A Gray code visits each subset once.
            while not step >> moved & 1:
                moved += 1
            sign = 1 - (step >> moved & 2)
        gradient += sign * levels[_GRADIENT, moved]
        hessian += sign * levels[_HESSIAN, moved]
        score = split_score(gradient, hessian, state, node)
        if score > best + TIE * abs(best):
            best, best_step = score, step
    return best, best_step
