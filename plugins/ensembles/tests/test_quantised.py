"""Trees on quantised gradients are those of core's exact engine."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks_ensembles import (
    AdditiveClassifier,
    AdditiveRegressor,
    BoostingClassifier,
    BoostingRegressor,
    booster,
    quantised,
)


def make(seed, rows):
    """Draw columns of each kind: many values, few, indicators, missing values, and no values."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 9))
    X[:, 1], X[:, 2:5] = X[:, 1].round(1), np.eye(4)[rng.integers(4, size=rows), :3]
    y = X[:, 0] * X[:, 1] + X[:, 3] + np.sin(3 * X[:, 5]) + rng.normal(size=rows) / 3
    y += (is_missing := rng.random(rows) < 0.2)
    X[is_missing, 5], X[:, 6], X[:, 7] = np.nan, np.nan, 1
    return X, y, rng.uniform(0.2, 3, rows)


def with_categories(X, y, seed):
    """Add categories of 2, 6, 11 and 40 levels, some with missing values; the last is noise."""
    rng, table = np.random.default_rng(seed), pd.DataFrame(X).add_prefix("x")
    for count, effect, gaps in (2, 1, 0), (6, 1, 0.2), (11, 1, 0.1), (40, 0, 0):
        codes = rng.integers(min(count, len(y) // 5 + 1), size=len(y))
        codes[rng.random(len(y)) < gaps] = -1
        table[f"c{count}"] = pd.Categorical.from_codes(codes, [f"v{i}" for i in range(count)])
        y = y + effect * rng.normal(size=count + 1)[codes]
    return table, y


def fit_both(kind, params, *data, **by_row):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(booster.TreeFactory, "grow")
        fast = kind(random_state=0, **params).fit(*data, **by_row)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(booster, "can_quantise", lambda _: False)
        return fast, kind(random_state=0, **params).fit(*data, **by_row)


def assert_same_trees(fast, exact):
    for one, other in zip(fast.trees_, exact.trees_, strict=True):
        for name in "left", "column", "threshold", "missing_left", "n_samples", "levels":
            np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)
        for name in "value", "weight", "impurity":
            np.testing.assert_allclose(getattr(one, name), getattr(other, name), 1e-7, 1e-10)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([7, 150, 901]),
    classes=st.sampled_from([0, 0, 2, 3]),
    weights=st.sampled_from([None, "any", "whole"]),
    categories=st.booleans(),
    params=st.fixed_dictionaries(
        {"min_samples_leaf": st.sampled_from([2, 20])},
        optional={
            "max_bins": st.just(9),
            "max_depth": st.just(2),
            "reg_lambda": st.just(2.0),
            "min_cover": st.just(4.0),
            "subsample": st.just(0.6),
        },
    ),
)
def test_boosting_grows_the_exact_engines_trees(seed, rows, classes, weights, categories, params):
    X, y, weight = make(seed, rows)
    if categories:
        X, y = with_categories(X, y, seed)
        params.pop("max_bins", None)  # With more levels than bins, the engine grows both.
    weight = {None: None, "any": weight, "whole": np.ceil(weight)}[weights]
    kind = BoostingClassifier if classes else BoostingRegressor
    y = np.digitize(y, [0, 1][: classes - 1]) if classes else y
    params |= {"n_estimators": 3, "max_leaf_nodes": 6}
    assert_same_trees(*fit_both(kind, params, X, y, weight))


@pytest.mark.parametrize("scale", [1e-55, 1e55])
def test_the_scale_of_the_target_changes_no_split(scale):
    X, y, _ = make(0, 300)
    plain, scaled = (BoostingRegressor(3).fit(X, y * each).predict(X) for each in (1, scale))
    np.testing.assert_allclose(scaled, plain * scale)


def test_more_columns_than_one_pass_tallies_and_dates():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 70))).add_prefix("x")
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=400), "D")
    y = X.x1 + X.x69 + X.day.dt.year
    assert_same_trees(*fit_both(BoostingRegressor, {"n_estimators": 2}, X, y))


def test_categories_of_as_many_levels_as_a_byte_holds():
    rng = np.random.default_rng(0)
    X = rng.integers(255, size=(4000, 2)).astype(float)
    y = rng.normal(size=255)[X[:, 0].astype(int)] + rng.normal(size=4000)
    X[::9, 0] = np.nan
    params = {"n_estimators": 2, "categorical_features": [0, 1]}
    assert_same_trees(*fit_both(BoostingRegressor, params, X, y))


def test_a_split_that_gains_nothing_by_itself_is_made():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))
    assert BoostingClassifier(3).fit(X, X[:, 0] ^ X[:, 1]).score(X, X[:, 0] ^ X[:, 1]) == 1


@pytest.mark.parametrize("params", [{}, {"subsample": 0.5}], ids=str)
@pytest.mark.parametrize("categories", [False, True])
@pytest.mark.parametrize("n_jobs", [2, 5])
def test_threads_change_no_bit(n_jobs, categories, params, monkeypatch):
    monkeypatch.setattr(quantised, "_WORK_PER_THREAD", 1)
    monkeypatch.setattr(quantised, "_ROWS_PER_PART", 30)
    monkeypatch.setattr(quantised, "_ROWS_PER_BLOCK", 100)
    monkeypatch.setattr(quantised, "count_threads", lambda _: n_jobs)
    X, y, _ = make(0, 1500)
    X, y = X[X[:, 0].argsort()], y[X[:, 0].argsort()]  # So that nodes lack some of the parts.
    X, y = with_categories(X, y, 0) if categories else (X, y)
    one, many = (BoostingRegressor(4, n_jobs=n, random_state=0, **params) for n in (1, n_jobs))
    assert np.array_equal(one.fit(X, y).predict(X), many.fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (AdditiveRegressor, {}),
        (AdditiveRegressor, {"loss": "quantile", "quantile": 0.7}),
        (AdditiveClassifier, {}),
    ],
)
def test_terms_learned_on_cells_are_those_learned_on_rows(kind, params):
    X, y, weight = make(1, 1200)
    y = y > 0 if kind is AdditiveClassifier else y
    fast, exact = fit_both(kind, params | {"n_estimators": 25, "tol": 0.01}, X, y, weight)
    assert len(fast.shapes_) > X.shape[1]
    new = make(2, 300)[0]
    np.testing.assert_allclose(fast.contributions(new), exact.contributions(new), atol=1e-9)


def test_a_value_that_is_missing_only_in_held_out_rows():
    X, y, _ = make(3, 300)
    X[-1, 0], params = np.nan, {"n_estimators": 10, "n_pairs": 0}
    fast, exact = fit_both(AdditiveRegressor, params, X, y, time=np.arange(300))
    np.testing.assert_allclose(fast.contributions(X), exact.contributions(X), atol=1e-9)
