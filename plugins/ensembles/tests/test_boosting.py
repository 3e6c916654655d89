"""Boosting, against scikit-learn's and against sums worked out by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from stumpworks import Stump
from stumpworks_ensembles import BoostingClassifier, BoostingRegressor
from stumpworks_ensembles.losses import QuantileLoss


class GeneralAxis(Stump):
    """The same as ``axis``, but fitted node by node like a stranger's stump."""


def make(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5)).round(1)
    return X, X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=rows) / 2


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rows", [300, 5000], ids=["sorted keys", "histograms"])
def test_the_squared_loss_is_scikit_learns(rows, weighted):
    X, y = make(rows)
    weights = np.random.default_rng(1).uniform(0.5, 2, rows) if weighted else None
    params = {"n_estimators": 15, "max_depth": 3, "min_samples_leaf": 20}
    ours, theirs = (
        kind(**params).fit(X, y, weights).predict(X)
        for kind in (BoostingRegressor, GradientBoostingRegressor)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("penalty", [0.0, 2.0])
def test_the_log_loss_is_scikit_learns(penalty):
    X, y = make(4000)
    ours = BoostingClassifier(15, max_leaf_nodes=6, reg_lambda=penalty).fit(X, y > 0)
    theirs = HistGradientBoostingClassifier(
        max_iter=15, max_leaf_nodes=6, l2_regularization=penalty
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.fit(X, y > 0).predict_proba(X), 1e-5)


def test_several_classes_are_as_well_calibrated_as_scikit_learns():
    X, y = make(3000)
    y = np.digitize(y, [-1, 0, 1])
    ours, theirs = (
        log_loss(y[1500:], model.fit(X[:1500], y[:1500]).predict_proba(X[1500:]))
        for model in (BoostingClassifier(30), HistGradientBoostingClassifier(max_iter=30))
    )
    assert ours < theirs + 0.01


def test_a_very_rare_class_does_not_derail_the_others():
    X, y = make(3000)
    y = np.where(np.arange(3000) < 2, 2, X[:, 0] > 0)
    assert BoostingClassifier().fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize(("loss", "level"), [("absolute_error", None), ("quantile", 0.9)])
def test_quantiles_cover_their_share_of_new_rows(loss, level):
    (X, y), (X_new, y_new) = make(4000), make(4000, seed=1)
    model = BoostingRegressor(loss=loss, quantile=level, max_leaf_nodes=8).fit(X, y)
    assert np.mean(y_new <= model.predict(X_new)) == pytest.approx(level or 0.5, abs=0.03)
    assert np.corrcoef(y_new, model.predict(X_new))[0, 1] > 0.8


@settings(derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), level=st.sampled_from([0.125, 0.5, 0.75]))
def test_leaf_quantiles_are_those_of_repeated_rows(seed, level):
    rng = np.random.default_rng(seed)
    values, groups, weights = (
        rng.normal(size=30),
        rng.integers(4, size=30),
        rng.integers(3, size=30),
    )
    found = QuantileLoss(level).best_by_group(values, weights.astype(float), groups, 5)
    for group in range(5):
        own = values.repeat(weights * (groups == group))
        expected = np.quantile(own, level, method="averaged_inverted_cdf") if own.size else 0
        assert found[group] == pytest.approx(expected)


def test_early_stopping_keeps_the_best_round():
    X, y = make(600)
    model = BoostingRegressor(500, learning_rate=0.5, early_stopping=True, random_state=0).fit(X, y)
    assert 0 < model.n_estimators_ == model.validation_loss_.argmin() < 100
    assert len(model.validation_loss_) == 1 + model.n_estimators_ + model.n_iter_no_change
    *earlier, last = model.staged_predict(X)
    assert len(earlier) == model.n_estimators_ - 1
    assert np.array_equal(last, model.predict(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_model_does_not_depend_on_the_number_of_threads(classes):
    X, y = make(140_000)
    y = np.digitize(y, [0, 1][: classes - 1])
    one, three = (BoostingClassifier(2, n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 3))
    assert np.array_equal(one, three)


@pytest.mark.parametrize("params", [{}, {"subsample": 0.5}, {"reg_lambda": 3, "gamma": 2}], ids=str)
def test_any_stump_can_be_boosted(params):
    X, y = make(300)
    fast, general = (
        BoostingClassifier(4, base_stumps=stump, random_state=0, **params).fit(X, y > 0)
        for stump in (None, GeneralAxis())
    )
    np.testing.assert_allclose(general.predict_proba(X), fast.predict_proba(X))


def test_monotonic_constraints_hold():
    X, y = make(5000)
    model = BoostingRegressor(30, monotonic_cst=[0, 1, 0, 0, 0]).fit(X, y)
    assert (model.predict(X + np.eye(5)[1] / 3) >= model.predict(X)).all()


def test_the_scale_of_the_weights_does_not_matter():
    X, y = make(500)
    plain, tiny = (BoostingClassifier(5).fit(X, y > 0, w) for w in (None, np.full(500, 1e-9)))
    np.testing.assert_allclose(tiny.predict_proba(X), plain.predict_proba(X))


def test_constant_targets_are_predicted_exactly():
    X, _ = make(90)
    assert (BoostingRegressor(3).fit(X, np.full(90, 0.1)).predict(X) == 0.1).all()
    assert np.array_equal(
        BoostingClassifier(3).fit(X, ["a"] * 90).predict_proba(X), np.ones((90, 1))
    )


@pytest.mark.parametrize(
    "params",
    [
        {"loss": "huber"},
        {"quantile": 0.5},
        {"quantile": 90, "loss": "quantile"},
        {"learning_rate": 0},
        {"subsample": 2},
        {"early_stopping": "auto"},
        {"monotonic_cst": [1, 0, 0, 0, 0], "reg_lambda": 1},
    ],
    ids=str,
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        BoostingRegressor(**params).fit(*make(50))
