"""The grower's loop, compiled for trees whose only stump is ``axis``."""

import numpy as np

from stumpworks.engine.kernels.bin_dividing import divide_by_bins
from stumpworks.engine.kernels.compiling import kernel
from stumpworks.engine.kernels.dividing import mark_sides, open_children, partition
from stumpworks.engine.kernels.histograms import fill_histograms
from stumpworks.engine.kernels.layout import (
    Histograms,
    Medians,
    Nodes,
    Ranks,
    Record,
    Rows,
    Scratch,
)
from stumpworks.engine.kernels.queue import dequeue, enqueue
from stumpworks.engine.kernels.search import choose_split, search_columns

# Python gets control back after this many keys, a few hundredths of a second, to hear Ctrl-C.
_KEYS_PER_CALL = 20_000_000


@kernel
def grow_columns(
    rows: Rows,
    scratch: Scratch,
    medians: Medians | None,
    ranks: Ranks | None,
    histograms: Histograms | None,
    spec: Record,
    nodes: Nodes,
) -> None:
    """Split waiting nodes until none is left, the next is large, or time or room runs out."""
    table, progress = nodes.table, nodes.progress[0]
    n_columns, keys_seen = len(rows.keys), 0
    first, each = np.int64(0), np.bool_(False)  # Typed, so that constants get no copy compiled.
    while True:
        for index in range(progress.examined, progress.nodes):
            node = table[index]
            if node.splittable:
                stop = search_columns(
                    rows,
                    scratch,
                    medians,
                    ranks,
                    histograms,
                    spec,
                    nodes,
                    index,
                    first,
                    n_columns,
                    each,
                )
                choose_split(scratch.found, stop, node)
                enqueue(nodes, spec, index)
        progress.examined = progress.nodes
        if not progress.waiting or progress.leaves >= spec.max_leaves:
            return
        node = table[nodes.heap[0]]
        if (
            node.stop - node.start >= spec.large_node
            or keys_seen > _KEYS_PER_CALL
            or progress.levels + len(scratch.levels) > len(nodes.level_rows)
        ):
            return
        keys_seen += (node.stop - node.start) * n_columns
        index = dequeue(nodes)
        if histograms is not None:
            divide_by_bins(rows, scratch, histograms, spec, nodes, index)
            fill_histograms(rows, histograms, nodes, first, n_columns)
            continue
        mark_sides(rows, scratch, medians, ranks, spec, nodes, index)
        if open_children(rows, scratch.spill, spec, nodes, index) and ranks is None:
            partition(rows.keys, node, rows.goes_left, scratch.spill)
