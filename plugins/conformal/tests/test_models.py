import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from stumpworks import Modalities, ModelFileError, RuleTreeClassifier, RuleTreeRegressor, load
from stumpworks_conformal import CalibrationWarning, ConformalClassifier, ConformalRegressor


def test_a_pipeline_gets_its_frame_and_its_weights(numbers, rng):
    X, y = numbers(120)
    frame = pd.DataFrame({"x": X[:, 0], "kind": rng.choice(["a", "b"], 120)}, rng.permutation(120))
    y, weight = pd.Series(y, frame.index), rng.uniform(0.1, 9, 120)
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["x"]))
    pipeline = make_pipeline(columns, Ridge())
    model = ConformalRegressor(pipeline, cv=3).fit(frame, y, weight)
    bare = copy.deepcopy(pipeline).fit(frame, y, ridge__sample_weight=weight)
    assert np.array_equal(model.predict(frame), bare.predict(frame))
    assert np.array_equal(
        ConformalRegressor(bare).calibrate(frame, y).predict(frame), bare.predict(frame)
    )
    assert ConformalRegressor(pipeline).fit(frame, y, weight).evaluate(frame, y)["coverage"] > 0.8


def test_rows_of_weight_zero_are_left_out(numbers):
    X, y = numbers(300)
    weighted = ConformalRegressor(Ridge()).fit(
        X, np.r_[y[:200], y[200:] + 99], np.arange(300) < 200
    )
    without = ConformalRegressor(Ridge()).fit(X[:200], y[:200])
    np.testing.assert_allclose(weighted.predict_interval(X), without.predict_interval(X))


@pytest.mark.parametrize("cv", [None, 2])
def test_series_modalities_and_text(cv, animals):
    X, y = animals(300)
    series, words = X[:, None, :].repeat(2, axis=1), [f"an {label}" for label in y]
    for estimator, inputs in (
        (RuleTreeClassifier(max_depth=2), series),
        (RuleTreeClassifier(max_depth=2), list(series)),
        (RuleTreeClassifier(max_depth=2), Modalities(tabular=pd.DataFrame(X), ts=series)),
        (make_pipeline(CountVectorizer(), LogisticRegression()), words),
    ):
        model = ConformalClassifier(estimator, cv=cv).fit(inputs, y)
        assert model.evaluate(inputs, y)["coverage"] > 0.8


def test_leaves_of_scikit_learns_tree_in_a_pipeline(numbers):
    pipeline = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=2))
    model, (X, y) = ConformalRegressor(pipeline, groups="leaf").fit(*numbers(3000)), numbers(2000)
    table = model.coverage_table(X, y, by="leaf")
    assert len({round(line.size, 6) for line in table}) == 4
    assert min(line.coverage for line in table) > 0.83


def test_a_class_absent_from_calibration_and_a_label_absent_from_training(animals):
    tree, (X, y) = RuleTreeClassifier(max_depth=2).fit(*animals(200)), animals(200)
    kept = y != "bee"
    marginal = ConformalClassifier(tree, groups=None).calibrate(X[kept], y[kept])
    assert marginal.classes_.tolist() == ["ant", "bee", "cat"]
    assert marginal.predict_set(X).shape == (200, 3)
    with pytest.warns(CalibrationWarning, match="class 'bee' has 0"):
        model = ConformalClassifier(tree, groups="class").calibrate(X[kept], y[kept])
    with pytest.warns(CalibrationWarning, match="class 'bee' has 0"):
        assert model.predict_set(X)[:, 1].all()
    with pytest.raises(ValueError, match="'dog'"):
        marginal.calibrate(X, np.where(y == "ant", "dog", y))


@pytest.mark.parametrize("cv", [None, 3])
def test_fit_keeps_a_class_that_a_training_part_lacks(cv, animals):
    X, y = animals(80)
    y[:10] = [f"z{k}" for k in range(10)]
    model = ConformalClassifier(cv=cv).fit(X, y)
    assert len((model.folds_[0].estimator if cv else model.estimator_).classes_) < 13
    assert model.predict_set(X).shape == model.predict_proba(X).shape == (80, 13)
    assert np.array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))


