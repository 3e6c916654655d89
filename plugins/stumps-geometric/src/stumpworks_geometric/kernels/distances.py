"""Distances to examples. Prediction uses this kernel, so its arithmetic is that of the rules."""

import math

import numpy as np

from stumpworks.toolkit import kernel


@kernel
def measure_distances(
    table: np.ndarray,
    examples: np.ndarray,
    used: np.ndarray,
    scales: np.ndarray,
    euclidean: bool,
    distances: np.ndarray,
) -> None:
    """Fill an (examples, rows) matrix, given a (columns, rows) table.

    Each example counts only the columns that it uses. Where the scale is 0, or either value is
    missing, the two are 0 apart if they are the same and otherwise 1.
    """
    for k in range(len(examples)):
        total = distances[k]
        for i in range(len(total)):
            total[i] = 0.0
        for j in range(len(table)):
            if not used[k, j]:
                continue
            values, own, scale = table[j], examples[k, j], scales[j]
            if own != own:
                for i in range(len(total)):
                    total[i] += values[i] == values[i]
            elif not scale:
                for i in range(len(total)):
                    total[i] += values[i] != own
            else:
                for i in range(len(total)):
                    gap = (values[i] - own) / scale
                    total[i] += 1.0 if gap != gap else gap * gap if euclidean else abs(gap)
        for i in range(len(total) if euclidean else 0):
            total[i] = math.sqrt(total[i])
