"""The best trees of depth 2, by bisecting the root's thresholds.

A side's cost never falls as it gains rows. So between two solved thresholds, the left side costs
at least what it did at the lower one, and the right side what it did at the upper one. This holds
for each ordering of the second level alone, and most are ruled out after a few bisections.
"""

import numpy as np

from stumpworks.toolkit import inlined, kernel
from stumpworks_search.optimal.kernels.cells import move_threshold
from stumpworks_search.optimal.kernels.layout import LEFT, RIGHT, Array, Cells, Problem, Scratch
from stumpworks_search.optimal.kernels.stumps import solve_side

# The columns of the result. Its rows are for at most 2, 3 and 4 leaves.
CUTOFF, BOUND, COST, ORDERING, CUT, LEFT_LEAVES = range(6)


@kernel
def list_cuts(problem: Problem, order: Array, ordering: int, cuts: Array) -> tuple[int, int, int]:
    """List the rows left of each threshold, between 0 and all rows.

    Return the place of that last entry, and of the first and last that the limits allow.
    """
    values, weights, n = problem.values[ordering], problem.terms[0], len(order)
    cuts[0], end = 0, 1
    for i in range(1, n):
        cuts[end] = i
        end += values[order[i]] != values[order[i - 1]]
    cuts[end] = n
    low = high = weight = 0
    while low < n and (low < problem.min_rows_leaf or weight < problem.min_weight_leaf):
        low, weight = low + 1, weight + abs(weights[order[low]])
    weight = 0
    while high < n and (high < problem.min_rows_leaf or weight < problem.min_weight_leaf):
        high, weight = high + 1, weight + abs(weights[order[n - 1 - high]])
    first, last = 1, end - 1
    while cuts[first] < low:
        first += 1
    while cuts[last] > n - high:
        last -= 1
    return end, first, last if n >= problem.min_rows_split else 0


@kernel
def solve_depth_two(
    problem: Problem,
    cells: Cells,
    scratch: Scratch,
    roots: Array,
    cuts: Array,
    bases: Array,
    intervals: Array,
    bounds: Array,
    result: Array,
    stop: Array,
) -> None:
    """Record the first best root among ``roots`` that costs less than the cutoff.

    ``intervals`` is a stack of pairs of solved thresholds, and ``bounds`` holds for each pair the
    least cost of each side and ordering between them: infinite once that is ruled out.
    """
    n_orderings, n = cells.orders.shape
    cells_per_ordering = cells.starts[n_orderings] / n_orderings
    for root in roots:
        order = cells.orders[root]
        end, first, last = list_cuts(problem, order, root, cuts)
        bases[0] = 0.0
        for i in range(n):
            bases[i + 1] = bases[i] + problem.base[order[i]]
        scratch.filled[:] = -1
        top, intervals[0, 0], intervals[0, 1] = 0, 0, end
        bounds[0] = problem.price
        bounds[0, :, 0] = 0.0
        while top >= 0:
            if stop[0]:
                return
            low, high = intervals[top, 0], intervals[top, 1]
            if high - low < 2 or not _rule_out(bounds[top], problem.price, result):
                top -= 1
                continue
            # Where moving rows costs more than scanning cells, one pass beats going to and fro.
            in_turn = (high - low) * cells_per_ordering < cuts[high] - cuts[low]
            middle = low + 1 if in_turn else (low + high) // 2
            cut = cuts[middle]
            for ordering in range(n_orderings):
                bounds[top + 1, LEFT, ordering] = bounds[top, LEFT, ordering]
                bounds[top + 1, RIGHT, ordering] = bounds[top, RIGHT, ordering]
                if min(bounds[top, LEFT, ordering], bounds[top, RIGHT, ordering]) < np.inf:
                    move_threshold(problem, cells, scratch, ordering, order, cut)
            lefts, rights = bounds[top, LEFT], bounds[top + 1, RIGHT]
            left_relaxed, left, _ = solve_side(problem, cells, scratch, LEFT, bases[cut], lefts)
            base = bases[n] - bases[cut]
            right_relaxed, right, _ = solve_side(problem, cells, scratch, RIGHT, base, rights)
            for budget, left_leaves, cost, bound in (
                (0, 1, lefts[0] + rights[0], lefts[0] + rights[0]),
                (1, 1, lefts[0] + right, lefts[0] + right_relaxed),
                (1, 2, left + rights[0], left_relaxed + rights[0]),
                (2, 2, left + right, left_relaxed + right_relaxed),
            ):
                best = result[budget]
                best[BOUND] = min(best[BOUND], bound + problem.price)
                if first <= middle <= last and cost + problem.price < best[CUTOFF]:
                    best[COST] = cost + problem.price
                    best[CUTOFF] = best[COST] - problem.tie
                    best[ORDERING], best[CUT], best[LEFT_LEAVES] = root, cut, left_leaves
            intervals[top, 0] = middle
            top += 1
            intervals[top, 0], intervals[top, 1] = low, middle


@inlined
def _rule_out(bounds: Array, price: float, result: Array) -> bool:
    """Drop the stumps that cannot be part of a better tree, and tell whether any remains."""
    least_left = least_right = np.inf
    for ordering in range(bounds.shape[1]):
        least_left = min(least_left, bounds[LEFT, ordering])
        least_right = min(least_right, bounds[RIGHT, ordering])
    remains = price + bounds[LEFT, 0] + bounds[RIGHT, 0] < result[0, CUTOFF]
    for side in range(2):
        leaf, least = bounds[1 - side, 0], least_right if side == LEFT else least_left
        for ordering in range(1, bounds.shape[1]):
            of_three = price + bounds[side, ordering] + leaf
            of_four = price + bounds[side, ordering] + least
            if of_three < result[1, CUTOFF] or of_four < result[2, CUTOFF]:
                remains = True
            else:
                result[1, BOUND] = min(result[1, BOUND], of_three)
                result[2, BOUND] = min(result[2, BOUND], of_four)
                bounds[side, ordering] = np.inf
    return remains
