"""Each rule's held-out rate, with bounds that hold for all rules at once."""

from typing import Any

import numpy as np

from stumpworks_conformal.diagnostics import binomial_lower_bound

# With fewer rows than this, the bounds on a middling rate are more than half the scale apart.
_USEFUL_ROWS = 30
# Neighbours are alike within this many standard errors of the smaller one: about its own bounds.
_STANDARD_ERRORS = 3


def pool_by_risk(risk: np.ndarray, expected: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each rule's pool, from training alone.

    A rule that expects too few held-out rows joins a neighbour in risk, the most alike first
    (Ward's criterion). One that is unlike its neighbours stays alone, since their rate would say
    less of it than its own wide bounds. Only rules of one class in ``classes`` are pooled.
    """
    order = np.lexsort((risk, classes))
    starts, mass = np.arange(len(order)), (expected * risk)[order]
    while True:
        size = np.add.reduceat(expected[order], starts)
        # On this scale a rate's standard error is 1 / sqrt(rows), whatever the rate.
        angle = 2 * np.arcsin(np.sqrt((np.add.reduceat(mass, starts) / size).clip(0, 1)))
        distance, smaller = np.abs(np.diff(angle)), np.minimum(size[:-1], size[1:])
        may_join = (smaller < _USEFUL_ROWS) & (distance * np.sqrt(smaller) <= _STANDARD_ERRORS)
        may_join &= np.diff(classes[order[starts]]) == 0
        if not may_join.any():
            break
        joint = size[:-1] + size[1:]
        cost = np.where(may_join, distance**2 * size[:-1] * size[1:] / joint, np.inf)
        rank = np.argsort(np.lexsort((np.arange(len(cost)) % 2, joint, cost.round(9))))
        padded = np.pad(rank, 1, constant_values=len(rank))
        joins = may_join & (rank < padded[:-2]) & (rank < padded[2:])
        starts = starts[np.append(True, ~joins)]
    return (np.searchsorted(starts, np.arange(len(order)), side="right") - 1)[np.argsort(order)]


def bound_rates(
    leaves: np.ndarray, pools: np.ndarray, hits: np.ndarray, trials: np.ndarray, risk: float
) -> dict[str, list[Any]]:
    """Return each rule's annotations: its pool's rate, with Clopper-Pearson bounds (Bonferroni)."""
    hits, trials = (np.bincount(pools, each).astype(np.int64) for each in (hits, trials))
    low, short = binomial_lower_bound(np.array([hits, trials - hits]), trials, risk / 2 / len(hits))
    members = np.split(leaves[np.argsort(pools, kind="stable")], np.bincount(pools).cumsum()[:-1])
    by_pool: dict[str, list[Any]] = {
        "rate": [k / n if n else None for k, n in zip(hits.tolist(), trials.tolist(), strict=True)],
        "rate_bounds": list(zip(low.tolist(), (1 - short).tolist(), strict=True)),
        "n_rate": trials.tolist(),
        "rate_pooled_with": [tuple(pool.tolist()) if len(pool) > 1 else () for pool in members],
    }
    return {name: [values[pool] for pool in pools.tolist()] for name, values in by_pool.items()}
