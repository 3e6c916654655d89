"""Orderings of the rows, such that each axis split is a threshold on one of them."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import Target, Training

# Of a category with too many levels for all subsets, this many are each tried against the rest.
_MOST_SINGLE_LEVELS = 50
# Each takes some tens of bytes for each level of the tree.
_MOST_VALUES = 50_000_000


class Orderings(NamedTuple):
    """The values of each ordering, its column, and the columns that lack some subsets."""

    values: np.ndarray
    columns: list[int]
    restricted: list[int]


def list_orderings(training: Training, max_levels: int) -> Orderings:
    """Return a constant ordering, then those of each column that can be split."""
    flat, categorical = training.flat, set(training.categorical)
    values, columns, restricted = [np.zeros(len(flat))], [-1], []
    is_constant = flat.min(axis=0) == flat.max(axis=0)  # Not with a missing value.
    n_missing = np.isnan(flat).sum(axis=0)
    for j in np.flatnonzero(~is_constant & (n_missing < len(flat))).tolist():
        column = flat[:, j]
        found: Iterable[np.ndarray] = [column]
        if j in categorical:
            levels, codes = np.unique(column, return_inverse=True)  # Missing is one more level.
            if len(levels) > max_levels:
                restricted.append(j)
                ranks = list(_likely_subsets(codes, training.target))
            else:
                ranks = _all_subsets(len(levels))
            found = (each[codes] for each in ranks)
        elif n_missing[j]:
            found = [np.where(np.isnan(column), end, column) for end in (np.inf, -np.inf)]
        for each in found:
            values.append(each)
            columns.append(j)
            if (len(values) - 1) * len(flat) > _MOST_VALUES:
                raise ValueError(
                    f"search='optimal' takes at most {_MOST_VALUES:,} values (rows times columns, "
                    "where a category counts as several). Use fewer, or search='lookahead'."
                )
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
