"""The sets of columns to which partial pivots are restricted, as rows of a boolean matrix."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from stumpworks.toolkit import check_number
from stumpworks_geometric.ranking import best_first
from stumpworks_geometric.sample import Sample

_TREES = 100


def read_sizes(size: Any, n_columns: int) -> range:
    """Return the sizes that a count, a share, a half-open range or "all" allows."""
    if size == "all":
        low, high = 1, n_columns
    elif isinstance(size, tuple | list) and len(size) == 2:
        low = check_number("The start of size", size[0], 1, whole=True)
        high = check_number("The end of size", size[1], low + 1, whole=True)
    elif isinstance(size, Integral):
        low = high = check_number("size", size, 1, whole=True)
    else:
        low = high = max(1, math.ceil(check_number("A fractional size", size, 0, 1) * n_columns))
    low = min(low, n_columns)
    return range(low, max(low + 1, min(high, n_columns + 1)))


def draw_subsets(
    count: int, sizes: range, chances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw subsets, equally many of each size, without listing all that there are."""
    arrivals = rng.standard_exponential((count, len(chances))) / chances
    last = np.sort(arrivals, axis=1)[np.arange(count), np.resize(rng.permutation(sizes), count) - 1]
    return arrivals <= last[:, None]


def disjoint_subsets(
    sizes: range, n_columns: int, best_of: Callable[[np.ndarray], int]
) -> np.ndarray:
    """Build one subset of each size, a best column at a time, from the columns not yet taken."""
    free, subsets = np.ones(n_columns, bool), []
    for size in sizes:
        if size > free.sum():
            break
        subset = np.zeros(n_columns, bool)
        for _ in range(size):
            trials = subset | (np.flatnonzero(free)[:, None] == np.arange(n_columns))
            subset = trials[best_of(trials)]
            free &= ~subset
        subsets.append(subset)
    return np.array(subsets)


def forest_importances(sample: Sample, seed: int) -> np.ndarray:
    """Return each column's importance in a random forest."""
    # Slow to import, and no named stump needs it.
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    kind = ExtraTreesClassifier if sample.target.n_classes else ExtraTreesRegressor
    y = sample.target.labels if sample.target.n_classes else sample.outcomes.value.T.squeeze()
    forest = kind(_TREES, max_features="sqrt", min_samples_leaf=2, random_state=seed)
    return forest.fit(sample.standardised.T, y, sample.weight).feature_importances_


def leading_columns(importances: np.ndarray, cut: str) -> np.ndarray:
    """Return a mask of the columns before the largest "gap" in importance, or up to the "knee"."""
    ranking = best_first(importances)
    falling = importances[ranking]
    if cut == "gap":
        count = np.argmax(np.append(-np.diff(falling), 0)) + 1
    else:
        count = np.argmax(np.linspace(falling[0], falling[-1], len(falling)) - falling) + 1
    return np.isin(np.arange(len(ranking)), ranking[:count])
