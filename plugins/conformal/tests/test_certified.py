import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import (
    CalibrationWarning,
    ConformalClassifier,
    ConformalRegressor,
    SplitConformal,
    format_coverage,
    interval_score,
)
from stumpworks_conformal.trees.pooling import pool_leaves
from stumpworks_conformal.trees.structure import tree_shape


@pytest.mark.parametrize("scorer", ["auto", "absolute", "normalised", "quantile", "gamma"])
@pytest.mark.parametrize("alpha", [None, 0.03])
def test_each_rule_prints_the_interval_that_its_rows_get(scorer, alpha, numbers):
    X, y = numbers(1500)
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=12), scorer=scorer).fit(X, y)
    by_leaf = {rule.leaf: rule.annotations["interval"] for rule in model.list_rules(alpha)}
    assert np.array_equal(model.predict_interval(X, alpha), [by_leaf[k] for k in model.apply(X)])
    assert np.isfinite(list(by_leaf.values())).all()


@pytest.mark.parametrize("options", [{"shrinkage": 50}, {"leaf_quantile": 0.8}])
def test_a_rules_interval_is_built_on_what_the_tree_predicts(options, numbers):
    tree, (X, y) = RuleTreeRegressor(max_depth=2, **options).fit(*numbers(300)), numbers(300)
    expected = SplitConformal().calibrate(tree.predict(X), y).predict_interval(tree.predict(X))
    model = ConformalRegressor(tree, groups=None).calibrate(X, y)
    outwards = (model.predict_interval(X) - expected) * [-1, 1]
    assert 0 < outwards.min() <= outwards.max() <= np.median(abs(y - tree.predict(X))) / 127


def test_the_default_is_each_leafs_own_order_statistics(numbers, capsys):
    tree, (X, y) = RuleTreeRegressor(max_depth=2).fit(*numbers(900)), numbers(900)
    model = ConformalRegressor(tree).calibrate(X, y)
    model.print_rules(style="list")
    *lines, _, _key, _, guarantee = capsys.readouterr().out.splitlines()
    for rule, line in zip(model.list_rules(), lines, strict=True):
        own = np.sort(y[tree.apply(X) == rule.leaf])
        low, high = own[(len(own) + 1) // 20 - 1], own[-((len(own) + 1) // 20)]
        outwards = (np.array(rule.annotations["interval"]) - (low, high)) * [-1, 1]
        assert 0 < outwards.min() <= outwards.max() <= np.median(abs(own - rule.prediction)) / 127
        low, high = rule.annotations["interval"]
        assert line.endswith(f"interval [{low:.6g}, {high:.6g}] (n={len(own)})")
    assert "at least 90%" in guarantee
    assert "within each rule" in guarantee


@pytest.mark.parametrize("options", [{}, {"groups": "leaf"}, {"groups": "class", "scorer": "aps"}])
def test_each_rule_prints_its_set_and_an_exact_precision_bound(options, animals):
    tree, (X, y) = RuleTreeClassifier(max_leaf_nodes=5).fit(*animals(500)), animals(500)
    model = ConformalClassifier(tree, **options).calibrate(X, y)
    for rule in model.list_rules(confidence=0.9):
        inside = tree.apply(X) == rule.leaf
        test = binomtest(
            int(sum(y[inside] == rule.prediction)), inside.sum(), alternative="greater"
        )
        found = rule.annotations
        assert found["precision_bound"] == pytest.approx(test.proportion_ci(1 - 0.1 / 5).low)
        assert (model.predict_set(X[inside]) == np.isin(model.classes_, found["set"])).all()
        low, high = re.search(r"\(([\d.]+)% to ([\d.]+)%", rule.note).groups()
        assert (
            float(low) / 100
            <= found["rate_bounds"][0]
            < found["rate_bounds"][1]
            <= float(high) / 100
        )


def test_a_shared_rate_is_printed_once_and_never_spans_two_classes():
    rng = np.random.default_rng(0)
    X = rng.random((600, 2))
    tree = RuleTreeClassifier(max_leaf_nodes=14, min_samples_leaf=8)
    model = ConformalClassifier(tree).fit(X, rng.random(600) < X[:, 0])
    rules, text = model.list_rules(), model.format_rules(guarantee=False)
    shared = [rule for rule in rules if rule.annotations["rate_pooled_with"]]
    assert len(shared) > 6
    for rule in shared:
        found, group = rule.annotations, rule.note.partition(",")[0]
        members = [each for each in rules if each.note.startswith(f"{group},")]
        assert {each.leaf for each in members} == set(found["rate_pooled_with"])
        assert {each.prediction for each in members} == {rule.prediction}
        assert "rate" not in rule.note
        assert text.count(f"{group} ({len(members)} rules): rate of True {found['rate']:.1%}") == 1


def test_a_rule_does_not_claim_one_answer_when_its_rows_differ(animals):
    for options in {"cv": 2}, {"tie_break": "distance"}:
        model = ConformalClassifier(RuleTreeClassifier(max_depth=1), **options).fit(*animals(200))
        assert {rule.annotations["set"] for rule in model.list_rules()} == {None}
        assert "varies by row" in model.format_rules()


def test_fit_sizes_leaves_so_that_none_is_pooled(numbers):
    model = ConformalRegressor().fit(*numbers(8000))
    assert model.estimator_.min_samples_leaf == model.min_leaf_rows(8000)
    assert model.estimator_.get_n_leaves() > 20
    for rule in model.list_rules():
        assert rule.annotations["pooled_with"] == ()
        assert rule.annotations["n_calibration"] >= 19


def test_a_leaf_without_calibration_rows_is_pooled_or_infinite(numbers):
    X, y = numbers(600)
    y[X[:, 2] < 0.01] += 500
    tree = RuleTreeRegressor(max_leaf_nodes=3).fit(X, y)
    X, y = numbers(600)
    model = ConformalRegressor(tree).calibrate(X[X[:, 2] > 0.1], y[X[:, 2] > 0.1])
    (empty,) = [rule for rule in model.list_rules() if rule.annotations["n_calibration"] == 0]
    assert empty.note.endswith("(n=0, pool 1)")
    assert f"pool 1 (2 rules): n={empty.annotations['n_pool']}" in model.format_rules()
    assert 0 < np.diff(empty.annotations["interval"]) < np.inf
    pools = [rule.annotations["pooled_with"] for rule in model.list_rules()]

    # The same number of rows, all in one leaf: the pools must not follow them.
    rows = np.resize(np.flatnonzero((X[:, 0] < 0.2) & (X[:, 2] > 0.1)), model.n_calibration_)
    with pytest.warns(CalibrationWarning, match="pool of leaf . has 0"):
        model.calibrate(X[rows], y[rows])
    with pytest.warns(CalibrationWarning):
        rules = model.list_rules()
    assert [rule.annotations["pooled_with"] for rule in rules] == pools
    assert any("interval [-inf, inf] (n=0" in rule.note for rule in rules)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 99), st.integers(1, 30), st.integers(1, 120))
