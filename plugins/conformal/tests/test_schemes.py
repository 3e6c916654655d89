"""Each scheme against its definition, computed by brute force."""

import math
import tracemalloc
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, RepeatedKFold, TimeSeriesSplit

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import (
    CalibrationWarning,
    ConformalClassifier,
    ConformalRegressor,
    conformal_quantile,
)
from stumpworks_conformal.models import answering


def kth(values, k):
    return np.sort(values, axis=-1)[..., k - 1]


@pytest.mark.parametrize("scorer", ["absolute", "signed", "relative"])
@pytest.mark.parametrize(
    ("cv", "n", "repeats"),
    [
        (KFold(3), 200, 1),
        (LeaveOneOut(), 25, 1),
        (TimeSeriesSplit(3), 120, 1),
        (RepeatedKFold(n_splits=2, n_repeats=3, random_state=0), 60, 3),
    ],
)
@pytest.mark.parametrize("alpha", [0.25, 0.75])
def test_cv_plus(scorer, cv, n, repeats, alpha, numbers):
    (X, y), (new, _) = numbers(n), numbers(30)
    y, lows, highs = y.round(), [], []
    for train, held in cv.split(X):
        model = Ridge().fit(X[train], y[train])
        fitted, centre = model.predict(X[held]), model.predict(new)[:, None]
        reach = (y[held] - fitted) * (centre / fitted if scorer == "relative" else 1)
        highs.append(centre + (reach if scorer == "signed" else abs(reach)))
        lows.append(centre + (reach if scorer == "signed" else -abs(reach)))
    lows, highs = np.hstack(lows), np.hstack(highs)
    k = math.ceil((lows.shape[1] + repeats) * (1 - alpha / (2 if scorer == "signed" else 1)))
    model = ConformalRegressor(Ridge(), alpha, scorer=scorer, cv=cv).fit(X, y)
    np.testing.assert_allclose(model.predict_interval(new), np.c_[-kth(-lows, k), kth(highs, k)])
    assert np.array_equal(model.predict(new), Ridge().fit(X, y).predict(new))


def test_cv_plus_within_groups(numbers):
    (X, y), cv = numbers(150), KFold(3)
    groups, highs = X[:, 2] > 0.5, []
    for train, held in cv.split(X):
        model, held = Ridge().fit(X[train], y[train]), held[groups[held] == groups[0]]
        highs += list(model.predict(X[:1]) + abs(y[held] - model.predict(X[held])))
    model = ConformalRegressor(Ridge(), cv=cv).fit(X, y, groups=groups)
    high = model.predict_interval(X, groups=groups)[0, 1]
    assert high == pytest.approx(conformal_quantile(highs, 0.1))


def test_cross_conformal_sets(animals):
    (X, y), (new, _), cv, higher = animals(99), animals(20), KFold(3), 0
    for train, held in cv.split(X):
        model = LogisticRegression().fit(X[train], y[train])
        scores = 1 - model.predict_proba(X[held])[y[held][:, None] == model.classes_]
        higher += (scores >= 1 - model.predict_proba(new)[..., None]).sum(axis=-1)
    model = ConformalClassifier(LogisticRegression(), cv=cv).fit(X, y)
    np.testing.assert_allclose(model.predict_p(new), (1 + higher) / 100)
    assert np.array_equal(model.predict_set(new), higher >= 10)


