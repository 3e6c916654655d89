"""How well one set of rows mixes the groups, given the amount of each group in it."""

import math

from numpy import ndarray as Array

from stumpworks.toolkit import kernel


@kernel
def balance_of(amounts: Array, total: float, shares: Array) -> float:
    """Return the least ratio, either way round, of a group's share to its reference share."""
    least = 1.0
    for group in range(len(shares)):
        if shares[group] > 0:
            share = amounts[group] / total
            least = min(least, min(share, shares[group]) / max(share, shares[group]))
    return least


@kernel
def cost_of(amounts: Array, total: float, shares: Array) -> float:
    """Return the mean difference between a group's share and its reference share."""
    difference = 0.0
    for group in range(len(shares)):
        difference += abs(amounts[group] / total - shares[group])
    return difference / len(shares)


@kernel
def privacy_of(
    counts: Array, total: float, shares: Array, ordered: bool
) -> tuple[float, int, float]:
    """Return k, l and t: the smallest group present, their number, and the earth mover's distance.

    Ordered groups are evenly spaced from 0 to 1. Other groups are all 1 apart.
    """
    smallest, present, carried, work = math.inf, 0, 0.0, 0.0
    for group in range(len(shares)):
        if counts[group] > 0:
            smallest, present = min(smallest, counts[group]), present + 1
        surplus = counts[group] / total - shares[group]
        carried += surplus
        work += abs(carried if ordered else surplus)
    return smallest, present, work / (max(len(shares) - 1, 1) if ordered else 2)