def test_pools_divide_the_leaves_and_leave_large_ones_alone(seed, n_leaves, least):
    X = np.random.default_rng(seed).normal(size=(100, 2))
    shape = tree_shape(RuleTreeRegressor(max_leaf_nodes=n_leaves).fit(X, X[:, 0] ** 3))
    pools = pool_leaves(shape, least)
    assert sorted(np.concatenate(pools)) == np.flatnonzero(shape.is_leaf).tolist()
    sizes = [shape.n_samples[pool] for pool in pools]
    assert all(size.sum() >= min(least, 100) for size in sizes)
    assert sum(len(size) > 1 and size.max() >= least for size in sizes) <= 1


def test_a_smaller_alpha_pools_further_and_never_narrows(numbers):
    X, y = numbers(2000)
    intervals = (
        ConformalRegressor().fit(X, y).predict_interval(X, [0.5, 0.1, 0.07, 0.05, 0.03, 0.01])
    )
    assert np.isfinite(intervals).all()
    assert (np.diff(intervals[:, 0]) <= 0).all()
    assert (np.diff(intervals[:, 1]) >= 0).all()


@pytest.mark.parametrize("as_categories", [False, True])
def test_the_tie_break_makes_sets_smaller_and_still_covers(as_categories, rng):
    X = rng.uniform(size=(6000, 2))
    y = X[:, 0] + rng.normal(scale=0.3, size=6000) > 0.5
    X = pd.DataFrame({"x": (X[:, 0] > 0.5) if as_categories else X[:, 0], "other": X[:, 1]})
    tree = RuleTreeClassifier(max_depth=1).fit(X[:2000], y[:2000])
    plain, broken = (
        ConformalClassifier(tree, groups="leaf", tie_break=tie_break)
        .calibrate(X[2000:4000], y[2000:4000])
        .evaluate(X[4000:], y[4000:])
        for tie_break in (None, "distance")
    )
    assert plain["set_size"] == 2
    assert broken["set_size"] < (1.7 if as_categories else 1.45)
    assert broken["coverage"] == pytest.approx(0.9, abs=0.03)


def test_coverage_tables(echo, echo_classes):
    model = ConformalRegressor(echo).calibrate(np.zeros((9, 1)), np.ones(9))
    X, y = np.zeros((5, 1)), [0, 3, 1, -1, -2]
    first, second = model.coverage_table(X, y, by=["b", "b", "a", "b", "b"])
    bounds = binomtest(2, 4).proportion_ci()
    assert (first.group, first.high, second.n, second.covered, second.size) == ("a", 1, 4, 2, 2)
    assert (second.low, second.high) == pytest.approx((bounds.low, bounds.high))
    assert format_coverage([second]).split()[5:8] == ["b", "4", "50.0%"]
    assert [line.group for line in model.coverage_table(X, y, by="size")] == [2]
    assert model.evaluate(X, y) == {"coverage": 0.6, "width": 2, "interval_score": 14}
    assert interval_score([[0, 1]], [3], 0.5) == 9

    model = ConformalClassifier(echo_classes(["no", "yes"])).calibrate([[0.3, 0.7]] * 9, ["no"] * 9)
    X, y = [[0.5, 0.5], [0.9, 0.1], [0.9, 0.1]], ["yes", "yes", "no"]
    for by, expected in ("class", [("no", 1), ("yes", 0.5)]), ("size", [(1, 0.5), (2, 1)]):
        assert [(line.group, line.coverage) for line in model.coverage_table(X, y, by)] == expected
    with pytest.raises(ValueError, match="does not apply"):
        model.coverage_table(X, y, by="leaf")
