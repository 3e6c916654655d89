"""Best-first growth on histograms of integers, as a series of jobs that threads share.

Integers have exact sums in any order, so the tree does not depend on the number of threads.
"""

import math

import numpy as np

from stumpworks.toolkit import TIE, inlined, kernel, thread_pool
from stumpworks_ensembles.kernels.flattening import (
    label_rows,
    number_nodes,
    sum_block,
    summarise_nodes,
)
from stumpworks_ensembles.kernels.histograms import (
    accumulate,
    add_cells,
    choose_scales,
    clear,
    count_rows,
    partition,
    quantise,
    tally,
)
from stumpworks_ensembles.kernels.layout import (
    DIVIDE,
    LEAF,
    QUANTISE,
    REFUSED,
    SEARCH,
    SUM_LEAVES,
    Array,
    Binned,
    Categories,
    Problem,
    Record,
    Workspace,
)
from stumpworks_ensembles.kernels.subsets import (
    fill_squares,
    list_left_levels,
    score_subsets,
    settle_subset,
    tally_squares,
)
from stumpworks_ensembles.kernels.thresholds import (
    score_thresholds,
    settle_threshold,
    unsplit_score,
)

_WORDS_PER_PASS = 16  # A line of the cache. Their tallies stay in its second level.


@kernel
def grow(
    binned: Binned,
    work: Workspace,
    problem: Problem,
    categories: Categories | None,
    state: Record,
    counters: Array,
    own: int,
) -> None:
    """Grow a tree or, with any ``own`` but 0, help with that. A thread's first share is its own."""
    n_shares, number = state.n_parts, np.int64(0)
    if not own:
        choose_scales(problem.steps, problem.weight, state)
        state.job = QUANTISE
    while True:
        number = thread_pool.next_job(counters, number) if own else number + 1
        if number == thread_pool.DISMISSED:
            return
        if not own:
            thread_pool.post(counters, number)
        for turn in range(n_shares):
            share = (own + turn) % n_shares
            if thread_pool.claim(counters, share, number):
                _do_share(binned, work, problem, categories, state, share)
                thread_pool.report(counters, share, number)
        if not own:
            thread_pool.await_reports(counters, number)
            if state.job == SUM_LEAVES:
                thread_pool.post(counters, np.int64(thread_pool.DISMISSED))
                floats = work.floats
                summarise_nodes(work.block_sums, floats[3], work.integers[1], floats, state.n_nodes)
                return
            _plan_job(binned, work, problem.steps, categories, state)


