"""The split of a node whose two sides get linear models."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stumpworks.toolkit import (
    Candidate,
    ColumnTest,
    TreeBuilder,
    ask_stumps,
    round_threshold,
    sides_allowed,
)
from stumpworks_leaf_models.kernels.selection import FIRST_TERM, TARGET
from stumpworks_leaf_models.kernels.sweeping import sweep_columns
from stumpworks_leaf_models.problem import Problem
from stumpworks_leaf_models.regression import TERM_PRICE, Regression

# What a split must lower the deviance by, beyond the price of its terms, in dispersions.
SPLIT_PRICE = 8.0
_ROWS_PER_COEFFICIENT = 5
# Every key is tried at the edges of a few bins. The best keys are then searched ever more finely.
_N_BINS, _N_FINALISTS, _N_ROUNDS = 16, 2, 6
# The sweep's cost grows with the square of the number of vectors.
_N_VECTORS = 16


class _Key(NamedTuple):
    """An order of the rows, what any cut of it costs, and the test between two of its values."""

    values: np.ndarray
    price: float
    test: Callable[[float, float], Any]


def best_splits(problem: Problem, node: TreeBuilder, fit: Regression) -> Iterator[Candidate]:
    """Yield the splits that are worth their price, best first. Gains are falls in deviance."""
    basis, share = fit.basis, len(fit.rows) / len(node.rows)
    least = _least_side(problem, share)
    if len(fit.rows) < 2 * least[0] or not basis.least_gain or np.ptp(problem.y[fit.rows]) == 0:
        return
    price = max(TERM_PRICE * fit.dispersion, basis.least_gain)
    whole, chosen = basis.select(problem.max_terms, price)
    residual = basis.residual(chosen)[1]
    kept = _shortlist(problem, fit, chosen, residual)
    rows = np.zeros((len(fit.rows) + 1, len(kept)))
    rows[:-1] = basis.matrix[kept].T
    if not (keys := list(_keys(problem, node, fit, rows[:-1], residual))):
        return
    values, weight = np.array([key.values for key in keys]), problem.weight.take(fit.rows)
    orders, grams = values.argsort(axis=1), np.empty((3, len(kept), len(kept)))
    grams[0] = basis.gram[kept][:, kept]
    work = np.empty(problem.max_terms, np.int64), np.empty((problem.max_terms + 3, len(kept)))
    costs, cuts = np.empty(len(keys)), np.empty(len(keys), np.int64)
    most = whole - np.array([SPLIT_PRICE + key.price for key in keys]) * price / TERM_PRICE

    def sweep(some: slice, n_rounds: int) -> list[int]:
        given = values[some], orders[some], rows, weight, *least, price, _N_BINS, n_rounds
        sweep_columns(*given, *work, grams, costs[some], cuts[some])
        # Gains that differ only by rounding noise tie, and the first key wins.
        return np.argsort(((costs - most) / basis.least_gain).round(), kind="stable").tolist()

    for k in sweep(slice(None), 1)[:_N_FINALISTS]:
        ranking = sweep(slice(k, k + 1), _N_ROUNDS)
    for k in ranking:
        if not (gain := most[k] - costs[k]) > 0:
            return
        test = keys[k].test(*values[k, orders[k, cuts[k] - 1 : cuts[k] + 1]].tolist())
        left = node.goes_left(test)
        if share == 1 or sides_allowed(left, node.target.weight, problem.training.limits):
            yield Candidate(test, left, gain / share, 1.0, 0.0)


def _least_side(problem: Problem, share: float) -> tuple[int, float]:
    """Return the least rows and weight of a side, in a sample of this share of a node's rows."""
    limits = problem.training.limits
    n_rows, weight = limits.min_samples_leaf, limits.least_leaf_weight * problem.weight_unit * share
    if share < 1:  # With a margin, so that the limits nearly always hold for all the rows.
        n_rows = min(n_rows, math.ceil(n_rows * share + 4 * math.sqrt(n_rows * share)))
        weight += 4 * math.sqrt(weight)
    needed = _ROWS_PER_COEFFICIENT * (min(problem.max_terms, len(problem.sources)) + 1)
    if problem.training.target.repeats is None:
        return max(n_rows, needed), weight
    return n_rows, max(weight, needed * (1 - 1e-9))


