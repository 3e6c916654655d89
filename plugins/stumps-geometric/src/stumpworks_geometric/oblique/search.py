"""The search of one node for a sparse sum."""

import math

import numpy as np

from stumpworks.toolkit import best_split
from stumpworks_geometric.kernels.pursuit import prepare
from stumpworks_geometric.kernels.regression import MAX_LEVELS
from stumpworks_geometric.kernels.restarts import Parts, Prices, best_sum
from stumpworks_geometric.oblique.sums import Sum, Term, tidy
from stumpworks_geometric.sample import Sample

# Tilting a boundary at all is worth about this many degrees of freedom.
_TILT = 2


def find_sum(
    sample: Sample, ranking: list[int], n_starts: int, max_terms: int, penalty: float
) -> tuple[Sum, float]:
    """Return the best sum, or an empty one, and the share of its gain that is not chance.

    Parameters
    ----------
    sample : Sample
        The node.
    ranking : list of int
        The best columns, of which the first ``n_starts`` usable ones start a pursuit.
    n_starts, max_terms, penalty
        As in `SparseObliqueTransformer`.
    """
    columns, usable = sample.columns, sample.addable.astype(np.float64)
    categories = [
        j
        for j in sample.categorical
        if len(columns[j].levels) <= MAX_LEVELS and sample.moments[1, j]
    ]
    Z = np.ones((len(columns) + 1, len(sample.weight)))
    Z[:-1], codes = sample.standardised, np.empty((len(categories), Z.shape[1]), np.uint8)
    for j, own in zip(categories, codes, strict=True):
        usable[j], Z[j], own[:] = 1.0, 0.0, np.fmin(sample.values[j], MAX_LEVELS)
    n_usable = int(np.count_nonzero(usable))
    # A missing number makes the whole sum missing, so incomplete columns must promise more.
    if np.count_nonzero(missing := np.isnan(Z[:-1])):
        usable *= (1 - missing @ sample.weight / sample.n_observations).round(9) ** 4
    first, size = [j for j in ranking if usable[j]][:n_starts], min(max_terms, n_usable)
    if size < 2 or not first:
        return (), 1.0
    per_term = 2 + 2 * math.log(n_usable)
    freedom = np.full(len(columns), per_term)
    for j in categories:
        freedom[j] += max(len(columns[j].levels) - 2, 0)
    prices = Prices(usable, freedom, _TILT - per_term, penalty * sample.noise)
    levels = [_best_levels(sample, j) if j in categories else 0 for j in first]
    starts = Parts(np.array(first, np.int64), np.ones(len(first)), np.array(levels, np.int64))
    best = Parts(np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64))
    work = prepare(Z, np.array(categories, np.int64), codes, sample.target.n_slots, size)
    count, merit, gain = best_sum(work, sample.outcomes, prices, starts, best)
    parts = zip(*(each.tolist()[:count] for each in best), strict=True)
    terms = tidy([_in_own_units(sample, *part) for part in parts], 1.0)
    return terms, merit / gain if count else 1.0


def _best_levels(sample: Sample, position: int) -> int:
    """Return the shorter side of a category's best split, as a bit mask."""
    codes = sample.values[position]
    split = best_split(codes[:, None], sample.target, sample.limits, [0])
    present = np.unique(codes[~np.isnan(codes)]).astype(np.int64)
    left = np.isin(present, split.threshold if split else ())
    shorter = min(present[left], present[~left], key=lambda side: len(side) or math.inf)
    return int((1 << shorter).sum())


def _in_own_units(sample: Sample, position: int, coefficient: float, level_set: int) -> Term:
    column = sample.columns[position]
    if not column.levels:
        return Term.in_own_units(sample, position, coefficient)
    codes = tuple(code for code in range(len(column.levels)) if level_set >> code & 1)
    return Term(position, column, 2 * coefficient, abs(coefficient) * bool(codes), codes)
