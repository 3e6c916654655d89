"""The rows' integers, and the passes that partition and tally them."""

import math

import numpy as np

from stumpworks.toolkit import add_to_cell, helper, inlined, kernel, prefetch
from stumpworks_ensembles.kernels.layout import (
    BYTES_PER_WORD,
    CELLS_PER_BYTE,
    Array,
    Binned,
    Record,
    Workspace,
)

_AHEAD = 32  # Rows between asking for a row and needing it.
_WORDS_PER_PASS = 16  # A line of the cache.
_WORD_BITS, _SUM_BITS = 61, 50  # For a gradient with its count, and for any one sum.


@kernel(fastmath={"reassoc"})
def quantise(steps: Array, weight: Array, counts: Array, count_bits: int, entries: Array) -> float:
    """Write each row's integers, as large as any sum of them allows; return the hessians' scale.

    The scales are powers of two. Empty weights or counts are all 1.
    """
    magnitude = total = 0.0
    for i in range(len(steps)):
        w = weight[i] if len(weight) else 1.0
        magnitude, total = magnitude + abs(w * steps[i]), total + w
    scale = _scale(magnitude, min(_SUM_BITS, _WORD_BITS - count_bits))
    if not len(weight):
        for i in range(len(steps)):
            entries[i] = (np.int64(np.rint(steps[i] * scale)) << count_bits) + 1
        return 1.0
    weight_scale = _scale(total, np.int64(_SUM_BITS))
    for i in range(len(steps)):
        count = counts[i] if len(counts) else np.int64(weight[i] > 0)
        entries[2 * i] = (np.int64(np.rint(weight[i] * steps[i] * scale)) << count_bits) + count
        entries[2 * i + 1] = np.int64(np.rint(weight[i] * weight_scale))
    return weight_scale


@helper
def _scale(total: float, bits: int) -> float:
    exponent = int(bits) - math.frexp(total)[1]
    return math.ldexp(1.0, exponent if exponent < 1000 else 1000)


@kernel
def divide(binned: Binned, work: Workspace, state: Record, part: int, tally: int) -> None:
    """Hand one part of the parent's rows to its children, and tally the smaller child's."""
    nodes, spans = work.nodes, work.spans
    if state.n_nodes > 1:
        node = nodes[state.parent]
        start, stop = _span(spans, state.parent, part)
        missing = binned.first[node.column + 1] - binned.first[node.column] - 1
        middle = start + _partition(
            work.order[0][start:stop], work.order[1][start:], binned.codes[node.column],
            node.position, missing if node.missing_left else node.position,
        )  # fmt: skip
        spans[node.left, part, 0], spans[node.left, part, 1] = start, middle
        spans[node.left + 1, part, 0], spans[node.left + 1, part, 1] = middle, stop
    if needs_histograms(nodes, state):
        start, stop = _span(spans, smaller_child(nodes, state), part)
        _tally(work.order[0][start:stop], binned.by_row, work.entries, work.tallies[tally])


@inlined
def _span(spans: Array, index: int, part: int) -> tuple[int, int]:
    return spans[index, part, 0], spans[index, part, 1]


@inlined
def count_rows(gradient: int, state: Record) -> int:
    """Return the number of rows in a sum of their first integers."""
    return gradient & (1 << state.count_bits) - 1


@inlined
def smaller_child(nodes: Array, state: Record) -> int:
    """Return the one of the two newest nodes that has fewer rows, or else the root."""
    left, right = max(0, state.n_nodes - 2), state.n_nodes - 1
    sizes = count_rows(nodes[left].gradient, state), count_rows(nodes[right].gradient, state)
    return right if sizes[1] < sizes[0] else left


@inlined
def needs_histograms(nodes: Array, state: Record) -> bool:
    """Tell whether the root, or either of the two newest nodes, is to be searched."""
    last = state.n_nodes - 1
    return nodes[last].splittable + nodes[last - 1 if last else 0].splittable > 0


@helper
def _partition(rows: Array, spill: Array, codes: Array, position: int, also: int) -> int:
    """Move to the front the rows whose bin is ``also`` or up to ``position``, without a branch."""
    n_left = n_right = np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        side = np.uint64((codes[row] <= position) | (codes[row] == also))
        rows[n_left] = spill[n_right] = row
        n_left += side
        n_right += side ^ np.uint64(1)
    for i in range(n_right):
        rows[n_left + i] = spill[i]
    return int(np.int64(n_left))


@helper
def _tally(rows: Array, by_row: Array, entries: Array, tallies: Array) -> None:
    last = len(rows) - 1
    for first in range(0, len(tallies), _WORDS_PER_PASS):
        words = range(np.uint64(first), np.uint64(min(first + _WORDS_PER_PASS, len(tallies))))
        for i in range(0, len(rows), 2):  # Two rows share the cost of the loop over words.
            for ahead in range(i + _AHEAD, i + _AHEAD + 2):
                coming = rows[np.uint64(min(ahead, last))]
                prefetch(by_row[coming][first:])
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
        add_to_cell(cells, byte * CELLS_PER_BYTE + (a >> 8 * byte & 255), one)
    for byte in range(BYTES_PER_WORD):
        add_to_cell(cells, byte * CELLS_PER_BYTE + (b >> 8 * byte & 255), other)
