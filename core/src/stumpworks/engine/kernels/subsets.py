"""The best subset of one category's levels."""

import numpy as np

from stumpworks.engine.kernels.compiling import helper
from stumpworks.engine.kernels.gain import sizes_allowed, split_gain
from stumpworks.engine.kernels.layout import TIE, Array, Record
from stumpworks.engine.kernels.levels import sort_levels

MAX_EXHAUSTIVE_LEVELS = 8


@helper
def sweep_subsets(
    count: int,
    levels: Array,
    level_sums: Array,
    order: Array,
    centre: Array,
    deviations: Array,
    spec: Record,
    node: Record,
    found: Record,
) -> None:
    """Improve on ``found``, and flag the chosen levels, moving one level at a time across.

    For one target or two classes, the best subset is a prefix of the levels in the order of
    their means. Otherwise every subset of a few levels is tried; with more levels, the prefixes
    of one order for each class or target.
    """
    scalar = spec.n_slots == 1 + spec.one_hot
    limited = spec.min_rows_leaf > 1 or spec.min_weight_leaf > 0  # The best prefix may be barred.
    exhaustive = count <= 2 or (count <= MAX_EXHAUSTIVE_LEVELS and (limited or not scalar))
    for leading in range(1 if scalar or exhaustive else spec.n_slots):
        if not exhaustive and spec.one_hot and not centre[leading]:
            continue
        for i in range(count):
            levels[i].on_trial = False
            # Single precision, so that rounding noise does not order equal means.
            levels[i].rank = np.float32(
                level_sums[i, leading] / levels[i].weight / np.sqrt(node.loss / node.weight)
            )
        if not exhaustive:
            sort_levels(levels, order, count)
        for slot in range(spec.n_slots):
            deviations[slot] = 0.0
        rows_left, weight_left, best_step = 0, 0.0, 0
        for step in range(1, 1 << (count - 1) if exhaustive else count):
            moved = 0 if exhaustive else order[step - 1]
            while exhaustive and not step >> moved & 1:  # A Gray code visits each subset once.
                moved += 1
            level = levels[moved]
            sign = -1 if level.on_trial else 1
            level.on_trial = sign > 0
            rows_left += sign * level.rows
            weight_left += sign * level.weight
            for slot in range(spec.n_slots):
                deviations[slot] += sign * level_sums[moved, slot]
            if sizes_allowed(rows_left, weight_left, spec, node):
                gain = split_gain(deviations, weight_left, 0, centre, spec, node)
                if gain > found.gain + TIE * node.loss:
                    found.gain, found.position, best_step = gain, 0, step
        for i in range(count if best_step else 0):
            if exhaustive:
                levels[i].chosen = (best_step ^ best_step >> 1) >> i & 1
            else:
                levels[order[i]].chosen = i < best_step