@inlined
def _do_share(
    binned: Binned,
    work: Workspace,
    problem: Problem,
    categories: Categories | None,
    state: Record,
    share: int,
) -> None:
    """Do a share of the current job.

    This is one function because numba takes long to compile each that is passed the workspace.
    """
    nodes, order, spans, tallies = work.nodes, work.order, work.spans, work.tallies
    n_shares, steps, width = state.n_parts, problem.steps, work.entries.shape[1]
    if state.job == QUANTISE:
        sums = quantise(problem, work.entries, order[0], spans[share], state, share)
        work.totals[share, 0], work.totals[share, 1] = sums
        return
    if state.job == SUM_LEAVES:
        anchors, n_blocks = work.floats[3 + share], state.n_blocks
        label_rows(order, spans, work.integers, steps, anchors, state.n_nodes, share)
        for block in range(n_blocks * share // n_shares, n_blocks * (share + 1) // n_shares):
            span = slice(len(steps) * block // n_blocks, len(steps) * (block + 1) // n_blocks)
            for i in range(4 * state.n_nodes):
                work.block_sums[block, i] = 0.0
            sum_block(
                steps[span], problem.weight[span], order[1][span], anchors,
                problem.leaves[span], work.block_sums[block],
            )  # fmt: skip
        return
    parent, smaller, n_words = nodes[state.parent], nodes[state.smaller], tallies.shape[1]
    if state.job == DIVIDE and state.n_nodes > 1:
        codes, sides = binned.codes[parent.column], work.sides[state.parent]
        partition(order, spans[share], codes, sides, state.parent, parent.left)
    if not state.needs_histograms:
        return
    if categories is not None and state.job == DIVIDE:
        rows = order[0][spans[share, state.smaller, 0] : spans[share, state.smaller, 1]]
        tally_squares(rows, work.entries, problem.repeats, categories, state, share)
    # A large node is tallied at once, by parts of its rows. A small one is not worth merging the
    # parts' tallies, so each thread tallies all its rows for the words that it then searches.
    by_parts = count_rows(smaller.gradient, state) >= state.rows_worth_parts
    start, stop, own = np.int64(0), n_words * by_parts, tallies[share]
    if state.job == SEARCH:
        start, stop = n_words * share // n_shares, n_words * (share + 1) // n_shares
        work.records[share, 0] = work.records[share, 1] = REFUSED
    for low in range(start, stop, _WORDS_PER_PASS):
        high = min(low + _WORDS_PER_PASS, stop)
        if state.job == DIVIDE or not by_parts:
            for word in range(low, high):
                clear(own[word])
            for part in range(share if by_parts else 0, share + 1 if by_parts else n_shares):
                rows = order[0][spans[part, state.smaller, 0] : spans[part, state.smaller, 1]]
                tally(rows, binned.by_row, work.entries, own, low, high)
        for word in range(low, high if state.job == SEARCH else low):
            for part in range(n_shares if by_parts else 0):
                if part != share:
                    add_cells(tallies[part, word], own[word], np.int64(1))
            for column in range(binned.word_columns[word], binned.word_columns[word + 1]):
                _search_column(
                    own[word][binned.starts[column] * width :], work.histograms, binned.first,
                    nodes, work.scores[column], work.records[share],
                    categories, state, column, share,
                )  # fmt: skip


@inlined
def _search_column(
    cells: Array,
    histograms: Array,
    first: Array,
    nodes: Array,
    scores: Array,
    records: Array,
    categories: Categories | None,
    state: Record,
    column: int,
    share: int,
) -> None:
    """Fill a column of the smaller child's histogram, take it from the parent's, and score both."""
    own, width = slice(first[column], first[column + 1]), histograms.shape[1]
    slot, larger = nodes[state.smaller].slot, nodes[state.parent].slot
    gradients, hessians = histograms[slot, 0][own], histograms[slot, -1][own]
    accumulate(cells, gradients, hessians, nodes[state.smaller], width)
    for plane in range(width if larger != slot else 0):
        add_cells(histograms[slot, plane][own], histograms[larger, plane][own], np.int64(-1))
    if categories is not None:
        run = slice(categories.first[column], categories.first[column + 1])
        if run.stop > run.start:
            fill_squares(categories.tallies, categories.squares, run, slot, larger)
    for index in range(max(0, state.n_nodes - 2), state.n_nodes):
        node, found = nodes[index], scores[index % 2]
        found[0] = found[1] = REFUSED
        if not node.splittable:
            continue
        gradients, hessians = histograms[node.slot, 0][own], histograms[node.slot, -1][own]
        if categories is not None and run.stop > run.start:
            squares, levels = categories.squares[node.slot][run], categories.levels[share]
            found[0] = score_subsets(gradients, hessians, squares, state, node, levels)
        else:
            score_thresholds(gradients, hessians, state, node, records[index % 2], found)
        for side in range(2):
            if found[side] > records[index % 2]:
                records[index % 2] = found[side]


@inlined
def _plan_job(
    binned: Binned, work: Workspace, steps: Array, categories: Categories | None, state: Record
) -> None:
    """Do the leader's own work after a job, and choose the next."""
    nodes, first = work.nodes, binned.first
    if state.job == DIVIDE and state.needs_histograms:
        state.job = SEARCH
        return
    if state.job == QUANTISE:
        gradient = hessian = state.n_nodes = state.parent = state.smaller = 0
        for part in range(state.n_parts):
            gradient, hessian = gradient + work.totals[part, 0], hessian + work.totals[part, 1]
        _add_node(nodes, state, np.int64(0), gradient, hessian, state.max_leaves > 1)
        state.job, state.needs_histograms = DIVIDE, nodes[0].splittable
        return
    for index in range(max(0, state.n_nodes - 2), state.n_nodes):
        if nodes[index].splittable and not _is_pure(work.order, work.spans, index, steps):
            _choose_column(work.scores, state, nodes[index], index % 2)
    state.parent, state.job = _best_leaf(nodes, state), DIVIDE
    if state.parent == LEAF:
        state.job = SUM_LEAVES
        number_nodes(nodes, first, work.integers, state)
        if categories is not None:
            runs, listed = categories.first, categories.listed
            list_left_levels(first, work.sides, work.integers, runs, listed, state.n_nodes)
        return
    node, sides = nodes[state.parent], work.sides[state.parent]
    column, own = node.column, slice(first[node.column], first[node.column + 1])
    gradients, hessians = work.histograms[node.slot, 0][own], work.histograms[node.slot, -1][own]
    if categories is not None and categories.first[column + 1] > categories.first[column]:
        settle_subset(gradients, hessians, state, node, categories.levels[0], sides)
    else:
        settle_threshold(gradients, hessians, state, node, sides, binned.is_merged[column])
    _add_children(nodes, state, node)


@inlined
def _add_node(
    nodes: Array, state: Record, depth: int, gradient: int, hessian: int, has_room: bool
) -> None:
    node = nodes[state.n_nodes]
    node.depth, node.gradient, node.hessian, node.high_bin = depth, gradient, hessian, 0
    node.left, node.gain, node.slot = LEAF, REFUSED, (state.n_nodes + 1) // 2
    is_large = count_rows(gradient, state) >= state.min_rows_split
    node.splittable = has_room & is_large & (depth < state.max_depth)
    state.n_nodes += 1


@inlined
def _add_children(nodes: Array, state: Record, node: Record) -> None:
    """Give a node its children. The larger takes over its histogram."""
    left = node.left = state.n_nodes
    has_room = left // 2 + 2 < state.max_leaves
    _add_node(nodes, state, node.depth + 1, node.left_gradient, node.left_hessian, has_room)
    gradient, hessian = node.gradient - node.left_gradient, node.hessian - node.left_hessian
    _add_node(nodes, state, node.depth + 1, gradient, hessian, has_room)
    state.smaller = left + (count_rows(gradient, state) < count_rows(node.left_gradient, state))
    nodes[2 * left + 1 - state.smaller].slot = node.slot
    state.needs_histograms = nodes[left].splittable | nodes[left + 1].splittable


@inlined
def _is_pure(order: Array, spans: Array, index: int, steps: Array) -> bool:
    seen = math.nan
    for part in range(len(spans)):
        for place in range(spans[part, index, 0], spans[part, index, 1]):
            step = steps[order[0, place]]
            if seen < step or seen > step:
                return False
            seen = step
    return True


@inlined
def _choose_column(scores: Array, state: Record, node: Record, side: int) -> None:
    """Give a node its best column and gain, unless that loses. The first wins a tie."""
    best = REFUSED
    for column in range(len(scores)):
        for missing_left in range(2):
            score = scores[column, side, missing_left]
            if score > best + TIE * abs(best):
                best, node.column, node.missing_left = score, column, missing_left
    unsplit = unsplit_score(state, node)
    if best >= unsplit * (1 - TIE):
        node.score, node.gain = best, best - unsplit if best > unsplit * (1 + TIE) else 0.0


@inlined
def _best_leaf(nodes: Array, state: Record) -> int:
    """Return the leaf that gains most, if any may be split. The oldest wins a tie."""
    found, best = LEAF, REFUSED
    for index in range(state.n_nodes if state.n_nodes // 2 + 1 < state.max_leaves else 0):
        if nodes[index].left == LEAF and nodes[index].gain > best + 1000 * TIE * abs(best):
            found, best = index, nodes[index].gain
    return found
