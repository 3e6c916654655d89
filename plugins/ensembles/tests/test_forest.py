"""Forests, against their own members, single trees and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from stumpworks import Modalities, RuleTreeRegressor, Stump
from stumpworks_ensembles import (
    AdditiveClassifier,
    AdditiveRegressor,
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
)

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
TABLE["kind"] = rng.choice(list("uvwxy"), 300)
Y = (TABLE.a * TABLE.b + 2 * TABLE.kind.isin(["u", "x"]) + rng.normal(size=300) / 3).to_numpy()
LABELS = np.array(["low", "mid", "high"])[np.digitize(Y, [0, 1.5])]
TABLE.loc[rng.random(300) < 0.1, "a"] = np.nan


class GeneralAxis(Stump):
    """The same as ``axis``, but fitted node by node like a stranger's stump."""


@pytest.mark.parametrize("stumps", [None, GeneralAxis()], ids=["axis", "general"])
def test_predictions_are_the_mean_of_the_members_in_order(stumps):
    forest = ForestClassifier(5, max_depth=5, base_stumps=stumps, random_state=0).fit(TABLE, LABELS)
    shares = sum(member.predict_proba(TABLE) for member in forest.estimators_)
    assert np.array_equal(forest.predict_proba(TABLE), shares / 5)
    assert np.array_equal(forest.apply(TABLE)[:, 3], forest.estimators_[3].apply(TABLE))


@pytest.mark.parametrize("params", [{}, {"max_samples": 0.2, "min_weight_fraction_leaf": 0.1}])
def test_a_member_is_the_tree_of_its_sample(params):
    X = TABLE.drop(columns="kind").round(1)
    forest = ForestRegressor(3, max_features=2, random_state=0, **params).fit(X, Y)
    for member, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        alone = RuleTreeRegressor(**member.get_params())
        alone.fit(X, Y, np.bincount(rows, minlength=len(Y)))
        assert len(rows) == len(Y) * params.get("max_samples", 1)
        assert member.list_rules() == alone.list_rules()


def test_out_of_bag_predictions_use_only_the_trees_that_left_the_row_out():
    weights = np.where(np.arange(300) % 10, 1.0, 0.0)
    forest = ForestRegressor(30, oob_score=True, random_state=0).fit(TABLE, Y, weights)
    each = np.array([member.predict(TABLE) for member in forest.estimators_])
    unseen = np.array([~np.isin(np.arange(300), rows) for rows in forest.estimators_samples_])
    expected = np.where(weights, (each * unseen).sum(axis=0) / unseen.sum(axis=0), np.nan)
    np.testing.assert_allclose(forest.oob_prediction_, expected)
    assert 0.4 < forest.oob_score_ < forest.score(TABLE, Y)
    assert not hasattr(forest.set_params(oob_score=False).fit(TABLE, Y), "oob_prediction_")


def test_rows_that_no_tree_left_out_are_nan_with_a_warning():
    with pytest.warns(UserWarning, match="every tree's sample"):
        forest = ForestClassifier(2, oob_score=True, random_state=0).fit(TABLE, LABELS)
    in_both = np.intersect1d(*forest.estimators_samples_)
    assert np.array_equal(np.flatnonzero(np.isnan(forest.oob_decision_function_[:, 0])), in_both)


def test_the_forest_depends_on_neither_threads_nor_the_order_of_rows():
    order = np.random.default_rng(1).permutation(300)
    one = ForestClassifier(9, random_state=0).fit(TABLE, LABELS)
    other = ForestClassifier(9, random_state=0, n_jobs=3).fit(TABLE.iloc[order], LABELS[order])
    many = pd.concat([TABLE] * 30)
    assert np.array_equal(one.predict_proba(many), other.predict_proba(many))


def test_large_whole_weights_still_leave_rows_out():
    forest = ForestRegressor(30, oob_score=True, random_state=0).fit(TABLE, Y, np.full(300, 10**6))
    assert np.isfinite(forest.oob_prediction_).all()


def test_it_is_as_accurate_as_scikit_learn():
    X, y = load_breast_cancer(return_X_y=True)
    ours, theirs = (
        cross_val_score(kind(40, random_state=0), X, y).mean()
        for kind in (ForestClassifier, RandomForestClassifier)
    )
    assert ours > theirs - 0.01


def test_series_beside_a_table():
    series = np.random.default_rng(2).normal(size=(300, 1, 9))
    series[:, 0, 4] += 9 * (Y > 1)
    forest = ForestClassifier(20, random_state=0).fit(TABLE, Y > 1, X_ts=series)
    assert forest.score(Modalities(tabular=TABLE, ts=series), Y > 1) == 1
    assert forest.feature_importances_.argmax() == 5 + 4


@pytest.mark.parametrize(
    "params",
    [{"n_estimators": 0}, {"max_samples": 1.5}, {"max_samples": 301}, {"stump_selection": "all"}],
    ids=str,
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        ForestRegressor(**params).fit(TABLE, Y)


@pytest.mark.parametrize("copies", [1, 5])
def test_a_saved_regression_forest_holds_no_single_target(copies):
    rng = np.random.default_rng(0)
    X, salaries = rng.normal(size=(400, 3)), rng.uniform(2e4, 9e4, 400)
    forest = ForestRegressor(20, random_state=0).fit(X.repeat(copies, 0), salaries.repeat(copies))
    assert min(tree.n_samples.min() for tree in forest.trees_) == 3
    values = np.concatenate([tree.value[:, 0] for tree in forest.trees_])
    assert not np.isin(salaries.round(6), values.round(6)).any()


@pytest.mark.parametrize("weight", [None, 2])
@pytest.mark.parametrize(
    "kind", [ForestClassifier, ForestRegressor, BoostingRegressor, AdditiveRegressor]
)
def test_no_member_splits_on_an_identifier(kind, weight):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ref": np.arange(600).astype(str), "x": rng.normal(size=600)})
    model = kind(10, random_state=0).fit(X, X["x"] + rng.normal(size=600) > 0, weight)
    assert {j for tree in model.trees_ for j in tree.used_columns} == {1}


@pytest.mark.parametrize("kind", [ForestClassifier, BoostingClassifier, AdditiveClassifier])
def test_too_many_classes_are_refused(kind):
    with pytest.raises(ValueError, match=r"2,000 classes.*the limit is"):
        kind().fit(np.arange(4000.0)[:, None], np.arange(4000) // 2)
