"""The best split of one column. Fairness is measured only where the gain could win."""

from numpy import ndarray as Array

from stumpworks.toolkit import inlined, kernel
from stumpworks_fair.kernels.layout import PRIVACY, ROWS, SLOTS, WEIGHT, Problem
from stumpworks_fair.kernels.scoring import REFUSED, gain_of, kept_share


@kernel
def tally_levels(level: Array, problem: Problem, tallies: Array) -> None:
    """Add each row to the tally of its level."""
    for row in range(len(level)):
        _add_row(row, problem, tallies[level[row]])


@kernel
def best_tally(tallies: Array, problem: Problem, bar: float, right: Array) -> tuple[int, float]:
    """Return the best of these left sides and its score; -1 if none beats ``bar``."""
    best = -1
    for i in range(len(tallies)):
        score = _score(tallies[i], right, problem, bar)
        if score > bar + problem.tie:
            best, bar = i, score
    return best, bar


@kernel
def best_prefix(
    order: Array, values: Array, first: int, problem: Problem, bar: float, sides: Array
) -> tuple[int, float]:
    """Move the rows left in order; return the last one's best position and the score, or -1.

    ``values`` are in that order, with NaN last. A negative ``first`` wraps around, so that the
    missing values go left before all others.
    """
    left, right, best = sides[0], sides[1], -1
    for i in range(len(left)):
        left[i] = 0.0
    for i in range(first, len(order) + first - 1):
        _add_row(order[i], problem, left)
        if i >= 0 and values[i] != values[i + 1] and values[i] == values[i]:
            score = _score(left, right, problem, bar)
            if score > bar + problem.tie:
                best, bar = i, score
    return best, bar


@inlined
def _add_row(row: int, problem: Problem, tally: Array) -> None:
    weight = problem.weight[row]
    tally[ROWS] += 1
    tally[WEIGHT] += weight
    for target in range(problem.y.shape[1]):
        if problem.criterion.one_hot:
            tally[SLOTS + int(problem.y[row, target])] += weight
        else:
            tally[SLOTS + target] += weight * problem.y[row, target]
    # Privacy is about people, so it counts rows whatever their weight.
    amount = 1.0 if problem.fairness.criterion == PRIVACY else weight
    tally[SLOTS + problem.n_slots + problem.group[row]] += amount


@inlined
def _score(left: Array, right: Array, problem: Problem, bar: float) -> float:
    gain = gain_of(left, right, problem)
    if gain <= bar:
        return REFUSED
    share = kept_share(left, right, problem)
    return gain * share if share else REFUSED
