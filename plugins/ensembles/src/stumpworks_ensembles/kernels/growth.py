"""Best-first growth on histograms of integers. Their sums are exact in any order."""

import math

import numpy as np

from stumpworks.toolkit import TIE, helper, inlined, kernel
from stumpworks_ensembles.kernels.histograms import (
    count_rows,
    divide,
    needs_histograms,
    smaller_child,
)
from stumpworks_ensembles.kernels.layout import LEAF, Array, Binned, Record, Workspace

_REFUSED = -1.0
_HALF = 0.5 + 1e-12
_OFFSET = 1.5 * 2**52  # Around it, consecutive floats are consecutive integers.
_OFFSET_BITS = np.float64(_OFFSET).view(np.int64)


@kernel
def grow(binned: Binned, work: Workspace, state: Record, steps: Array) -> bool:
    """Start or go on growing a tree; tell whether threads are now to `divide` a large node."""
    nodes, n_parts, is_divided = work.nodes, len(work.tallies), state.n_nodes > 0
    if not is_divided:
        gradient = hessian = 0
        for row in range(len(work.entries)):
            gradient += work.entries[row, 0]
            hessian += work.entries[row, work.entries.shape[1] - 1]
        state.parent = 0
        _add_node(nodes, state, np.int64(0), gradient, hessian, state.max_leaves > 1)
    while state.parent != LEAF:
        if is_divided:
            _merge_tallies(work.tallies.reshape(n_parts, -1))
        elif n_parts > 1 and _work(nodes, state, len(binned.starts)) >= state.work_worth_threads:
            return True
        for part in range(0 if is_divided else n_parts):
            divide(binned, work, state, part, np.int64(0))
        is_divided = False
        if needs_histograms(nodes, state):
            _fill_histograms(binned, work, state)
            for index in range(max(0, state.n_nodes - 2), state.n_nodes):
                node = nodes[index]
                if node.splittable and not _is_pure(work.order[0], work.spans[index], steps):
                    _search(binned, work.histograms[node.slot], state, node)
        _split_best(nodes, state)
    return False


@inlined
def _work(nodes: Array, state: Record, n_columns: int) -> int:
    """Return the cost of `divide` in values tallied, of which partitioning a row is worth four."""
    tallied = count_rows(nodes[smaller_child(nodes, state)].gradient, state) * n_columns
    return tallied + 4 * count_rows(nodes[state.parent].gradient, state)


@helper
def _add_node(
    nodes: Array, state: Record, depth: int, gradient: int, hessian: int, has_room: bool
) -> None:
    node = nodes[state.n_nodes]
    node.depth, node.gradient, node.hessian = depth, gradient, hessian
    node.left, node.gain, node.slot = LEAF, _REFUSED, (state.n_nodes + 1) // 2
    is_large = count_rows(gradient, state) >= state.min_rows_split
    node.splittable = has_room & is_large & (depth < state.max_depth)
    state.n_nodes += 1


@helper
def _split_best(nodes: Array, state: Record) -> None:
    """Give children to the leaf that gains most, if any may be split. The oldest wins a tie."""
    state.parent, best, n_leaves = LEAF, _REFUSED, state.n_nodes // 2 + 1
    for index in range(state.n_nodes if n_leaves < state.max_leaves else 0):
        if nodes[index].left == LEAF and nodes[index].gain > best + 1000 * TIE * abs(best):
            state.parent, best = index, nodes[index].gain
    if state.parent != LEAF:
        node, has_room = nodes[state.parent], n_leaves + 1 < state.max_leaves
        node.left, gradient, hessian = state.n_nodes, node.left_gradient, node.left_hessian
        _add_node(nodes, state, node.depth + 1, gradient, hessian, has_room)
        gradient, hessian = node.gradient - gradient, node.hessian - hessian
        _add_node(nodes, state, node.depth + 1, gradient, hessian, has_room)
        nodes[2 * node.left + 1 - smaller_child(nodes, state)].slot = node.slot


@helper
def _merge_tallies(tallies: Array) -> None:
    whole = tallies[0]
    for part in range(1, len(tallies)):
        own = tallies[part]
        for i in range(len(own)):
            whole[i] += own[i]
            own[i] = 0


@helper
def _fill_histograms(binned: Binned, work: Workspace, state: Record) -> None:
    """Turn the tally into the smaller child's histogram, and take that from the parent's."""
    node = work.nodes[smaller_child(work.nodes, state)]
    tally, width = work.tallies[0].reshape(-1), np.uint64(work.entries.shape[1])
    for plane in range(width):
        histogram = work.histograms[node.slot, plane]
        for column in range(len(binned.starts)):
            cells = histogram[binned.first[column] : binned.first[column + 1]]
            # From the top down, since a bundle does not tally its columns' lowest bins.
            below, i = node.hessian if plane else node.gradient, np.uint64(len(cells))
            place = (np.uint64(binned.starts[column]) + i) * width + np.uint64(plane)
            while i:
                i, place = i - np.uint64(1), place - width
                cells[i] = below
                below -= tally[place]
                tally[place] = 0
        if state.n_nodes > 1:
            larger = work.histograms[work.nodes[state.parent].slot, plane]
            for cell in range(len(larger)):
                larger[cell] -= histogram[cell]


@helper
def _is_pure(order: Array, spans: Array, steps: Array) -> bool:
    seen = math.nan
    for part in range(len(spans)):
        for row in order[spans[part, 0] : spans[part, 1]]:
            if seen < steps[row] or seen > steps[row]:
                return False
            seen = steps[row]
    return True


