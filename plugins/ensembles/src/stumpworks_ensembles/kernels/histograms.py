"""The rows' integers, and the passes that partition and tally them."""

import math

import numpy as np

from stumpworks.toolkit import add_to_cell, helper, inlined, prefetch
from stumpworks_ensembles.kernels.layout import (
    BYTES_PER_WORD,
    TALLY_STRIDE,
    Array,
    Problem,
    Record,
)

_AHEAD = 32  # Rows between asking for a row and needing it.
_WORD_BITS, SUM_BITS = 61, 50  # For a gradient with its count, and for any one sum.


@helper(fastmath={"reassoc"})
def choose_scales(steps: Array, weight: Array, state: Record) -> None:
    """Scale by powers of two, so that the rows' integers are as large as any sum of them allows."""
    magnitude = total = 0.0
    for i in range(len(steps)):
        w = weight[i] if len(weight) else 1.0
        magnitude, total = magnitude + abs(w * steps[i]), total + w
    state.scale = _scale(magnitude, gradient_bits(state))
    state.weight_scale = _scale(total, np.int64(SUM_BITS)) if len(weight) else 1.0
    state.min_weight_leaf = max(1.0, state.weight_scale * state.least_weight)
    state.l2 = state.weight_scale * state.penalty


@inlined
def gradient_bits(state: Record) -> int:
    """Return the number of bits that any sum of gradients fits."""
    return min(SUM_BITS, _WORD_BITS - state.count_bits)


@inlined
def _scale(total: float, bits: int) -> float:
    exponent = int(bits) - math.frexp(total)[1]
    return math.ldexp(1.0, exponent if exponent < 1000 else 1000)


@inlined
def first_row(n_rows: int, state: Record, part: int) -> int:
    """Return where a part of the rows starts."""
    return n_rows * (state.n_blocks * part // state.n_parts) // state.n_blocks


@inlined
def quantise(
    problem: Problem, entries: Array, order: Array, spans: Array, state: Record, part: int
) -> tuple[int, int]:
    """Write one part's integers, give the root its rows of positive weight, and return the sums."""
    steps, weight, counts = problem.steps, problem.weight, problem.counts
    start, stop = first_row(len(steps), state, part), first_row(len(steps), state, part + 1)
    scale, weight_scale, bits = state.scale, state.weight_scale, state.count_bits
    gradient, hessian, kept = 0, 0, np.uint64(start)
    for row in range(np.uint64(start), np.uint64(stop)):
        w = weight[row] if len(weight) else 1.0
        count = counts[row] if len(counts) else np.int64(w > 0)
        one = other = entries[row, 0] = (np.int64(np.rint(w * steps[row] * scale)) << bits) + count
        if len(weight):
            other = entries[row, 1] = np.int64(np.rint(w * weight_scale))
        gradient, hessian, order[kept] = gradient + one, hessian + other, row
        kept += np.uint64(w > 0)
    spans[0, 0], spans[0, 1] = start, kept
    return gradient, hessian


@inlined
def count_rows(gradient: int, state: Record) -> int:
    """Return the number of rows in a sum of their first integers."""
    return gradient & (1 << state.count_bits) - 1


@inlined
def partition(
    order: Array, spans: Array, codes: Array, sides: Array, parent: int, left: int
) -> None:
    """Hand one part of a node's rows to its children, in their order, and without a branch."""
    start, stop = spans[parent, 0], spans[parent, 1]
    rows, spill = order[0][start:stop], order[1][start:]
    n_left = n_right = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        side = np.uint64(sides[codes[row]])
        rows[n_left] = spill[n_right] = row
        n_left += side
        n_right += side ^ np.uint64(1)
    for i in range(n_right):
        rows[n_left + i] = spill[i]
    middle = start + np.int64(n_left)
    spans[left, 0], spans[left, 1] = start, middle
    spans[left + 1, 0], spans[left + 1, 1] = middle, stop


@inlined
def tally(rows: Array, by_row: Array, entries: Array, tallies: Array, low: int, high: int) -> None:
    """Add some rows' entries to the cells of the words from ``low`` to ``high``."""
    last, words = len(rows) - 1, range(np.uint64(low), np.uint64(high))
    for i in range(0, len(rows), 2):  # Two rows share the cost of the loop over words.
        for ahead in range(i + _AHEAD, i + _AHEAD + 2):
            coming = rows[np.uint64(min(ahead, last))]
            prefetch(by_row[coming][low:])
            prefetch(entries[coming])
        a, b, is_pair = rows[np.uint64(i)], rows[np.uint64(min(i + 1, last))], i < last
        if entries.shape[1] == 1:
            one, other = (entries[a, 0],), (entries[b, 0] * is_pair,)
            for j in words:
                _add_words(tallies[j], by_row[a, j], by_row[b, j], one, other)
        else:
            this = entries[a, 0], entries[a, 1]
            that = entries[b, 0] * is_pair, entries[b, 1] * is_pair
            for j in words:
                _add_words(tallies[j], by_row[a, j], by_row[b, j], this, that)


@inlined
def _add_words(cells: Array, a: int, b: int, one: tuple, other: tuple) -> None:
    for byte in range(BYTES_PER_WORD):
        add_to_cell(cells, byte * TALLY_STRIDE + (a >> 8 * byte & 255), one)
    for byte in range(BYTES_PER_WORD):
        add_to_cell(cells, byte * TALLY_STRIDE + (b >> 8 * byte & 255), other)


@inlined
def clear(cells: Array) -> None:
    """Empty some cells. Each thread clears its own, since writing to another's cache is slow."""
    for i in range(len(cells)):
        cells[i] = 0


@inlined
def add_cells(source: Array, target: Array, sign: int) -> None:
    """Add some cells to others, or subtract them."""
    for i in range(len(source)):
        target[i] += sign * source[i]


@inlined
def accumulate(cells: Array, gradients: Array, hessians: Array, node: Record, width: int) -> None:
    """Turn a column's tally into a node's sums up to each bin."""
    gradient, hessian, i = node.gradient, node.hessian, np.uint64(len(gradients))
    # From the top down, since a bundle does not tally its columns' lowest bins.
    while i and width == 1:
        i -= np.uint64(1)
        gradients[i] = gradient
        gradient -= cells[i]
    while i:
        i -= np.uint64(1)
        gradients[i], hessians[i] = gradient, hessian
        gradient, hessian = gradient - cells[i + i], hessian - cells[i + i + np.uint64(1)]
