"""From the kernels' records to a fitted tree, which holds no training rows."""

import numpy as np

from stumpworks.data.column import TIMES
from stumpworks.data.schema import Schema
from stumpworks.data.tables import categorical_positions
from stumpworks.engine.growth import Growth
from stumpworks.engine.kernels.layout import LEAF
from stumpworks.engine.problem import Target
from stumpworks.engine.thresholds import round_threshold
from stumpworks.engine.tree import PlacedStump, Tree, gather_ranges, number_children, order_nodes


def flatten_growth(
    growth: Growth, stumps: dict[int, PlacedStump], flat: np.ndarray, schema: Schema, target: Target
) -> Tree:
    """Order the nodes level by level, and turn the rows around each split into a threshold."""
    order = order_nodes(growth.nodes.table["left"][: growth.progress["nodes"]])
    table = growth.nodes.table.take(order)
    inner = table["left"] != LEAF
    column = np.where(inner, table["column"], LEAF).astype(np.int32)
    n_levels = table["levels_stop"] - table["levels_start"]
    level_rows = growth.nodes.level_rows[gather_ranges(table["levels_start"], n_levels)]
    value = growth.nodes.centres[order, : target.n_slots]
    # Splits on free columns may cross the bounds that monotonic constraints set above them.
    if (outside := (value[:, -1] < table["lower"]) | (value[:, -1] > table["upper"])).any():
        bounded = value[:, -1].clip(table["lower"], table["upper"])[outside]
        value[outside] = np.column_stack([1 - bounded, bounded])[:, -target.n_slots :]
    numbers = enumerate(order.tolist()) if stumps else ()
    return Tree(
        left=number_children(inner),
        column=column,
        threshold=_thresholds(table, column, flat, schema),
        missing_left=table["missing_left"] & (column >= 0),
        n_levels=n_levels,
        n_samples=(table["stop"] - table["start"]).astype(np.int64),
        weight=table["weight"].copy(),
        impurity=table["loss"] / (table["weight"] * target.loss_per_impurity),
        value=value,
        levels=flat[level_rows, np.repeat(column, n_levels)].astype(np.float64),
        stumps={new: stumps[old] for new, old in numbers if inner[new] and old in stumps},
    )


def _thresholds(
    table: np.ndarray, column: np.ndarray, flat: np.ndarray, schema: Schema
) -> np.ndarray:
    thresholds = np.where(column >= 0, np.inf, 0.0)
    if categorical := categorical_positions(schema.columns):
        thresholds[np.isin(column, categorical)] = np.nan
    nodes = np.flatnonzero((thresholds == np.inf) & (table["high_row"] >= 0))
    low, high = (flat[table[end][nodes], column[nodes]] for end in ("low_row", "high_row"))
    thresholds[nodes] = round_threshold(low, high)
    for position, described in enumerate(schema.columns):
        if described.kind in TIMES:
            for i in np.flatnonzero(column[nodes] == position):
                thresholds[nodes[i]] = described.round_time(float(low[i]), float(high[i]))
    return thresholds
