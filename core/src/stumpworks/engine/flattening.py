"""From the kernels' records to a fitted tree, which holds no training rows."""

import numpy as np

from stumpworks.data.column import Column
from stumpworks.engine.growth import Growth
from stumpworks.engine.kernels.finishing import copy_nodes, place_thresholds
from stumpworks.engine.problem import Target
from stumpworks.engine.thresholds import round_threshold
from stumpworks.tree.tree import NODE_ARRAYS, Tree


def flatten_growth(
    growth: Growth,
    flat: np.ndarray,
    is_category: np.ndarray,
    times: dict[int, Column],
    target: Target,
) -> Tree:
    """Order the nodes level by level, and turn the rows around each split into a threshold."""
    count, table = 2 * int(growth.progress["leaves"]) - 1, growth.nodes.table
    arrays: dict[str, np.ndarray] = {
        name: np.empty((count, target.n_slots) if name == "value" else count, dtype)
        for name, dtype in NODE_ARRAYS.items()
    }
    order = np.zeros(count, np.int32)
    copy_nodes(table, growth.nodes.centres, order, *arrays.values())
    arrays["impurity"] /= target.loss_per_impurity
    column, threshold = arrays["column"], arrays["threshold"]
    levels = np.empty(growth.progress["levels"])

    def gaps(mask: np.ndarray) -> list[tuple[int, float, float]]:
        nodes = np.flatnonzero(mask & (table["high_row"][order] >= 0))
        ends = (flat[table[end][order[nodes]], column[nodes]] for end in ("low_row", "high_row"))
        return list(zip(nodes, *(values.tolist() for values in ends), strict=True))

    listed = growth.nodes.level_rows
    if place_thresholds(flat, table, order, column, is_category, listed, threshold, levels):
        for node, low, high in gaps(np.isnan(threshold) & ~is_category[column]):
            threshold[node] = round_threshold(low, high)
    for position, described in times.items():
        for node, low, high in gaps(column == position):
            threshold[node] = described.round_time(low, high)
    return Tree(**arrays, levels=levels)
