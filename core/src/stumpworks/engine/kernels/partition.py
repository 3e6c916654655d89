"""Carrying out a split: which rows go left, and the two nodes that receive them."""

import numpy as np

from stumpworks.engine.kernels.compiling import helper, inlined, kernel
from stumpworks.engine.kernels.layout import (
    FLAG_BITS,
    LEAF,
    NEW_VALUE,
    Array,
    Medians,
    Nodes,
    Ranks,
    Record,
    Rows,
    Scratch,
)
from stumpworks.engine.kernels.ranks import sort_node
from stumpworks.engine.kernels.search import next_seed, search_columns
from stumpworks.engine.kernels.sparse_columns import count_fills
from stumpworks.engine.kernels.statistics import (
    HALF_TOLERANCE,
    is_heavier_side,
    summarise,
    weight_of,
)
from stumpworks.engine.kernels.thresholds import count_present


@helper
def mark_sides(
    rows: Rows,
    scratch: Scratch,
    medians: Medians | None,
    ranks: Ranks,
    spec: Record,
    nodes: Nodes,
    index: int,
) -> None:
    """Set ``rows.goes_left`` by the node's split, and record what the split's rule needs."""
    node = nodes.table[index]
    column = np.int64(node.column)
    keys = rows.keys[column][node.start : node.stop]
    if len(ranks.table):
        sort_node(rows.orders[0][node.start : node.stop], ranks, column, rows.fills[column])
        keys = ranks.keys[: node.stop - node.start]
    if rows.is_category[column]:
        # The search keeps no subset for each column, so the winner's is found again.
        each = np.bool_(True)
        search_columns(
            rows, scratch, medians, ranks, None, spec, nodes, index, column, column + 1, each
        )
        for i in range(settle_subset(scratch.levels, nodes.level_rows, nodes.progress[0], node)):
            level = scratch.levels[i]
            for place in range(level.first, level.first + level.rows):
                rows.goes_left[keys[place] >> FLAG_BITS] = level.chosen
    else:
        _mark_threshold(keys, count_fills(keys, rows.fills[column]), rows, node)


@inlined
def _mark_threshold(keys: Array, n_fills: int, rows: Rows, node: Record) -> None:
    present, weight_right = count_present(keys), 0.0
    for key in rows.orders[0][node.start : node.stop if n_fills else node.start]:
        rows.goes_left[key >> FLAG_BITS] = True
    for i in range(n_fills, len(keys)):
        row = keys[i] >> FLAG_BITS
        rows.goes_left[row] = i <= node.position if i < present else node.missing_left
        weight_right += weight_of(rows.weight, row) if i > node.position else 0.0
    if present == len(keys):
        node.missing_left = is_heavier_side(node.weight - weight_right, node)
    node.low_row = keys[node.position] >> FLAG_BITS
    node.high_row = keys[node.position + 1] >> FLAG_BITS if node.position + 1 < present else -1


@inlined
def settle_subset(levels: Array, level_rows: Array, progress: Record, node: Record) -> int:
    """Make the chosen levels those that go left, list them, and return the number of levels."""
    count = covered = n_chosen = 0
    weight_chosen = 0.0
    while covered < node.stop - node.start:
        covered += levels[count].rows
        n_chosen += levels[count].chosen
        weight_chosen += levels[count].chosen * levels[count].weight
        count += 1
    # The rule lists the left side, and unseen levels go right: so the lighter side goes left,
    # unless the split only asks whether the value is missing.
    last, excess = levels[count - 1], weight_chosen / node.weight - 0.5
    if last.missing and n_chosen == (1 if last.chosen else count - 1):
        left = last.chosen
    else:
        left = levels[0].chosen if abs(excess) <= HALF_TOLERANCE else excess < 0
    node.missing_left = last.missing and last.chosen == left
    node.levels_start = progress.levels
    for i in range(count):
        level = levels[i]
        level.chosen = level.chosen == left
        if level.chosen and not level.missing:
            level_rows[progress.levels] = level.row
            progress.levels += 1
    node.levels_stop = progress.levels
    return count