def _shortlist(
    problem: Problem, fit: Regression, chosen: np.ndarray, residual: np.ndarray
) -> np.ndarray:
    """Return the rows of the basis that the sides may select from, and its first two."""
    basis, width = fit.basis, max(_N_VECTORS, 2 * problem.max_terms + 2)
    if len(basis.gram) <= width:
        return np.arange(len(basis.gram))
    # Slopes of opposite signs on the two sides cancel in the node, but leave large residuals.
    squares = (residual / basis.roots) ** 2
    squares -= squares @ basis.roots**2 / basis.gram[0, 0]
    spread = basis.matrix[FIRST_TERM : len(basis.gram)] ** 2 @ squares
    varying = FIRST_TERM + np.argsort(-spread, kind="stable")
    ranked = [0, TARGET, *chosen, *basis.select(width - 5, 0.0)[1], *varying]
    return np.sort(list(dict.fromkeys(ranked))[:width])


def _keys(
    problem: Problem, node: TreeBuilder, fit: Regression, rows: np.ndarray, residual: np.ndarray
) -> Iterator[_Key]:
    """Yield the orders that ``axis`` may cut, then the split of each other stump."""
    training, weight = problem.training, problem.weight[fit.rows]
    columns = sorted(
        set(range(training.flat.shape[1])).difference(training.limits.excluded_columns)
    )
    if training.limits.max_features < len(columns):
        columns = (
            np.random.default_rng([training.seed, *node.path.encode()])
            .permutation(columns)
            .tolist()
        )
    drawn = 0
    for j in columns:
        values = training.flat[:, j][fit.rows].astype(np.float64, copy=False)
        if drawn == training.limits.max_features or (values == values[0]).all():
            continue
        drawn += 1
        if j in training.identifiers:
            yield _Key(values, 0.0, lambda *_, j=j: ColumnTest(j, (), True))
        elif j in training.categorical:
            yield from _level_keys(j, values, weight, rows, residual)
        elif (missing := np.isnan(values)).any():
            for end in np.inf, -np.inf:
                key = np.where(missing, end, values)
                yield _Key(key, 0.0, partial(_threshold_test, problem, j, key, weight, end < 0))
        else:
            yield _Key(values, 0.0, partial(_threshold_test, problem, j, values, weight, None))
    if others := [each for each in training.stumps if each.stump is not None]:
        for found in ask_stumps(training, node.rows, node.path, stumps=others):
            left = found.left[node.rows.searchsorted(fit.rows)]
            yield _Key(left * 1.0, SPLIT_PRICE, lambda *_, test=found.test: test)


def _threshold_test(
    problem: Problem,
    j: int,
    values: np.ndarray,
    weight: np.ndarray,
    missing_left: bool | None,
    low: float,
    high: float,
) -> ColumnTest:
    if math.isinf(low) or math.isinf(high):
        return ColumnTest(j, np.inf, False)
    if missing_left is None:
        missing_left = bool(2 * (weight @ (values <= low)) >= weight.sum())
    threshold = problem.training.schema.flat_column(j).tidy_threshold(
        round_threshold(low, high), values
    )
    return ColumnTest(j, threshold, missing_left)


def _level_keys(
    j: int, values: np.ndarray, weight: np.ndarray, rows: np.ndarray, residual: np.ndarray
) -> Iterator[_Key]:
    """Order a category's levels by their residuals' mean, and by their slope on one term."""
    codes = np.fmax(values + 1, 0).astype(np.intp)  # 0 is missing.
    sizes = np.bincount(codes, weight)
    present, curvature = np.flatnonzero(sizes), np.bincount(codes, rows[:, 0] ** 2)
    slopes = list(range(FIRST_TERM, rows.shape[1])) if len(present) > 2 else []
    gradients = np.array([np.bincount(codes, residual * rows[:, k])[present] for k in [0, *slopes]])
    means = gradients / curvature[present]
    for k in [0, 1 + (means * gradients)[1:].sum(axis=1).argmax()] if slopes else [0]:
        ranks = np.zeros(len(sizes))
        ranks[present[means[k].astype(np.float32).argsort(kind="stable")]] = np.arange(len(present))

        def test(low: float, _: float, ranks: np.ndarray = ranks) -> ColumnTest:
            left, right = present[ranks[present] <= low], present[ranks[present] > low]
            # Levels that the node lacks go right, with most of the rows.
            listed = left if sizes[left].sum() <= sizes[right].sum() else right
            return ColumnTest(j, tuple((listed[listed > 0] - 1.0).tolist()), bool(listed[0] == 0))

        # Levels that differ only by chance still gain about 0.64 dispersions each.
        yield _Key(ranks[codes], len(present) - 2.0, test)
