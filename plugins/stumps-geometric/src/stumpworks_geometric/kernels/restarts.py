"""Pursuits from several starts, and the choice among the sums that they pass through."""

from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import inlined, kernel
from stumpworks_geometric.kernels.pursuit import Pursuit, pursue
from stumpworks_geometric.kernels.screening import Outcomes


class Parts(NamedTuple):
    """Terms of standardised columns. A category's levels are a bit mask."""

    positions: np.ndarray
    coefficients: np.ndarray
    level_sets: np.ndarray


class Prices(NamedTuple):
    """What a sum must gain.

    Attributes
    ----------
    appeal, freedom : ndarray of shape (columns,)
        The weight of each column's promise, and the degrees of freedom that it adds.
    first_freedom : float
        Those of a sum before its first term.
    chance : float
        The gain that each forfeits.
    """

    appeal: np.ndarray
    freedom: np.ndarray
    first_freedom: float
    chance: float


@kernel
def best_sum(
    work: Pursuit, outcomes: Outcomes, prices: Prices, starts: Parts, best: Parts
) -> tuple[int, float, float]:
    """Pursue each start, and then the best sum without each term in turn but its last.

    The first start also gets a pursuit that is not local. Returns the number of terms that were
    written to ``best``, their gain net of chance, and their gain.
    """
    terms, path, gains, dropped = work.terms, work.path, work.gains, work.dropped
    n_columns, n_starts = len(prices.appeal), len(starts.positions)
    count, n_dropped, merit, gain = 0, 0, 0.0, 0.0
    for turn in range(n_starts + len(terms)):
        _clear(work, prices)
        if turn <= n_starts:
            n_given = np.int64(1)
            _give(work, starts, max(turn - 1, 0), n_given, n_given)
        else:
            if turn - n_starts > n_dropped:
                break
            omitted, n_given, place = dropped[turn - n_starts - 1], np.int64(0), np.int64(0)
            for k in range(count):
                n_given += best.positions[k] != omitted
            if n_given == count:
                continue
            for k in range(count):
                if best.positions[k] != omitted:
                    place += 1
                    _give(work, best, k, place, n_given)
        pursue(work, outcomes, n_given, turn > 0)
        freedom = prices.first_freedom
        for size in range(1, len(terms)):
            if not 0 <= terms[size] < n_columns:
                break
            freedom += prices.freedom[terms[size]]
            if size > 1 and gains[size] - prices.chance * freedom > merit * (1 + 1e-9):
                count, merit, gain = size, gains[size] - prices.chance * freedom, gains[size]
                for k in range(size):
                    best.positions[k], best.coefficients[k] = terms[k + 1], path[size, k + 1]
                    best.level_sets[k] = work.level_sets[terms[k + 1]]
        if turn == n_starts:
            n_dropped = count - 1  # The last term was chosen beside all the others already.
            for k in range(count):
                dropped[k] = best.positions[k]
    return count, merit, gain


@inlined
def _clear(work: Pursuit, prices: Prices) -> None:
    for j in range(len(work.appeal)):
        work.appeal[j] = prices.appeal[j]
    for k in range(len(work.terms)):
        work.terms[k], work.gains[k] = len(work.appeal), 0.0
        for other in range(len(work.terms)):
            work.path[k, other] = 0.0


@inlined
def _give(work: Pursuit, parts: Parts, index: int, place: int, n_given: int) -> None:
    """Make one of the parts a given term of the next pursuit."""
    j, level_set = parts.positions[index], parts.level_sets[index]
    work.terms[place], work.path[n_given, place] = j, parts.coefficients[index]
    work.level_sets[j] = level_set
    for k in range(len(work.categories) if level_set else 0):
        for i in range(work.Z.shape[1] if work.categories[k] == j else 0):
            work.Z[j, i] = 2 * (level_set >> work.codes[k, i] & 1)
