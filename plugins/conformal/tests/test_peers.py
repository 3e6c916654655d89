"""Equal to MAPIE and crepes, at sizes where their floating-point rank is the exact one."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge
from sklearn.model_selection import KFold, LeaveOneOut

from stumpworks_conformal import (
    ConformalClassifier,
    ConformalRegressor,
    NormalisedScorer,
    QuantileScorer,
)

crepes = pytest.importorskip("crepes")
regression = pytest.importorskip("mapie.regression")
classification = pytest.importorskip("mapie.classification")


@pytest.mark.parametrize("scorer", ["absolute", "gamma"])
def test_split_intervals_as_mapie(scorer, numbers):
    model, held, (X, _) = Ridge().fit(*numbers(99)), numbers(104), numbers(30)
    peer = regression.SplitConformalRegressor(model, conformity_score=scorer).conformalize(*held)
    ours = ConformalRegressor(model, scorer=scorer).calibrate(*held)
    np.testing.assert_allclose(ours.predict_interval(X), peer.predict_interval(X)[1][..., 0])


@pytest.mark.parametrize(("cv", "n"), [(KFold(5), 104), (LeaveOneOut(), 24)])
def test_cv_plus_as_mapie(cv, n, numbers):
    train, (X, _) = numbers(n), numbers(30)
    peer = regression.CrossConformalRegressor(Ridge(), cv=cv).fit_conformalize(*train)
    ours = ConformalRegressor(Ridge(), cv=cv).fit(*train)
    np.testing.assert_allclose(ours.predict_interval(X), peer.predict_interval(X)[1][..., 0])


def test_cqr_as_mapie(numbers):
    train, held, (X, _) = numbers(150), numbers(100), numbers(30)
    models = [QuantileRegressor(quantile=q, alpha=0).fit(*train) for q in (0.05, 0.95, 0.5)]
    peer = regression.ConformalizedQuantileRegressor(models, prefit=True).conformalize(*held)
    expected = peer.predict_interval(X, symmetric_correction=True)[1][..., 0]
    ours = ConformalRegressor(models[2], scorer=QuantileScorer(*models[:2])).calibrate(*held)
    np.testing.assert_allclose(ours.predict_interval(X), expected)


def test_lac_sets_as_mapie(animals):
    model, held, (X, _) = LogisticRegression().fit(*animals(99)), animals(100), animals(300)
    peer = classification.SplitConformalClassifier(model).conformalize(*held)
    ours = ConformalClassifier(model).calibrate(*held)
    assert np.array_equal(ours.predict_set(X), peer.predict_set(X)[1][..., 0])


def test_normalised_mondrian_intervals_as_crepes(numbers):
    train, (X, y) = numbers(99), numbers(300)
    model, groups = Ridge().fit(*train), np.arange(300) % 4
    difficulty = Ridge().fit(train[0], 1 + train[0][:, 0])
    per_row = {"sigmas": difficulty.predict(X), "bins": groups}
    peer = crepes.ConformalRegressor().fit(y - model.predict(X), **per_row)
    ours = ConformalRegressor(model, scorer=NormalisedScorer(difficulty))
    np.testing.assert_allclose(
        ours.calibrate(X, y, groups=groups).predict_interval(X, groups=groups),
        peer.predict_int(model.predict(X), confidence=0.9, **per_row),
    )


def test_predictive_distributions_as_crepes(numbers):
    model, held, (X, y) = Ridge().fit(*numbers(99)), numbers(104), numbers(30)
    peer = crepes.WrapRegressor(model).calibrate(*held, cps=True)
    ours = ConformalRegressor(model, scorer="signed").calibrate(*held)
    np.testing.assert_allclose(ours.predict_interval(X), peer.predict_int(X, confidence=0.9))
    expected = peer.predict_percentiles(X, lower_percentiles=[25], higher_percentiles=[75])
    np.testing.assert_allclose(ours.predict_quantiles(X, [0.25, 0.75]), expected)
    expected = peer.predict_p(X, y, smoothing=False)
    np.testing.assert_allclose(ours.predict_cdf(X, y, uniforms=np.ones(30)), expected)


@pytest.mark.parametrize("scorer", ["lac", "margin"])
@pytest.mark.parametrize("groups", [None, "class"])
def test_p_values_as_crepes(scorer, groups, animals):
    model, held, (X, _) = LogisticRegression().fit(*animals(99)), animals(104), animals(30)
    extras = pytest.importorskip("crepes.extras")
    score = extras.hinge if scorer == "lac" else extras.margin
    peer = crepes.WrapClassifier(model).calibrate(*held, class_cond=bool(groups), nc=score)
    ours = ConformalClassifier(model, scorer=scorer, groups=groups).calibrate(*held)
    np.testing.assert_allclose(ours.predict_p(X), peer.predict_p(X, smoothing=False))
