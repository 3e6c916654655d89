"""Passes over rows that belong to a few cells or leaves."""

import numpy as np

from stumpworks.toolkit import add_to_cell, kernel
from stumpworks_ensembles.kernels.layout import Array


@kernel
def add_values(values: Array, leaves: Array, scores: Array) -> None:
    """Add to each row's score the value of its leaf."""
    for i in range(len(leaves)):
        scores[i] += values[np.uint64(leaves[i])]


@kernel
def sum_cells(cells: Array, steps: Array, weight: Array, sums: Array) -> None:
    """Add each row's weight and weighted step to its cell."""
    for i in range(len(cells)):
        w = weight[i] if len(weight) else 1.0
        add_to_cell(sums, cells[i], (w, w * steps[i]))


@kernel
def count_edges_below(values: Array, edges: Array, missing: int, cells: Array) -> None:
    """Write each value's cell. For a few hundred edges, vectors are quicker than bisection."""
    for i in range(len(values)):
        value, count = values[i], 0
        for j in range(len(edges)):
            count += edges[j] < value
        cells[i] = count if value == value else missing
