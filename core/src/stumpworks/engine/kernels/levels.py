"""The levels of a category within one node."""

import math

from stumpworks.engine.kernels.compiling import helper, inlined
from stumpworks.engine.kernels.layout import FLAG_BITS, MISSING, NEW_VALUE, Array, Record
from stumpworks.engine.kernels.statistics import scalar_centre, weight_of

# Above zero, so that a column that looks like chance can still be the last resort.
_LEAST_TRUST = 1e-6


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
    gap = count
    while gap > 1:
        gap = gap * 4 // 9 if gap > 12 else 1
        for i in range(gap, count):
            moving, place = order[i], i
            rank = levels[moving].rank
            while place >= gap:
                other = order[place - gap]
                if levels[other].rank < rank or (levels[other].rank == rank and other < moving):
                    break
                order[place] = other
                place -= gap
            order[place] = moving
