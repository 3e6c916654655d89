"""Data and mistakes on which a stated guarantee could be false."""

import json
import re

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

from stumpworks import ModelFileError, RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import CalibrationWarning, ConformalClassifier, ConformalRegressor

pytestmark = pytest.mark.filterwarnings("ignore::stumpworks_conformal.CalibrationWarning")


def customers(rng, n):
    """Draw entities of unequal sizes, whose rows nearly repeat. The large ones are easier."""
    sizes = rng.choice([1, 2, 30], n)
    entity = np.repeat(np.arange(n), sizes)
    X = rng.normal(size=(n, 3))[entity] + rng.normal(0, 0.01, (len(entity), 3))
    return X, (rng.normal(size=n) / np.sqrt(sizes))[entity] + X[:, 0], entity


@pytest.mark.parametrize("cv", [None, 5, KFold(4, shuffle=True, random_state=0)])
def test_coverage_holds_for_a_new_entity(rng, cv):
    coverages = []
    for _ in range(12):
        X, y, entity = customers(rng, 200)
        model = ConformalRegressor(KNeighborsRegressor(2), cv=cv).fit(X, y, cv_groups=entity)
        X, y, entity = customers(rng, 400)
        (line,) = model.coverage_table(X, y, cv_groups=entity)
        coverages.append(line.coverage)
    assert model.n_calibration_ == (50 if cv is None else 200)
    assert 0.88 < np.mean(coverages) < 0.96
    assert line.high - line.low > 0.03  # As wide as 400 entities make it, not 4,000 rows.
    assert "random row of a new entity" in model.guarantee()


@pytest.mark.parametrize("cv", [None, 5, "loo"])
def test_copies_count_once(numbers, cv):
    X, y = numbers(100)
    model = ConformalRegressor(KNeighborsRegressor(1), cv=cv).fit(X.repeat(5, 0), y.repeat(5))
    assert model.n_calibration_ == (25 if cv is None else 100)
    assert model.evaluate(*numbers(500))["coverage"] > 0.8
    X, y = numbers(50)
    assert model.set_params(cv=None).calibrate(X.repeat(3, 0), y.repeat(3)).n_calibration_ == 50


def test_time_holds_out_the_latest_rows_and_promises_nothing(numbers):
    (X, y), time = numbers(400), np.random.default_rng(1).permutation(400)
    model = ConformalRegressor(Ridge()).fit(X, y, time=time)
    assert np.allclose(model.estimator_.coef_, Ridge().fit(X[time < 300], y[time < 300]).coef_)
    assert "cannot be promised" in model.guarantee()
    assert "at least" not in model.guarantee()
    with pytest.raises(ValueError, match="time needs cv=None"):
        ConformalRegressor(Ridge(), cv=3).fit(X, y, time=time)
    with pytest.raises(ValueError, match="cannot keep cv_groups together"):
        ConformalRegressor(Ridge(), cv="oob").fit(X, y, cv_groups=time // 2)


def test_calibrating_on_the_training_rows_is_refused(numbers):
    X, y = numbers(300)
    fitted = ConformalRegressor().fit(X, y)
    for model in (
        ConformalRegressor(RuleTreeRegressor().fit(X, y)),
        ConformalRegressor(Ridge()).fit(X, y),
        ConformalRegressor.from_dict(fitted.to_dict()),
        fitted.calibrate(*numbers(300)),
    ):
        with pytest.raises(ValueError, match="rows on which the model was fitted"):
            model.calibrate(X[::-1], y[::-1])
    for condition in "unseen in training", "one row an entity", "weights are ignored":
        assert condition in fitted.guarantee()
    assert "its own n" in ConformalClassifier(cv=3).fit(X, y > 15).guarantee()


def long_tailed(rng, n, rare_share, n_rare):
    X = rng.normal(size=(n, 2))
    main = (X[:, 0] + rng.normal(0, 0.5, n) > 0) * 1
    return X, np.where(rng.random(n) < rare_share, rng.integers(2, 2 + n_rare, n), main)


@pytest.mark.parametrize("groups", ["auto", None])
@pytest.mark.parametrize(("rare_share", "n_rare"), [(0.15, 100), (0.04, 1000), (0.3, 1000)])
def test_classes_that_training_lacks_are_misses(rng, groups, rare_share, n_rare):
    excess = []
    for _ in range(25):
        model = ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=8), groups=groups)
        model.fit(*long_tailed(rng, 800, rare_share, n_rare))
        stated = float(re.search(r"at least ([\d.]+)%", model.guarantee())[1]) / 100
        assert stated == pytest.approx(model.target_coverage())
        excess.append(
            model.evaluate(*long_tailed(rng, 2000, rare_share, n_rare))["coverage"] - stated
        )
    assert np.mean(excess) > -0.005
    assert (stated < 0.8) == (rare_share == 0.3)


