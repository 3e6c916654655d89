"""The grower's loop on histograms, whose columns a thread pool shares at every node."""

import numpy as np

from stumpworks.engine.kernels import thread_pool
from stumpworks.engine.kernels.compiling import inlined, kernel
from stumpworks.engine.kernels.gain import REFUSED
from stumpworks.engine.kernels.histogram_partition import divide_by_bins
from stumpworks.engine.kernels.histograms import fill_histograms
from stumpworks.engine.kernels.layout import Histograms, Nodes, Record, Rows, Scratch
from stumpworks.engine.kernels.loop import must_pause
from stumpworks.engine.kernels.queue import dequeue, enqueue
from stumpworks.engine.kernels.search import choose_split, search_columns


@kernel
def grow_bins(
    rows: Rows, scratch: Scratch, histograms: Histograms, spec: Record, nodes: Nodes, own: int
) -> None:
    """Split waiting nodes as `grow_columns` does or, with any ``own`` but 0, help with that.

    A job is to examine the new nodes. A thread takes its shares from ``own`` on, so that
    their cells are mostly in its own cache.
    """
    table, progress, n_columns = nodes.table, nodes.progress[0], len(rows.keys)
    borders, counters = histograms.borders, histograms.counters
    job = keys_seen = np.int64(0)
    while own:
        job = thread_pool.next_job(counters, job)
        if job == thread_pool.DISMISSED:
            return
        _take_shares(rows, scratch, histograms, spec, nodes, own, job)
    while True:
        job += 1
        thread_pool.post(counters, job)
        _take_shares(rows, scratch, histograms, spec, nodes, own, job)
        thread_pool.await_reports(counters, job)
        if spec.max_features < n_columns:  # One thread has to see all the columns that are drawn.
            _search(rows, scratch, histograms, spec, nodes, borders[0], borders[-1])
        for index in range(progress.examined, progress.nodes):
            if table[index].splittable:
                choose_split(histograms.found[index % 2], n_columns, table[index])
                enqueue(nodes, spec, index)
        progress.examined = progress.nodes
        if must_pause(scratch, spec, nodes, keys_seen):
            thread_pool.post(counters, np.int64(thread_pool.DISMISSED))
            return
        index = dequeue(nodes)
        keys_seen += (table[index].stop - table[index].start) * n_columns
        divide_by_bins(rows, scratch, histograms, spec, nodes, index)


@inlined
def _take_shares(
    rows: Rows,
    scratch: Scratch,
    histograms: Histograms,
    spec: Record,
    nodes: Nodes,
    own: int,
    job: int,
) -> None:
    borders, counters = histograms.borders, histograms.counters
    n_shares = len(borders) - 1
    for turn in range(n_shares):
        share = (own + turn) % n_shares
        if thread_pool.claim(counters, share, job):
            fill_histograms(rows, histograms, nodes, borders[share], borders[share + 1])
            if spec.max_features >= len(rows.keys):
                _search(rows, scratch, histograms, spec, nodes, borders[share], borders[share + 1])
            thread_pool.report(counters, share, job)


@inlined
def _search(
    rows: Rows,
    scratch: Scratch,
    histograms: Histograms,
    spec: Record,
    nodes: Nodes,
    low: int,
    high: int,
) -> None:
    """Fill ``histograms.found`` for the new nodes, and the columns of some bundles."""
    first, stop = histograms.bins.bundles[low], histograms.bins.bundles[high]
    progress, each = nodes.progress[0], np.bool_(False)
    for index in range(progress.examined, progress.nodes):
        if nodes.table[index].splittable:
            reached = search_columns(
                rows, scratch, None, None, histograms, spec, nodes, index, first, stop, each
            )
            found = histograms.found[index % 2]
            for place in range(first, stop):
                found[place] = scratch.found[place]
                if place >= reached:
                    found[place].gain = REFUSED