@helper
def partition(rows: Rows, spill: Array, nodes: Nodes, index: int, first: int, stop: int) -> None:
    """Hand the node's keys of some columns on to its children."""
    node = nodes.table[index]
    middle = nodes.table[node.left].stop - node.start
    for column in range(first, stop):
        keys, fill = rows.keys[column][node.start : node.stop], rows.fills[column]
        n_fills = count_fills(keys, fill)
        n_left = _partition_keys(keys[n_fills:], rows.goes_left, spill)
        if n_fills:  # The left child's keys make way for the right child's fill keys.
            for i in range(n_left):
                keys[np.uint64(middle - n_left + i)] = keys[np.uint64(n_fills + i)]
            for i in range(max(middle, n_fills), n_fills + n_left):
                keys[np.uint64(i)] = fill


@helper
def _partition_keys(keys: Array, goes_left: Array, spill: Array) -> np.int64:
    """Move the left rows to the front, keeping each side in order, and return their number.

    There is no branch on the side, which no processor could predict.
    """
    n_left = n_right = np.uint64(0)
    # A change of value is owed to the next key on each side.
    owed_left = owed_right = np.uint64(0)
    one = np.uint64(1)
    for i in range(len(keys)):
        key = np.uint64(keys[i])
        side = np.uint64(goes_left[key >> np.uint64(FLAG_BITS)])
        owed_left |= key & np.uint64(NEW_VALUE)
        owed_right |= key & np.uint64(NEW_VALUE)
        keys[n_left], spill[n_right] = key | owed_left, key | owed_right
        n_left += side
        n_right += side ^ one
        owed_left &= side ^ one
        owed_right &= side
    for i in range(n_right):
        keys[n_left + i] = spill[i]
    return np.int64(n_left)


@kernel
def open_children(rows: Rows, spill: Array, spec: Record, nodes: Nodes, index: int) -> bool:
    """Add the two children that ``rows.goes_left`` defines; tell whether either may be split."""
    node, n_left = nodes.table[index], np.int64(0)
    for order in range(len(rows.orders)):
        n_left = _partition_keys(rows.orders[order][node.start : node.stop], rows.goes_left, spill)
    add_children(nodes, node, node.start + n_left)
    for child in range(node.left, node.left + 2):
        summarise(rows.y, rows.weight, rows.orders, spec, nodes.table[child], nodes.centres[child])
    bound_children(rows.direction, spec, nodes, node)
    return nodes.table[node.left].splittable | nodes.table[node.left + 1].splittable


@inlined
def add_children(nodes: Nodes, node: Record, middle: int) -> None:
    """Give a node two children, whose rows meet at ``middle``."""
    progress = nodes.progress[0]
    node.left = progress.nodes
    progress.nodes += 2
    progress.leaves += 1
    for side in range(2):
        child = nodes.table[node.left + side]
        child.start, child.stop = (middle if side else node.start), (node.stop if side else middle)
        child.depth, child.left, child.seed = node.depth + 1, LEAF, next_seed(node.seed, side)
        child.lower, child.upper = node.lower, node.upper


@inlined
def bound_children(directions: Array, spec: Record, nodes: Nodes, node: Record) -> None:
    """Apply the budget of leaves and any monotonic constraint to two summarised children."""
    for child in range(node.left, node.left + 2):
        nodes.table[child].splittable &= nodes.progress[0].leaves < spec.max_leaves
    direction = directions[node.column] if node.column >= 0 else 0
    if direction:
        last = spec.n_slots - 1
        border = (nodes.centres[node.left, last] + nodes.centres[node.left + 1, last]) / 2
        nodes.table[node.left + (direction < 0)].upper = border
        nodes.table[node.left + (direction > 0)].lower = border