def test_a_level_out_of_reach_is_lowered_with_a_warning(rng):
    with pytest.warns(CalibrationWarning, match="can promise only"):
        model = ConformalClassifier().fit(*long_tailed(rng, 800, 0.3, 1000))
    assert "lowered from 90%" in model.guarantee()
    X, _ = long_tailed(rng, 50, 0, 1)
    for alpha in 0.1, 0.3, 0.5:
        sets = model.set_params(never_empty=False).predict_set(X, alpha)
        assert np.array_equal(sets, model.predict_p(X) > alpha)


def test_calibration_takes_rare_or_listed_new_labels_for_misses(rng):
    X, y = long_tailed(rng, 400, 0, 1)
    model = ConformalClassifier(LogisticRegression().fit(*long_tailed(rng, 400, 0, 1)))
    usual = model.calibrate(X, y).marginal_thresholds()[0]
    assert model.calibrate(X, np.r_[[7] * 10, y[10:]]).marginal_thresholds()[0] > usual
    assert model.calibrate(X, np.r_[[7] * 100, y[100:]], classes=[7]).target_coverage() < 0.75


def test_a_trees_sets_cover_a_rare_class_and_are_never_empty(rng):
    def draw(n):
        X = rng.normal(size=(n, 3))
        return X, X[:, 0] + rng.normal(size=n) > 2.35

    recalls = []
    for _ in range(15):
        model = ConformalClassifier(RuleTreeClassifier(max_leaf_nodes=8)).fit(*draw(2000))
        X, y = draw(4000)
        assert model.predict_set(X).any(axis=1).all()
        recalls.append(model.predict_set(X[y])[:, 1].mean())
    assert np.mean(recalls) > 0.89


def test_a_threshold_lies_in_the_gap_above_a_score(animals):
    model = ConformalClassifier(RuleTreeClassifier(max_depth=2)).fit(*animals(1000))
    scores = 1 - model.predict_proba(animals(200)[0])
    assert 1e-12 < abs(model.marginal_thresholds() - scores).min() < 1e-10


@pytest.mark.parametrize("options", [{}, {"groups": None}, {"cv": 3}])
def test_a_file_reveals_no_target(rng, options):
    X = rng.normal(size=(1000, 2))
    y = (50_000 + 9000 * X[:, 0] + rng.normal(0, 8000, 1000)).round(2)
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=2), **options).fit(X, y)
    held = model.get_state()["held"]
    assert "y" not in held
    assert len(held["count"]) < held["count"].sum() == model.n_calibration_
    assert not set(map(float, re.findall(r"\d+\.\d+", json.dumps(model.to_dict())))) & set(y)
    assert np.diff(np.unique(held["prediction"])).min() > np.median(abs(held["prediction"])) / 1000


def test_a_calibration_is_bound_to_its_tree(numbers):
    model = ConformalRegressor(RuleTreeRegressor(max_depth=2)).fit(*numbers(400))
    document = model.to_dict()
    document["model"]["state"]["members"][0][0]["state"]["tree"]["threshold"]["data"][0] += 0.1
    with pytest.raises(ModelFileError, match="changed after calibration"):
        ConformalRegressor.from_dict(document)
    model.estimator_.fit(*numbers(400))
    with pytest.raises(NotFittedError, match="changed since calibration"):
        model.to_dict()


def test_intervals_follow_a_subclass_that_makes_its_own_predictions(numbers):
    class Tilted(RuleTreeRegressor):
        def predict(self, X):
            return super().predict(X) + 100 * X[:, 2]

    model = ConformalRegressor(Tilted(max_depth=1), groups=None).fit(*numbers(400))
    X, _ = numbers(50)
    assert np.allclose(model.predict_interval(X).mean(axis=1), model.predict(X))
