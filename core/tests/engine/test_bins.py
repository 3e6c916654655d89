"""Binned columns: histograms, sorted bins and the exact search agree."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.engine import binning, preparing
from stumpworks.engine.binning import BinnedColumns

KINDS = dict.fromkeys(["gini", "entropy"], RuleTreeClassifier) | dict.fromkeys(
    ["squared_error", "poisson", "absolute_error"], RuleTreeRegressor
)
SCALAR = ["gini", "entropy", "squared_error", "poisson"]


def fit(model, *data, histograms):
    """Fit with histograms or with sorted keys, whichever the engine would find quicker."""
    started, start = [], BinnedColumns.start
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparing, "_KEYS_PER_CELL", 0 if histograms else np.inf)
        patch.setattr(BinnedColumns, "start", lambda *given: started.append(start(*given)))
        model.fit(*data)
    assert bool(started) == histograms
    return model


def make(rows, criterion, seed=0, decimals=1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 7)).round(decimals)
    X[:, 4:6] = rng.integers([3, 12], size=(rows, 2))
    y = X[:, 0] * X[:, 1] + X[:, 2] + X[:, 5] % 3 + rng.normal(size=rows)
    X[:, 1:][rng.random((rows, 6)) < 0.08] = np.nan
    return X, y > 1 if KINDS[criterion] is RuleTreeClassifier else np.exp(y / 3)


def assert_same(one, other):
    for name in "left", "column", "threshold", "missing_left", "levels", "n_samples":
        np.testing.assert_array_equal(getattr(one.tree_, name), getattr(other.tree_, name), name)
    for name in "value", "weight", "impurity":
        np.testing.assert_allclose(getattr(one.tree_, name), getattr(other.tree_, name), 1e-9)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    criterion=st.sampled_from(SCALAR),
    seed=st.integers(0, 999),
    rows=st.integers(2, 400),
    weighting=st.sampled_from([None, "whole", "any"]),
    limits=st.sampled_from(
        [
            {},
            {"max_leaf_nodes": 9},
            {"min_samples_leaf": 6},
            {"min_weight_fraction_leaf": 0.04},
            {"max_features": 2, "max_depth": 5},
            {"monotonic_cst": [0, 0, 1, -1, 0, 0, 0], "min_samples_leaf": 3},
        ]
    ),
)
def test_with_enough_bins_histograms_make_the_exact_tree(criterion, seed, rows, weighting, limits):
    X, y = make(rows, criterion, seed)
    if y.min() == y.max():
        return
    rng = np.random.default_rng(seed)
    weights = {None: None, "whole": rng.integers(1, 4, rows), "any": rng.uniform(0.1, 3, rows)}
    params = {"criterion": criterion, "categorical_features": [4, 5], "random_state": 0, **limits}
    data, kind = (X, y, weights[weighting]), KINDS[criterion]
    assert_same(
        fit(kind(max_bins=255, **params), *data, histograms=True), kind(**params).fit(*data)
    )


@pytest.mark.parametrize("criterion", SCALAR)
def test_histograms_and_sorted_bins_make_one_tree_on_any_number_of_threads(criterion):
    X, y = make(70_000, criterion, decimals=6)
    params = {"criterion": criterion, "categorical_features": [4, 5], "max_bins": 40}
    one, three, by_keys = (
        fit(KINDS[criterion](max_depth=7, n_jobs=n, **params), X, y, histograms=histograms)
        for n, histograms in ((1, True), (3, True), (3, False))
    )
    assert_same(one, by_keys)
    np.testing.assert_equal(vars(three.tree_.subtree()), vars(one.tree_.subtree()))
    counts = np.bincount(one.apply(X), minlength=len(one.tree_))
    assert np.array_equal(counts, one.tree_.n_samples * one.tree_.is_leaf)


@pytest.mark.parametrize("limits", [{}, {"max_features": 30}], ids=str)
@pytest.mark.parametrize("helpers_come", [True, False])
def test_threads_make_one_tree_whoever_takes_the_shares(limits, helpers_come, monkeypatch):
    def grow_alone(*arguments):
        if not arguments[-1]:
            grow_bins(*arguments)

    X = np.random.default_rng(0).normal(size=(3000, 150)).round(1)
    X[:, 100], X[:, 140] = X[:, 3], np.abs(X[:, 140] * 4).round()  # A tie between two shares.
    y, grow_bins = X[:, 3] * X[:, 70] + X[:, 140] % 2 + X[:, 3], binning.grow_bins
    params = {"max_bins": 50, "max_depth": 8, "categorical_features": [140], "random_state": 0}
    one = fit(RuleTreeRegressor(**params, **limits), X, y, histograms=True)
    assert_same(one, fit(RuleTreeRegressor(**params, **limits), X, y, histograms=False))
    monkeypatch.setattr(binning, "count_processors", lambda: 5)
    monkeypatch.setattr(binning, "_VALUES_PER_THREAD", 1)
    monkeypatch.setattr(binning, "grow_bins", grow_bins if helpers_come else grow_alone)
    five = fit(RuleTreeRegressor(n_jobs=5, **params, **limits), X, y, histograms=True)
    np.testing.assert_equal(vars(five.tree_.subtree()), vars(one.tree_.subtree()))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(criterion=st.sampled_from(SCALAR), seed=st.integers(0, 999), levels=st.integers(2, 120))
def test_bundles_of_one_hot_columns_make_the_exact_tree(criterion, seed, levels):
    (X, y), rng = make(400, criterion, seed), np.random.default_rng(seed)
    level = (np.argsort(np.argsort(y + rng.normal(size=400))) * levels) // 400
    hot = np.eye(levels)[level] * rng.choice([1, 1, 2, np.nan], (400, 1))
    hot[level[:, None] != np.arange(levels)] = 0
    X = np.column_stack([hot, np.full(400, np.nan), X, np.zeros(400), hot[::-1, :3]])
    params = {"criterion": criterion, "categorical_features": [levels + 5, levels + 6]}
    data, kind = (X, y, rng.uniform(0.1, 3, 400)), KINDS[criterion]
    binned = fit(kind(max_bins=255, **params), *data, histograms=True)
    assert_same(binned, kind(**params).fit(*data))


def test_threads_stop_if_ctrl_c_stops_their_leader(monkeypatch):
    def interrupt_leader(*arguments):
        if not arguments[-1]:
            raise KeyboardInterrupt
        grow_bins(*arguments)

    grow_bins = binning.grow_bins
    monkeypatch.setattr(binning, "count_processors", lambda: 2)
    monkeypatch.setattr(binning, "grow_bins", interrupt_leader)
    with pytest.raises(KeyboardInterrupt):
        RuleTreeRegressor(max_bins=40, max_depth=4, n_jobs=2).fit(*make(70_000, "squared_error"))


@pytest.mark.parametrize("criterion", KINDS)
def test_splits_fall_on_the_edges_of_equally_heavy_bins(criterion):
    x = np.arange(100.0)[:, None]
    y = np.arange(100) // 10 if KINDS[criterion] is RuleTreeClassifier else np.arange(1.0, 101)
    tree = KINDS[criterion](criterion=criterion, max_bins=4).fit(x, y).tree_
    assert sorted(tree.threshold[~tree.is_leaf]) == [24.5, 49.5, 74.5]


def test_a_common_value_has_a_bin_of_its_own_and_weights_count_as_repeats():
    x, weights = np.arange(41.0)[:, None], np.where(np.arange(41) == 17, 100, 1)
    weighted = RuleTreeRegressor(max_bins=5).fit(x, x[:, 0], weights)
    repeated = RuleTreeRegressor(max_bins=5).fit(x.repeat(weights, 0), x[:, 0].repeat(weights))
    assert {16.5, 17.5} < set(weighted.tree_.threshold)
    assert np.array_equal(weighted.tree_.threshold, repeated.tree_.threshold)


def test_small_differences_survive_beside_huge_ones():
    X, y = make(2000, "squared_error")
    y += 1e11 * (X[:, 0] > 0)
    binned = fit(RuleTreeRegressor(max_bins=255, max_depth=5), X, y, histograms=True)
    assert_same(binned, RuleTreeRegressor(max_depth=5).fit(X, y))


def test_a_category_may_have_more_levels_than_there_are_bins():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(700, size=9000), rng.integers(5, size=9000)])
    y = X[:, 0] % 7 + X[:, 1] + rng.normal(size=9000)
    params = {"categorical_features": [0], "max_depth": 4}
    binned = fit(RuleTreeRegressor(max_bins=8, **params), X, y, histograms=True)
    assert_same(binned, RuleTreeRegressor(**params).fit(X, y))
