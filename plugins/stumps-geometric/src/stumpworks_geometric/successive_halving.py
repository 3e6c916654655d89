"""Finding the best of many candidate features without computing each on every row."""

from collections.abc import Callable

import numpy as np

from stumpworks_geometric.kernels.screening import Outcomes, screen
from stumpworks_geometric.ranking import best_first
from stumpworks_geometric.sample import Sample

# Given a (columns, rows) table and some candidates, returns a new (candidates, rows) matrix.
Features = Callable[[np.ndarray, np.ndarray], np.ndarray]

_FIRST_ROWS = 192
_MORE_ROWS = 4
_FEWER_CANDIDATES = 6
# Features are computed this many values at a time, which stay in the processor's cache.
_BLOCK = 2**16


def successive_halving(
    sample: Sample, table: np.ndarray, features: Features, candidates: np.ndarray, keep: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best ``keep`` candidates in order, and their estimated gains.

    Each round tries fewer candidates on more rows, and the last uses all the rows.

    References
    ----------
    Jamieson and Talwalkar, "Non-stochastic best arm identification and hyperparameter
    optimization", 2016.
    """
    size, n_rows = _FIRST_ROWS, table.shape[1]
    while 2 * size <= n_rows and len(candidates) > 4 * keep and len(candidates) * n_rows > _BLOCK:
        rows, outcomes = sample.thinned(size)
        gains = estimate_gains(table.take(rows, axis=1), features, candidates, outcomes)
        survivors = max(4 * keep, len(candidates) // _FEWER_CANDIDATES)
        candidates, size = candidates[best_first(gains)[:survivors]], size * _MORE_ROWS
    gains = estimate_gains(table, features, candidates, sample.outcomes)
    best = best_first(gains)[:keep]
    return candidates[best], gains[best]


def estimate_gains(
    table: np.ndarray, features: Features, candidates: np.ndarray, outcomes: Outcomes
) -> np.ndarray:
    """Return nearly the best gain of each candidate."""
    n_rows, gains = table.shape[1], np.empty(len(candidates))
    n_bins = 32 if n_rows < 512 else 128
    bins = np.empty(n_rows + n_bins, np.uint32)
    histogram = np.empty((len(outcomes.mean) + 1, n_bins + 1))
    step = max(1, _BLOCK // n_rows)
    for start in range(0, len(candidates), step):
        block = slice(start, start + step)
        screen(features(table, candidates[block]), outcomes, bins, histogram, gains[block])
    return gains


def column_merits(sample: Sample) -> np.ndarray:
    """Return nearly the best gain of each column, taken as a number."""
    everyone = np.arange(len(sample.columns))
    return estimate_gains(sample.standardised, np.ndarray.__getitem__, everyone, sample.outcomes)
