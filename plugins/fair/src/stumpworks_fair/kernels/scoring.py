"""The score of one split, from the tally of its left side."""

import math

from numpy import ndarray as Array

from stumpworks.toolkit import deviation_gain, helper, inlined
from stumpworks_fair.kernels.layout import BALANCE, MAX_COST, ROWS, SLOTS, WEIGHT, Problem
from stumpworks_fair.kernels.mixing import balance_of, cost_of, privacy_of

REFUSED = -math.inf

# What subtracting one sum from another may leave of zero.
_ZERO = 1e-12


@inlined
def gain_of(left: Array, scratch: Array, problem: Problem) -> float:
    """Return the fall in loss, or `REFUSED` if a side is too small."""
    total = problem.total
    weight_left, weight_right = left[WEIGHT], total[WEIGHT] - left[WEIGHT]
    if (
        min(left[ROWS], total[ROWS] - left[ROWS]) < problem.min_rows
        or min(weight_left, weight_right) < problem.min_weight
        or weight_right <= 0
    ):
        return REFUSED
    for slot in range(problem.n_slots):
        scratch[slot] = left[SLOTS + slot] - weight_left * problem.means[slot]
    return deviation_gain(scratch, weight_left, problem.means, problem.criterion)


@helper
def kept_share(left: Array, right: Array, problem: Problem) -> float:
    """Return the share of a split's gain that the penalty leaves; 0 if the split is barred."""
    for i in range(len(left)):
        right[i] = problem.total[i] - left[i]
    unfairness = max(_unfairness(left, problem), _unfairness(right, problem))
    if problem.fairness.strict:
        return 0.0 if unfairness > 0 else 1.0
    share = 1 - problem.fairness.penalty * unfairness
    return share if share > _ZERO else 0.0


@helper
def _unfairness(side: Array, problem: Problem) -> float:
    amounts, fairness = side[SLOTS + problem.n_slots :], problem.fairness
    if fairness.criterion == BALANCE:
        return 1 - balance_of(amounts, side[WEIGHT], problem.shares)
    if fairness.criterion == MAX_COST:
        return cost_of(amounts, side[WEIGHT], problem.shares)
    smallest, present, distance = privacy_of(amounts, side[ROWS], problem.shares, problem.ordered)
    if fairness.least_group < 1:
        smallest /= side[ROWS]
    return max(
        1 - smallest / fairness.least_group,
        1 - present / fairness.least_diversity,
        distance if distance > fairness.greatest_distance else 0.0,
    )