@pytest.mark.parametrize("change", ["fit", "partial_fit", "update_statistics"])
def test_changing_the_tree_afterwards_changes_nothing(change, numbers):
    X, y = numbers(500)
    tree = RuleTreeRegressor(max_depth=2).fit(*numbers(500))
    model = ConformalRegressor(tree).calibrate(X, y)
    before = model.predict(X), model.predict_interval(X)
    getattr(tree, change)(X, y + 100)
    np.testing.assert_equal((model.predict(X), model.predict_interval(X)), before)
    assert np.array_equal(model.calibrate(*numbers(500)).predict(X), tree.predict(X))

    getattr(model.estimator_, change)(X, y)
    with pytest.raises(NotFittedError, match="changed since calibration"):
        model.predict_interval(X)


def test_calibrating_again_keeps_what_fit_trained(numbers):
    tree, (X, y) = RuleTreeRegressor(max_depth=2), numbers(500)
    model = ConformalRegressor(tree, scorer="quantile", groups=None).fit(*numbers(500))
    before = model.predict(X), model.scorer_.table_
    assert model.calibrate(X, y).n_calibration_ == 500
    np.testing.assert_equal((model.predict(X), model.scorer_.table_), before)
    assert tree.get_params() == RuleTreeRegressor(max_depth=2).get_params()
    assert not hasattr(tree, "tree_")


def test_a_failed_calibration_loses_nothing(numbers):
    X, y = numbers(400)
    model = ConformalRegressor().fit(X, y)
    before = model.predict_interval(X)
    with pytest.raises(ValueError, match="y is NaN"):
        model.calibrate(X, np.r_[np.nan, y[1:]])
    with pytest.raises(ValueError, match="2 target"):
        model.calibrate(X, np.c_[y, y])
    assert np.array_equal(model.predict_interval(X), before)


@pytest.mark.parametrize(
    ("options", "arguments", "cause"),
    [
        ({"alpha": 90}, {}, "percentage"),
        ({"alpha": np.nan}, {}, "alpha must"),
        ({"groups": "class"}, {}, "needs a classifier"),
        ({"groups": "leaves"}, {}, "nor a column"),
        ({"groups": np.zeros(60)}, {}, "Pass an array"),
        ({"groups": "leaf", "cv": 3}, {}, "cv=None"),
        ({"groups": "leaf", "estimator": Ridge()}, {}, "single tree"),
        ({"estimator": RuleTreeClassifier()}, {}, "use ConformalClassifier"),
        ({"cv": "prefit"}, {}, "cv takes"),
        ({"cv": "oob"}, {}, "bagged"),
        ({"cv": [([0, 1], [1, 2])]}, {}, "not also train"),
        ({"calibration_size": 25.0}, {}, "calibration_size"),
        ({"bounds": (None, 0)}, {}, "outside bounds"),
        ({"bounds": (1, 0)}, {}, "bounds must"),
        ({"scorer": "aps"}, {}, "serves classification"),
        ({}, {"groups": [1, 2]}, "each of 60 rows"),
        ({}, {"likelihood_ratio": -np.ones(60)}, "not negative"),
        ({"cv": 3}, {"likelihood_ratio": np.ones(60)}, "cv=None"),
    ],
)
def test_bad_settings_name_their_cause(options, arguments, cause, numbers):
    with pytest.raises(ValueError, match=cause):
        ConformalRegressor(**options).fit(*numbers(60), **arguments)


def test_misuse_names_its_cause(numbers, animals):
    X, y = numbers(80)
    with pytest.raises(NotFittedError, match="not calibrated"):
        ConformalRegressor().predict_interval(X)
    with pytest.raises(NotFittedError, match="call fit"):
        ConformalRegressor(Ridge()).calibrate(X, y)
    with pytest.raises(ValueError, match="call fit"):
        ConformalRegressor(Ridge().fit(X, y), cv=3).calibrate(X, y)
    with pytest.raises(ValueError, match="no predict_proba"):
        ConformalClassifier(SVC()).fit(*animals(40))
    with pytest.raises(ValueError, match="calibrated with groups="):
        ConformalRegressor().fit(X, y, groups=np.zeros(80)).predict_interval(X)
    with pytest.raises(ValueError, match="without likelihood_ratio="):
        ConformalRegressor().fit(X, y).predict_interval(X, likelihood_ratio=np.ones(80))
    with pytest.raises(ModelFileError, match="pickle"):
        ConformalRegressor(Ridge()).fit(X, y).to_dict()


