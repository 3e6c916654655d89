"""The compiled search against a slow search written from the definitions."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import Limits, Target, best_split, column_gains, partition_gain

CLASS_CRITERIA = ["gini", "entropy"]
CRITERIA = [*CLASS_CRITERIA, "squared_error", "absolute_error", "poisson"]
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def impurity(y, w, criterion):
    def of_one_target(values):
        if criterion in CLASS_CRITERIA:
            p = np.array([w[values == label].sum() for label in np.unique(values)]) / w.sum()
            return 1 - p @ p if criterion == "gini" else -p @ np.log2(p)
        if criterion == "absolute_error":
            return min(np.average(abs(values - centre), weights=w) for centre in values)
        mean = np.average(values, weights=w)
        if criterion == "squared_error":
            return np.average((values - mean) ** 2, weights=w)
        if mean == 0:
            return np.inf
        positive = values > 0
        return w[positive] @ (values[positive] * np.log(values[positive] / mean)) / w.sum()

    return np.mean([of_one_target(values) for values in y.T])


def gain(y, w, left, criterion):
    sides = sum(w[side].sum() * impurity(y[side], w[side], criterion) for side in (left, ~left))
    return impurity(y, w, criterion) - sides / w.sum()


def threshold_masks(x):
    for value in np.unique(x[~np.isnan(x)]):
        yield x <= value
        yield (x <= value) | np.isnan(x)


def subset_masks(x):
    x = np.nan_to_num(x, nan=-1)
    for size in range(1, len(np.unique(x))):
        for subset in combinations(np.unique(x), size):
            yield np.isin(x, subset)


def best_gain(masks, y, w, criterion, min_leaf=1):
    allowed = (left for left in masks if min(left.sum(), (~left).sum()) >= min_leaf)
    return max((gain(y, w, left, criterion) for left in allowed), default=-np.inf)


def draw(seed, criterion, n_targets, levels=6, n_columns=3):
    rng = np.random.default_rng(seed)
    n = rng.integers(8, 30)
    X = rng.integers(levels, size=(n, n_columns)).astype(float)
    X[rng.random(X.shape) < rng.choice([0, 0.7])] = 0
    X[rng.random(X.shape) < rng.choice([0, 0.25])] = np.nan
    classes = rng.choice([2, 4, 14])
    y = rng.integers(classes, size=(n, n_targets))
    y[:2] = [[0], [1]]
    n_classes = (int(classes),) * n_targets if criterion in CLASS_CRITERIA else ()
    if not n_classes:
        y = y * rng.uniform(0.5, 2, y.shape).round(1)
    w = rng.uniform(0.1, 3, n) if rng.random() < 0.5 else np.ones(n)
    return X, y, w, Target(y, criterion, n_classes, None if (w == 1).all() else w)


def mask_of(split, X):
    x = X[:, split.feature]
    is_subset = isinstance(split.threshold, tuple)
    left = np.isin(x, split.threshold) if is_subset else x <= split.threshold
    return np.where(np.isnan(x), split.missing_left, left)


@pytest.mark.parametrize("criterion", CRITERIA)
@seeded
@given(st.integers(0, 2**32), st.integers(1, 2), st.sampled_from([1, 3]))
def test_the_best_threshold_is_found(criterion, seed, n_targets, min_leaf):
    X, y, w, target = draw(seed, criterion, n_targets)
    expected = [best_gain(threshold_masks(x), y, w, criterion, min_leaf) for x in X.T]
    limits = Limits(min_samples_leaf=min_leaf)
    assert column_gains(X, target, limits) == pytest.approx(expected, abs=1e-9)
    split = best_split(X, target, limits)
    if split is None:
        assert max(expected) == -np.inf
        return
    left = mask_of(split, X)
    for found in split.gain, gain(y, w, left, criterion), partition_gain(left, target, limits):
        assert found == pytest.approx(max(expected), abs=1e-9)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@seeded
@given(st.integers(0, 2**32), st.integers(1, 2), st.sampled_from([1, 3]))
def test_the_best_subset_is_found(criterion, seed, n_targets, min_leaf):
    X, y, w, target = draw(seed, criterion, n_targets, levels=5, n_columns=1)
    expected = best_gain(subset_masks(X[:, 0]), y, w, criterion, min_leaf)
    split = best_split(X, target, Limits(min_samples_leaf=min_leaf), categorical=[0])
    found = -np.inf if split is None else gain(y, w, mask_of(split, X), criterion)
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
@seeded
@given(st.integers(0, 2**32))
def test_a_subset_of_many_levels_has_the_gain_that_it_claims(criterion, seed):
    X, y, w, target = draw(seed, criterion, 1, levels=14, n_columns=1)
    if split := best_split(X, target, categorical=[0]):
        assert split.gain == pytest.approx(gain(y, w, mask_of(split, X), criterion), abs=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(seeded, max_examples=15)
@given(st.integers(0, 2**32), st.integers(1, 2))
def test_every_node_is_optimal_and_has_the_statistics_of_its_rows(criterion, seed, n_targets):
    X, y, w, target = draw(seed, criterion, n_targets)
    kind = RuleTreeClassifier if target.n_classes else RuleTreeRegressor
    model = kind(criterion=criterion).fit(X, y, w)
    reaches = model.decision_path(X).toarray().astype(bool)
    for node in model.root.walk():
        rows = reaches[:, node.index]
        assert (node.n_samples, node.weight) == (rows.sum(), pytest.approx(w[rows].sum()))
        assert node.impurity == pytest.approx(impurity(y[rows], w[rows], criterion), abs=1e-9)
        best = max(best_gain(threshold_masks(x), y[rows], w[rows], criterion) for x in X[rows].T)
        if node.is_leaf:
            assert node.impurity == 0 or best == -np.inf
        else:
            left = reaches[rows, node.left.index]
            assert gain(y[rows], w[rows], left, criterion) == pytest.approx(best, abs=1e-9)


def test_the_ridge_gain_is_that_of_shrunken_leaves():
    X, y = np.arange(4.0)[:, None], np.array([[-0.5], [-0.5], [0.5], [0.5]])
    target = Target(y, "squared_error", l2=1.0)
    assert best_split(X, target).gain * 4 == pytest.approx(2 / 3)
    assert partition_gain(X[:, 0] < 2, target) * 4 == pytest.approx(2 / 3)
