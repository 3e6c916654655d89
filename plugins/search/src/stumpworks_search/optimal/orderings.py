"""Orderings of the rows, such that each axis split is a threshold on one of them."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import Target, Training

# Of a category with too many levels for all subsets, this many are each tried against the rest.
_MOST_SINGLE_LEVELS = 50


class Orderings(NamedTuple):
    """The values of each ordering, its column, and the columns that lack some subsets."""

    values: np.ndarray
    columns: list[int]
    restricted: list[int]


def list_orderings(training: Training, max_levels: int) -> Orderings:
    """Return a constant ordering, then those of each column that can be split."""
    values, columns, restricted = [np.zeros(len(training.flat))], [-1], []
    categorical = set(training.categorical)
    for j, column in enumerate(training.flat.T):
        is_missing = np.isnan(column)
        if j in categorical:
            levels, codes = np.unique(column, return_inverse=True)  # Missing is one more level.
            if len(levels) > max_levels:
                restricted.append(j)
                found = [ranks[codes] for ranks in _likely_subsets(codes, training.target)]
            else:
                found = [ranks[codes] for ranks in _all_subsets(len(levels))]
        elif is_missing.any():
            found = [np.where(is_missing, end, column) for end in (np.inf, -np.inf)]
        else:
            found = [column]
        found = [each for each in found if each.min() < each.max()]
        values += found
        columns += [j] * len(found)
    return Orderings(np.array(values, np.float64), columns, restricted)


@cache
def _all_subsets(n_levels: int) -> list[np.ndarray]:
    """Return ranks of the levels, whose thresholds give every subset without the last level.

    They are de Bruijn's symmetric chains, which are the fewest that cover those subsets.
    """
    chains: list[list[frozenset[int]]] = [[frozenset()]]
    for level in range(n_levels - 1):
        longer = [[*chain, chain[-1] | {level}] for chain in chains]
        chains = longer + [[each | {level} for each in chain[:-1]] for chain in chains if chain[1:]]
    levels = range(n_levels)
    return [np.array([sum(i not in each for each in chain) for i in levels]) for chain in chains]


def _likely_subsets(codes: np.ndarray, target: Target) -> Iterator[np.ndarray]:
    """Yield ranks that set common levels against the rest, or sort the levels by a mean."""
    weight = np.ones(len(codes)) if target.weight is None else target.weight
    sizes = np.bincount(codes, weight)
    common = np.argsort(-sizes, kind="stable")[:_MOST_SINGLE_LEVELS]
    for start in range(0, len(common), 2):
        pair, ranks = common[start : start + 2], np.zeros(len(sizes))
        ranks[pair] = [-1, 1][: len(pair)]
        yield ranks
    classes = range(target.n_slots == 2, target.n_slots)
    for y in (target.labels == each for each in classes) if target.n_classes else target.y.T:
        # Single precision, so that rounding noise does not order equal means.
        means = np.bincount(codes, weight * (y - y.mean())) / sizes
        yield (means / (abs(means).max() or 1)).astype(np.float32)