@pytest.mark.parametrize(
    "options", [{}, {"cv": KFold(3)}, {"scorer": "quantile"}, {"groups": ["leaf", "site"]}]
)
def test_saving_and_pickling(options, numbers, tmp_path):
    X, y = numbers(2000)
    X = pd.DataFrame({"x": X[:, 0], "site": np.where(X[:, 2] > 0.5, "a", None)})
    model = ConformalRegressor(RuleTreeRegressor(max_depth=1), **options).fit(X, y)
    model.save(tmp_path / "model.json")
    for restored in load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        levels = [0.05, 0.1, 0.4]
        assert np.array_equal(
            restored.predict_interval(X, levels), model.predict_interval(X, levels)
        )
        assert restored.format_rules() == model.format_rules()


@pytest.mark.parametrize(
    ("cv", "name", "value"),
    [
        (None, "leaf", 99),
        (None, "leaf", -1),
        (None, "y", 4),
        (None, "count", 0),
        (None, "count", 2**40),
        (2, "fold", 1),
        (2, "prediction", "nan"),
    ],
)
def test_a_damaged_calibration_is_refused(cv, name, value, animals):
    document = ConformalClassifier(cv=cv).fit(*animals(60)).to_dict()
    document["model"]["state"]["held"][name]["data"][0] = value
    with pytest.raises(ModelFileError, match="damaged"):
        ConformalClassifier.from_dict(document)


def test_marginal_models_describe_themselves_for_export(numbers, animals):
    X, y = numbers(200)
    model = ConformalRegressor(Ridge(), scorer="signed").fit(X, y)
    expected = model.predict(X)[:, None] + model.marginal_offsets()
    assert np.array_equal(model.predict_interval(X), expected)
    with pytest.raises(ValueError, match="per-leaf"):
        ConformalRegressor().fit(X, y).marginal_offsets()
    model = ConformalClassifier(LogisticRegression(), groups="class").fit(*animals(400))
    expected = 1 - model.predict_proba(X) <= model.marginal_thresholds()
    assert np.array_equal(model.predict_set(X), expected)


def test_refitting_a_frozen_estimator_leaves_the_calibrated_model_alone(numbers):
    X, y = numbers(100)
    ridge = Ridge().fit(*numbers(50))
    model = ConformalRegressor(FrozenEstimator(ridge)).fit(X, y)
    before = model.predict_interval(X)
    ridge.fit(X, y + 100)
    assert np.array_equal(model.predict_interval(X), before)


def test_bands_as_groups_are_saved(numbers):
    X, y = numbers(200)
    bands = pd.cut(X[:, 0], [0, 0.5, 1])
    model = ConformalRegressor(RuleTreeRegressor(max_depth=1)).fit(X, y, groups=bands)
    loaded = ConformalRegressor.from_dict(model.to_dict()).predict_interval(X, groups=bands)
    assert np.isfinite(loaded).all()
    assert np.array_equal(loaded, model.predict_interval(X, groups=bands))


def test_calibration_names_what_it_cannot_take(animals):
    X, y = animals(40)
    with pytest.raises(ValueError, match="one column of labels"):
        ConformalClassifier(RuleTreeClassifier().fit(X, np.column_stack([y, y]))).calibrate(X, y)
    with pytest.raises(ValueError, match="0 sample"):
        ConformalRegressor(Ridge().fit(X, X[:, 0])).calibrate(X[:0], [])


def test_a_branch_without_training_rows_can_be_calibrated(numbers):
    X, y = numbers(100)
    tree = RuleTreeRegressor(max_depth=2).fit(X, y)
    right = tree.decision_path(X).toarray()[:, 2] > 0
    branch = tree.update_statistics(X[right], y[right]).subtree("Rl")
    model = ConformalRegressor(branch).calibrate(*numbers(100))
    assert np.isfinite(model.predict_interval(X)).all()


def test_each_row_is_explained_by_a_rule_that_prints_its_interval(numbers):
    X, y = numbers(400)
    model = ConformalRegressor(RuleTreeRegressor(max_depth=1)).fit(X, 1e6 + y / 100)
    for rule, (low, high) in zip(model.explain(X[:9]), model.predict_interval(X[:9]), strict=True):
        assert rule.annotations["interval"] == (low, high)
        printed = rule.note.partition("[")[2].partition("]")[0].split(", ")
        assert np.array(printed, float) == pytest.approx([low, high], abs=(high - low) / 100)
