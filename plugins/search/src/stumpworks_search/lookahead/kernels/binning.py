"""Bins of equal mass, and each row's place in them."""

import numpy as np

from stumpworks.toolkit import kernel
from stumpworks_search.lookahead.kernels.layout import Array

_FEW_BINS = 8


@kernel
def find_edges(columns: Array, orders: Array, mass: Array, edges: Array, sizes: Array) -> None:
    """Write the edges between each column's bins, and how many bins hold values.

    A value of much mass gets a bin to itself, and the others share the remaining bins.
    """
    for j in range(len(columns)):
        values, order = columns[j], orders[j]
        present, distinct, remaining = 0, 0, 0.0
        while present < len(order) and not np.isnan(values[order[present]]):
            distinct += present == 0 or values[order[present]] > values[order[present - 1]]
            remaining += mass[order[present]]
            present += 1
        count, held, start = 0, 0.0, 0
        while start < present:
            value, own, stop = values[order[start]], 0.0, start
            while stop < present and values[order[stop]] == value:
                own += mass[order[stop]]
                stop += 1
            free = edges.shape[1] - 1 - count
            if start and free and (distinct <= free or (held + own / 2) * (free + 1) > remaining):
                below = values[order[start - 1]]
                middle = below / 2 + value / 2
                edges[j, count] = middle if below <= middle < value else below
                count, remaining, held = count + 1, remaining - held, 0.0
            held, distinct, start = held + own, distinct - 1, stop
        sizes[j] = count + 1


@kernel
def write_places(
    columns: Array, edges: Array, first: Array, is_category: Array, width: int, places: Array
) -> None:
    """Write where each cell's bin starts in a histogram. Unused edges are infinite."""
    for j in range(len(columns)):
        own, missing = edges[j], first[j + 1] - first[j] - 1
        n_edges = len(own) if missing > _FEW_BINS else missing - 1
        for row in range(len(places)):
            value, code = columns[j, row], 0
            if np.isnan(value):
                code = missing
            elif is_category[j]:
                code = int(value)
            else:
                for i in range(n_edges):  # In vector instructions, quicker than bisection.
                    code += own[i] < value
            places[row, j] = (first[j] + code) * width
