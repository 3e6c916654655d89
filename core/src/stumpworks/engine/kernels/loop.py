"""The steps of growth on sorted columns, and the loop over them for ``axis`` alone."""

import numpy as np

from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.layout import Medians, Nodes, Ranks, Record, Rows, Scratch
from stumpworks.engine.kernels.partition import mark_sides, open_children, partition
from stumpworks.engine.kernels.queue import dequeue, enqueue
from stumpworks.engine.kernels.search import choose_split, search_columns

GROW, SEARCH, SEARCH_EACH, MARK, PARTITION = range(5)

# Python gets control back after this many keys, a few hundredths of a second, to hear Ctrl-C.
_KEYS_PER_CALL = 20_000_000


@kernel
def run_step(
    step: int,
    rows: Rows,
    scratch: Scratch,
    medians: Medians | None,
    ranks: Ranks,
    spec: Record,
    nodes: Nodes,
    index: int,
    first: int,
    stop: int,
) -> int:
    """Grow the waiting nodes, or take one step on a node and some of its columns.

    Returns the column at which it stopped. The steps share this entry because numba compiles a
    function again for each entry that reaches it.
    """
    if step == GROW:
        _grow(rows, scratch, medians, ranks, spec, nodes)
    elif step == MARK:
        mark_sides(rows, scratch, medians, ranks, spec, nodes, index)
    elif step == PARTITION:
        partition(rows, scratch.spill, nodes, index, first, stop)
    else:
        each = step == SEARCH_EACH
        return search_columns(
            rows, scratch, medians, ranks, None, spec, nodes, index, first, stop, each
        )
    return stop


@inlined
def _grow(
    rows: Rows, scratch: Scratch, medians: Medians | None, ranks: Ranks, spec: Record, nodes: Nodes
) -> None:
    """Split waiting nodes on sorted keys, until `must_pause`."""
    table, progress = nodes.table, nodes.progress[0]
    n_columns, keys_seen = len(rows.keys), np.int64(0)
    first, each = np.int64(0), np.bool_(False)  # Typed, so that constants get no copy compiled.
    while True:
        for index in range(progress.examined, progress.nodes):
            node = table[index]
            if node.splittable:
                stop = search_columns(
                    rows, scratch, medians, ranks, None, spec, nodes, index, first, n_columns, each
                )
                choose_split(scratch.found, stop, node)
                enqueue(nodes, spec, index)
        progress.examined = progress.nodes
        if must_pause(scratch, spec, nodes, keys_seen):
            return
        index = dequeue(nodes)
        keys_seen += (table[index].stop - table[index].start) * n_columns
        mark_sides(rows, scratch, medians, ranks, spec, nodes, index)
        if open_children(rows, scratch.spill, spec, nodes, index) and not len(ranks.table):
            partition(rows, scratch.spill, nodes, index, first, n_columns)


@inlined
def must_pause(scratch: Scratch, spec: Record, nodes: Nodes, keys_seen: int) -> bool:
    """Tell whether no node is left to split, the next is large, or time or room has run out."""
    progress = nodes.progress[0]
    if not progress.waiting or progress.leaves >= spec.max_leaves:
        return True
    node = nodes.table[nodes.heap[0]]
    return (
        (node.stop - node.start >= spec.large_node)
        | (keys_seen > _KEYS_PER_CALL)
        | (progress.levels + len(scratch.levels) > len(nodes.level_rows))
    )
