"""From a grown tree to a fitted one, whose statistics come from the exact steps."""

import numpy as np

from stumpworks.toolkit import add_to_cell, inlined
from stumpworks_ensembles.kernels.histograms import count_rows
from stumpworks_ensembles.kernels.layout import LEAF, Array, Record


@inlined
def number_nodes(nodes: Array, first: Array, integers: Array, state: Record) -> None:
    """Write the nodes level by level.

    ``integers`` has rows for the old number, left child, column, missing side, size, the two cells
    around the threshold, and the number of levels.
    """
    count, integers[0, 0] = 1, 0
    for i in range(state.n_nodes):
        node = nodes[integers[0, i]]
        integers[1, i], integers[2, i], integers[3, i], integers[6, i] = LEAF, LEAF, 0, -1
        integers[4, i] = count_rows(node.gradient, state)
        if node.left != LEAF:
            integers[1, i], integers[2, i], integers[3, i] = count, node.column, node.missing_left
            integers[0, count], integers[0, count + 1] = node.left, node.left + 1
            count += 2
        if node.high_bin:
            integers[5, i] = first[node.column] + node.low_bin
            integers[6, i] = first[node.column] + node.high_bin


@inlined
def label_rows(
    order: Array,
    spans: Array,
    integers: Array,
    steps: Array,
    anchors: Array,
    n_nodes: int,
    part: int,
) -> None:
    """Write the leaves of one part's rows in the spare order, and the first step of each leaf."""
    for i in range(n_nodes):
        index = integers[0, i]
        if integers[1, i] == LEAF:
            for place in range(np.uint64(spans[part, index, 0]), np.uint64(spans[part, index, 1])):
                order[1, order[0, place]] = i
            holder = 0
            while spans[holder, index, 0] == spans[holder, index, 1]:
                holder += 1
            anchors[i] = steps[order[0, spans[holder, index, 0]]]


@inlined
def sum_block(
    steps: Array, weight: Array, labels: Array, anchors: Array, leaves: Array, sums: Array
) -> None:
    """Copy some rows' labels to their leaves, and sum their weights and steps by leaf.

    Steps are measured from one of the leaf's own, so that a constant has itself as its mean.
    """
    for row in range(len(steps)):
        w = weight[row] if len(weight) else 1.0
        if w:
            leaf = leaves[row] = labels[row]
            error = steps[row] - anchors[leaf]
            add_to_cell(sums, leaf, (w, w * error, w * error * error, 0.0))


@inlined
def summarise_nodes(
    block_sums: Array, anchors: Array, left: Array, floats: Array, n_nodes: int
) -> None:
    """Write each node's weight, mean and impurity: from its blocks, or from its children."""
    total, mean, impurity = floats[0], floats[1], floats[2]
    for i in range(n_nodes - 1, -1, -1):
        a = left[i]
        if a == LEAF:
            own = summed = squares = 0.0
            for block in range(len(block_sums)):
                own += block_sums[block, 4 * i]
                summed += block_sums[block, 4 * i + 1]
                squares += block_sums[block, 4 * i + 2]
            step = summed / own
            total[i], mean[i], impurity[i] = (
                own,
                anchors[i] + step,
                abs(squares / own - step * step),
            )
        else:
            total[i] = total[a] + total[a + 1]
            share, other, step = total[a] / total[i], total[a + 1] / total[i], mean[a + 1] - mean[a]
            mean[i] = mean[a] + other * step
            impurity[i] = share * impurity[a] + other * (impurity[a + 1] + share * step * step)
