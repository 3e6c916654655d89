import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import ConformalClassifier, ConformalRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(50, 2))
y = X[:, 0] + rng.normal(size=50)


def test_the_half_width_is_the_conformal_quantile_of_the_folds_errors():
    tree = RuleTreeRegressor(max_depth=1).fit(X, y)
    predictions = cross_val_predict(tree, X, y, cv=5)
    model = ConformalRegressor(tree).cross_calibrate(X, y, predictions, 5)
    half = np.sort(np.abs(y - predictions))[45]
    assert model.predict_interval(X)[:, 1] - tree.predict(X) == pytest.approx(half, rel=0.02)
    assert "guarantees 65%" in model.guarantee()  # 0.8 - 2 * (1 - 1/5) / (50/5 + 1)
    assert "at least 9 more" in model.guarantee()


@pytest.mark.parametrize(("n_errors", "size"), [(4, 1), (5, 2)])
def test_a_set_grows_once_the_folds_err_too_often(n_errors, size):
    labels = (X[:, 0] > 0) * 1
    predictions = np.eye(2)[labels ^ (np.arange(50) < n_errors)]
    model = ConformalClassifier(RuleTreeClassifier().fit(X, labels))
    assert set(model.cross_calibrate(X, labels, predictions, 5).predict_set(X).sum(axis=1)) == {
        size
    }


@pytest.mark.parametrize("n_errors", [0, 5, 15])
def test_a_pure_leaf_is_as_sure_as_the_folds_were_right(n_errors):
    labels = (X[:, 0] > np.median(X[:, 0])) * 1
    predictions = np.eye(2)[labels ^ (np.arange(50) < n_errors)]
    model = ConformalClassifier(RuleTreeClassifier().fit(X, labels), probability="auto")
    model.cross_calibrate(X, labels, predictions, 5)
    sure = ConformalClassifier.from_dict(model.to_dict()).predict_proba(X)[np.arange(50), labels]
    right = 1 - n_errors / 50
    assert right <= sure.min() <= sure.max() <= right + np.sqrt(right * (1 - right) / 50) + 0.005
    with pytest.raises(ValueError, match="min_recall needs held-out rows"):
        model.set_params(min_recall=0.5).cross_calibrate(X, labels, predictions, 5)


def test_bad_arguments_are_named():
    tree = RuleTreeRegressor(max_depth=1)
    with pytest.raises(ValueError, match="fitted estimator"):
        ConformalRegressor(tree).cross_calibrate(X, y, y, 5)
    with pytest.raises(ValueError, match="Each of 50 rows"):
        ConformalRegressor(tree.fit(X, y)).cross_calibrate(X, y, y[1:], 5)
    with pytest.raises(ValueError, match="more than the predictions"):
        ConformalRegressor(tree, scorer="normalised").cross_calibrate(X, y, y, 5)