def test_cv_plus_needs_no_matrix_of_all_pairs(echo, rng):
    X = rng.normal(size=(150_000, 1))
    model = ConformalRegressor(echo, cv=5).fit(X, X[:, 0] + rng.normal(size=len(X)))
    alone = model.predict_interval(X[77:78])
    tracemalloc.start()
    intervals = model.predict_interval(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert np.array_equal(intervals[77:78], alone)


def test_the_jackknife_keeps_no_training_rows_of_every_fold(echo, rng):
    X = rng.normal(size=(1500, 1))
    tracemalloc.start()
    ConformalRegressor(echo, cv="loo").fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1500**2 / 2


def test_blocks_and_workers_change_nothing(numbers, monkeypatch):
    X, y = numbers(90)
    groups = X[:, 2] > 0.5

    def answers(**options):
        model = ConformalRegressor(RuleTreeRegressor(max_depth=2), cv=3, **options)
        model.fit(X, y, groups=groups)
        return model.predict_interval(X, [0.2, 0.3], groups=groups), model.predict_p(
            X, y, groups=groups
        )

    whole = answers()
    monkeypatch.setattr(answering, "_CELLS_AT_ONCE", 20)
    with joblib.parallel_config("threading"):
        np.testing.assert_equal(answers(n_jobs=2), whole)


def test_a_splitter_gets_its_own_groups(numbers):
    (X, y), model = numbers(40), ConformalRegressor(Ridge(), cv=GroupKFold(4))
    with pytest.raises(ValueError, match="cv_groups="):
        model.fit(X, y)
    assert len(model.fit(X, y, cv_groups=np.arange(40) % 8).folds_) == 4


def test_out_of_bag_scores(numbers, animals):
    X, y = numbers(200)
    model = ConformalRegressor(RandomForestRegressor(40, random_state=0), cv="oob").fit(X, y)
    q = conformal_quantile(abs(y - model.estimator_.oob_prediction_), 0.1)
    np.testing.assert_allclose(model.marginal_offsets(), (-q, q))
    assert "no finite-sample guarantee" in model.guarantee()
    with pytest.warns(UserWarning, match="OOB"):
        model = ConformalClassifier(RandomForestClassifier(2), cv="oob").fit(*animals(200))
    always_drawn = set.intersection(*map(set, model.estimator_.estimators_samples_))
    assert model.n_calibration_ == 200 - len(always_drawn)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_groups_from_an_array_a_column_or_a_function(frame, numbers):
    X, y = numbers(400)
    site = [None if x < 0.3 else "north" if x < 0.6 else "south" for x in X[:, 0]]
    table = frame({"x": X[:, 1], "site": site})
    tree = RuleTreeRegressor(max_depth=1).fit(table, numbers(400)[1])
    errors = abs(y - tree.predict(table))
    expected = {s: conformal_quantile(errors[np.equal(site, s)], 0.1) for s in set(site)}
    for groups, given in ("auto", {"groups": site}), ("site", {}), (lambda X: X["site"], {}):
        model = ConformalRegressor(tree, groups=groups).calibrate(table, y, **given)
        widths = np.diff(model.predict_interval(table, **given))[:, 0]
        outwards = widths / 2 - [expected[s] for s in site]
        assert 0 < outwards.min() <= outwards.max() <= max(expected.values()) / 128


def test_an_unseen_group_is_infinite(echo):
    model = ConformalRegressor(echo).calibrate(np.zeros((9, 1)), np.ones(9), groups=[7] * 9)
    with pytest.warns(CalibrationWarning, match="an unseen group has 0"):
        intervals = model.predict_interval([[0], [0]], groups=pd.Index([8.0, 7.0]))
    assert intervals.tolist() == [[-np.inf, np.inf], [-1, 1]]


def test_leaves_groups_and_classes_combine(animals):
    tree = RuleTreeClassifier(max_depth=1).fit(*animals(2000))
    X, y = animals(3000)
    groups, leaves, scores = X[:, 2] > 0.5, tree.apply(X), 1 - tree.predict_proba(X)
    with warnings.catch_warnings(action="ignore", category=CalibrationWarning):
        model = ConformalClassifier(
            tree, 0.3, groups=["leaf", "class"], tie_break=lambda X: X[:, 1]
        )
        p_values = model.calibrate(X, y, groups=groups).predict_p(X[:20], groups=groups[:20])
        sets = model.predict_set(X[:20], groups=groups[:20])
    for row, k in np.ndindex(20, 3):
        alike = (leaves == leaves[row]) & (groups == groups[row]) & (y == tree.classes_[k])
        order = -X[:, 1] if k == scores[row].argmin() else X[:, 1]
        assert p_values[row, k] == (1 + (order[alike] >= order[row]).sum()) / (1 + alike.sum())
    assert np.array_equal(sets, p_values > 0.3)


def test_likelihood_ratios(echo, rng):
    errors, weight, new_weight = rng.exponential(size=(3, 40))
    model = ConformalRegressor(echo).calibrate(np.zeros((40, 1)), errors, likelihood_ratio=weight)
    new_weight[0] = 100
    with pytest.warns(CalibrationWarning, match="weight is too small"):
        highs = model.predict_interval(np.zeros((40, 1)), likelihood_ratio=new_weight)[:, 1]
    for high, own in zip(highs, new_weight, strict=True):
        enough = [t for t in errors if weight[errors <= t].sum() >= 0.9 * (weight.sum() + own)]
        assert high == min(enough, default=np.inf)
    p_value = model.predict_p([[0]], 1.0, likelihood_ratio=[2])
    assert p_value == pytest.approx((weight[errors >= 1].sum() + 2) / (weight.sum() + 2))


@pytest.mark.parametrize("n", [9, 19, 99])
def test_equal_ratios_give_the_unweighted_result(n, echo):
    model = ConformalRegressor(echo)
    model.calibrate(np.zeros((n, 1)), np.arange(1, n + 1), likelihood_ratio=np.full(n, 0.1))
    assert model.predict_interval([[0]], likelihood_ratio=[0.1])[0, 1] == (n + 1) * 9 // 10


def test_p_values_and_the_predictive_distribution(echo):
    model = ConformalRegressor(echo).calibrate(np.zeros((9, 1)), [-4, -3, -2, -1, 1, 1, 2, 3, 5])
    np.testing.assert_allclose(model.predict_p([[0]], [[0, 3, 6]]), [[1, 0.5, 0.1]])
    np.testing.assert_allclose(model.predict_p([[0]], [3], uniforms=[0.5]), [0.35])
    np.testing.assert_allclose(
        model.predict_cdf([[0]], [[-9, 0, 1, 9]]), [[0.05, 0.45, 0.55, 0.95]]
    )
    np.testing.assert_allclose(model.predict_cdf([[0]], 1, uniforms=[1]), [0.7])
    assert model.predict_quantiles([[10]], [0.1, 0.25, 0.5, 0.75]).tolist() == [[6, 7, 11, 13]]
    assert model.predict_interval([[0]], 0.2).tolist() == [[-4, 4]]


@pytest.mark.parametrize("scorer", ["absolute", "signed"])
def test_an_interval_holds_the_values_whose_p_exceeds_alpha(scorer, numbers):
    model, (X, y) = ConformalRegressor(scorer=scorer).fit(*numbers(900)), numbers(300)
    low, high = model.predict_interval(X).T
    assert np.array_equal(model.predict_p(X, y) > 0.1, (low <= y) & (y <= high))


@pytest.mark.parametrize(
    "options", [{}, {"cv": 3}, {"scorer": "quantile"}, {"scorer": "normalised", "cv": 2}]
)
def test_several_targets_are_covered_at_once(options, numbers):
    X, y = numbers(3500)
    y = np.c_[y, 1000 * np.roll(y, 1)]
    model = ConformalRegressor(RuleTreeRegressor(max_depth=1), **options).fit(X[:2000], y[:2000])
    X, y = X[2000:], y[2000:]
    assert model.predict_interval(X, [0.1, 0.2, 0.3]).shape == (1500, 2, 2, 3)
    assert model.predict_cdf(X, y).shape == model.predict_quantiles(X, 0.5).shape == (1500, 2)
    assert 0.87 < model.evaluate(X, y)["coverage"] < 0.95
    assert len(model.list_rules()) == 2


def test_several_levels_and_bounds(numbers):
    X, y = numbers(300)
    free, bounded = (ConformalRegressor(Ridge(), bounds=b).fit(X, y) for b in (None, (10, None)))
    expected = np.stack([free.predict_interval(X, alpha) for alpha in (0.02, 0.3)], axis=-1)
    assert expected.min() < 10
    assert np.array_equal(bounded.predict_interval(X, [0.02, 0.3]), expected.clip(min=10))


def test_never_empty_adds_the_likeliest_class(echo_classes):
    model = ConformalClassifier(echo_classes([0, 1])).calibrate([[0.9, 0.1]] * 9, [0] * 9)
    assert model.predict_set([[0.4, 0.6]]).tolist() == [[False, False]]
    assert model.set_params(never_empty=True).predict_set([[0.4, 0.6]]).tolist() == [[False, True]]


@pytest.mark.parametrize("tie_break", [None, "distance"])
@pytest.mark.parametrize("smoothed", [False, True])
def test_a_row_gets_the_same_answer_alone_and_in_a_batch(tie_break, smoothed, animals, rng):
    model = ConformalClassifier(scorer="aps", tie_break=tie_break).fit(*animals(400))
    X, uniforms = animals(5)[0], rng.random(5)
    for method in model.predict_p, model.predict_set:
        alone = method(X[2:3], uniforms=uniforms[2:3] if smoothed else None)
        assert np.array_equal(method(X, uniforms=uniforms if smoothed else None)[2:3], alone)