@helper
def _search(binned: Binned, histogram: Array, state: Record, node: Record) -> None:
    """Give a node its best split, unless that loses. The first wins a tie."""
    # Without hessians of their own, the rows' counts serve.
    mask = -1 if len(histogram) > 1 else (1 << state.count_bits) - 1
    weight, best = float(node.hessian & mask), _REFUSED
    for column in range(len(binned.starts)):
        own = slice(binned.first[column], binned.first[column + 1])
        gradients, hessians = histogram[0][own], histogram[len(histogram) - 1][own]
        last = max(0, len(gradients) - 2)
        missing = node.gradient - gradients[last], node.hessian - hessians[last]
        for missing_left in range(2 if missing[0] else 1):
            held, most = (missing_left * missing[0], missing_left * missing[1]), np.int64(-1)
            # The last cell is always refused, but with it 255 bins fill whole vectors.
            for i in range(len(gradients) - missing_left):
                score = _score(held[0] + gradients[i], held[1] + hessians[i], mask, state, node)
                # As integers, positive floats keep their order and their maximum is vectorised.
                most = max(most, np.float64(score).view(np.int64))
            score = np.int64(most).view(np.float64)
            if score > best + TIE * abs(best):
                best, node.column, node.missing_left = score, column, missing_left
    unsplit = float(node.gradient >> state.count_bits) ** 2 / (weight + state.l2)
    if best < unsplit * (1 - TIE):
        return
    node.gain = best - unsplit if best > unsplit * (1 + TIE) else 0.0
    own = slice(binned.first[node.column], binned.first[node.column + 1] - 1)
    gradients, hessians = histogram[0][own], histogram[len(histogram) - 1][own]
    missing = node.gradient - gradients[-1], node.hessian - hessians[-1]
    for low in range(len(gradients)):
        node.left_gradient = node.missing_left * missing[0] + gradients[low]
        node.left_hessian = node.missing_left * missing[1] + hessians[low]
        if _score(node.left_gradient, node.left_hessian, mask, state, node) >= best * (1 - TIE):
            break
    if not missing[0]:  # The heavier side takes the missing values that training did not have.
        node.missing_left = node.left_hessian & mask > weight * _HALF
    _place_threshold(binned, gradients, low, node)


@inlined
def _score(gradient: int, hessian: int, mask: int, state: Record, node: Record) -> float:
    """Return ``G**2 / (H + l2)`` summed over both sides, given the sums of the left one."""
    left, weight = _as_float(gradient >> state.count_bits), _as_float(hessian & mask)
    right = float(node.gradient >> state.count_bits) - left
    other_weight = float(node.hessian & mask) - weight
    n_rows, most_rows = count_rows(gradient, state), count_rows(node.gradient, state)
    is_allowed = (
        (n_rows >= state.min_rows_leaf)
        & (n_rows <= most_rows - state.min_rows_leaf)
        & (weight >= state.min_weight_leaf)
        & (other_weight >= state.min_weight_leaf)
    )
    weight, other_weight = weight + state.l2, other_weight + state.l2
    score = (left * left * other_weight + right * right * weight) / (weight * other_weight)
    return score if is_allowed else _REFUSED


@inlined
def _as_float(number: int) -> float:
    """Convert an integer below 2**51 exactly. Only AVX-512 has a vector instruction for that."""
    return np.int64(number + _OFFSET_BITS).view(np.float64) - _OFFSET


@inlined
def _place_threshold(binned: Binned, gradients: Array, low: int, node: Record) -> None:
    """Note the rows around the threshold: those of the nearest bins, or of the edge midway."""
    high, first = low + 1, binned.first[node.column]
    while high < len(gradients) and gradients[high] == gradients[low]:
        high += 1
    node.position, node.high_row = low, -1
    if high < len(gradients):
        if binned.is_merged[node.column]:
            low = (low + high - 1) // 2
            high = low + 1
        node.low_row, node.high_row = binned.highest[first + low], binned.lowest[first + high]


@kernel
def flatten(
    work: Workspace, steps: Array, weight: Array, leaves: Array, integers: Array, floats: Array
) -> None:
    """Write the nodes level by level, with statistics from the exact steps, and each row's leaf.

    ``integers`` has rows for the old number, left child, column, missing side, size and the two
    rows around the threshold. ``floats`` has rows for the weight, mean and impurity.
    """
    source, left, count = integers[0], integers[1], 1
    total, mean, impurity = floats[0], floats[1], floats[2]
    source[0] = 0
    for i in range(len(source)):
        node, spans = work.nodes[source[i]], work.spans[source[i]]
        left[i], integers[2, i], integers[3, i], integers[6, i] = LEAF, LEAF, 0, -1
        integers[4, i] = node.gradient
        if node.left != LEAF:
            left[i], source[count], source[count + 1] = count, node.left, node.left + 1
            integers[2, i], integers[3, i] = node.column, node.missing_left
            integers[5, i], integers[6, i], count = node.low_row, node.high_row, count + 2
            continue
        # Measured from one of the steps, so that a constant has itself as its mean.
        anchor = own = summed = squares = 0.0
        for part in range(len(spans)):
            rows = work.order[0][spans[part, 0] : spans[part, 1]]
            if len(rows) and not own:
                anchor = steps[rows[0]]
            for row in rows:
                w, error = weight[row] if len(weight) else 1.0, steps[row] - anchor
                own, summed, squares = own + w, summed + w * error, squares + w * error * error
                leaves[row] = i
        total[i], mean[i] = own, anchor + summed / own
        impurity[i] = abs(squares / own - (summed / own) ** 2)
    for i in range(len(source) - 1, -1, -1):
        a = left[i]
        if a != LEAF:
            total[i] = total[a] + total[a + 1]
            share, other, step = total[a] / total[i], total[a + 1] / total[i], mean[a + 1] - mean[a]
            mean[i] = mean[a] + other * step
            impurity[i] = share * impurity[a] + other * (impurity[a + 1] + share * step * step)
