"""The levels of a category within one node, and their best subset."""

import math

import numpy as np

from stumpworks.engine.kernels.compiling import helper, inlined
from stumpworks.engine.kernels.gain import sizes_allowed, split_gain
from stumpworks.engine.kernels.layout import FLAG_BITS, MISSING, NEW_VALUE, TIE, Array, Record
from stumpworks.engine.kernels.statistics import scalar_centre, weight_of

# Above zero, so that a column that looks like chance can still be the last resort.
_LEAST_TRUST = 1e-6
_MAX_EXHAUSTIVE_LEVELS = 8


@inlined
def tally_levels(
    keys: Array,
    y: Array,
    weight: Array,
    repeats: Array,
    centre: Array,
    levels: Array,
    level_sums: Array,
    spec: Record,
) -> tuple[int, float]:
    """Sum each level's deviations from the node's mean; missing values are the last level.

    Returns the number of levels, and the share of their differences that chance does not explain.
    """
    count, start = 0, 0
    between = chance = square = 0.0
    for slot in range(spec.n_slots):
        square += centre[slot] * centre[slot]
    scalar = spec.n_slots == 1 + spec.one_hot and y.shape[1] == 1
    last = spec.n_slots - 1
    mean, residue = scalar_centre(centre, spec)
    while start < len(keys):
        level, sums = levels[count], level_sums[count]
        for slot in range(spec.n_slots):
            sums[slot] = 0.0
        stop, total, own, deviation = start, 0.0, 0.0, 0.0
        while True:
            row = keys[stop] >> FLAG_BITS
            w = weight_of(weight, row)
            if scalar:
                error = y[row, 0] - mean - residue
                deviation += w * error
                distance = error * error * spec.n_slots
            else:
                distance = square if spec.one_hot else 0.0
                for target in range(y.shape[1]):
                    if spec.one_hot:
                        sums[int(y[row, target])] += w
                        distance += 1 - 2 * centre[int(y[row, target])]
                    else:
                        error = y[row, target] - centre[target] - centre[last + 1 + target]
                        sums[target] += w * error
                        distance += error * error
            total += w
            own += w * distance * (w / repeats[row] if len(repeats) else w)
            stop += 1
            if stop == len(keys) or keys[stop] & NEW_VALUE:
                break
        if scalar:
            sums[0] = -deviation
            sums[last] = deviation
        for slot in range(spec.n_slots):
            if spec.one_hot and not scalar:
                sums[slot] -= total * centre[slot]
            between += sums[slot] * sums[slot] / total
        # What is left of `between` once the products of different rows are taken out.
        chance += own / total
        level.first, level.rows, level.weight = start, stop - start, total
        level.missing, level.chosen = keys[start] & MISSING, False
        level.row = keys[start] >> FLAG_BITS
        count, start = count + 1, stop
    return count, trust_in(count, between, chance)


@inlined
def trust_in(count: int, between: float, chance: float) -> float:
    """Return the share of the differences between levels that chance does not explain."""
    if count <= 2:
        return 1.0
    # Two levels come free, like a threshold's two sides. Two standard deviations are added.
    trust = 1 - chance * (1 - 2 / count) * (1 + 2 * math.sqrt(2 / count)) / between
    return trust if trust > _LEAST_TRUST else _LEAST_TRUST


@helper
def sort_levels(levels: Array, order: Array, count: int) -> None:
    """Order the levels by rank, then by code. Shell sort needs no memory and compiles quickly."""
    for i in range(count):
        order[i] = i
    stride = count
    while stride > 1:
        stride = stride * 4 // 9 if stride > 12 else 1
        for i in range(stride, count):
            moving, place = order[i], i
            rank = levels[moving].rank
            while place >= stride:
                other = order[place - stride]
                if levels[other].rank < rank or (levels[other].rank == rank and other < moving):
                    break
                order[place] = other
                place -= stride
            order[place] = moving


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
    exhaustive = count <= 2 or (count <= _MAX_EXHAUSTIVE_LEVELS and (limited or not scalar))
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
                gain = split_gain(deviations, weight_left, np.int64(0), centre, spec, node)
                if gain > found.gain + TIE * node.loss:
                    found.gain, found.position, best_step = gain, 0, step
        for i in range(count if best_step else 0):
            if exhaustive:
                levels[i].chosen = (best_step ^ best_step >> 1) >> i & 1
            else:
                levels[order[i]].chosen = i < best_step
