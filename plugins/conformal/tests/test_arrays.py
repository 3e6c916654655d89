import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from stumpworks import load
from stumpworks_conformal import (
    CalibrationWarning,
    SplitConformal,
    SplitConformalClassifier,
    empirical_coverage_classification,
    empirical_coverage_regression,
)


def test_intervals_for_one_value_and_a_batch():
    model = SplitConformal().calibrate(np.zeros(9), pd.Series([1, -2, 3, -4, 5, -6, 7, -8, 9]))
    assert model.calibration_scores.tolist() == list(range(1, 10))
    assert model.quantile(0.2) == 8
    assert model.predict_interval(3, 0.2).tolist() == [-5, 11]
    assert model.predict_interval([[0], [1]], 0.5).tolist() == [[-5, 5], [-4, 6]]
    assert model.predict_interval([], 0.5).shape == (0, 2)
    assert model.predict_and_evaluate([0, 0, 0, 0], [5, -5, 0, 5.1], 0.5)[1] == 0.75
    assert model.calibrate([0], [2]).quantile(0.5) == 2


def test_later_changes_to_the_arrays_change_nothing():
    predictions, actuals = np.zeros(9), np.ones(9)
    model = SplitConformal().calibrate(predictions, actuals)
    predictions += 5
    actuals -= 9
    assert model.quantile(0.1) == 1


def test_signed_residuals_need_nineteen_rows():
    model = SplitConformal("signed").calibrate(np.zeros(18), np.arange(18))
    with pytest.warns(CalibrationWarning, match="needs 19 calibration rows.* has 18"):
        assert model.predict_interval(0, 0.1).tolist() == [-np.inf, np.inf]
    assert model.calibrate(np.zeros(19), np.arange(19)).predict_interval(0, 0.1).tolist() == [0, 18]


def test_too_few_rows_give_full_sets_and_a_warning():
    model = SplitConformalClassifier(2).calibrate([[1, 0]] * 10, [0] * 10)
    with pytest.warns(CalibrationWarning, match="needs 19"):
        assert model.predict_set([1, 0], 0.05).all()


def test_a_class_that_ties_with_the_threshold_is_in_the_set():
    model = SplitConformalClassifier().calibrate([[0.3, 0.7]] * 9, [0] * 9)
    assert model.quantile(0.1) == 1 - 0.3
    sets, coverage = model.predict_and_evaluate([[0.3, 0.7], [0.2, 0.8]], [0, 0], 0.1)
    assert sets.tolist() == [[True, True], [False, True]]
    assert coverage == 0.5


def test_empirical_coverage():
    assert empirical_coverage_regression([[0, 1], [0, 1]], [1, 2]) == 0.5
    assert empirical_coverage_classification([[True, False]] * 4, [0, 0, 0, 1]) == 0.75
    assert empirical_coverage_regression([], []) == empirical_coverage_classification([], []) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: SplitConformal().calibrate([1, 2], [1]), "same length"),
        (lambda: SplitConformal().calibrate([], []), "at least one"),
        (lambda: SplitConformal().calibrate([1, 2], [1, np.nan]), "NaN or infinite at position 1"),
        (lambda: SplitConformal().calibrate([[1, 2]], [1]), "one prediction a row"),
        (lambda: SplitConformal().calibrate([1], [1]).predict_interval(np.nan, 0.5), "NaN"),
        (lambda: SplitConformal("lac").calibrate([1], [1]), "serves classification"),
        (lambda: SplitConformal("relative").calibrate([0], [1]), "floor="),
        (lambda: SplitConformal("quantile").calibrate([0], [1]), "two columns"),
        (lambda: SplitConformalClassifier().calibrate([[1, 0]], [2]), "label 2"),
        (lambda: SplitConformalClassifier().calibrate([[1, 0]], [-1]), "label -1"),
        (lambda: SplitConformalClassifier().calibrate([[1, 0]], [0, 1]), "1 rows"),
        (lambda: SplitConformalClassifier(3).calibrate([[1, 0]], [0]), r"\(rows, 3\)"),
        (lambda: SplitConformalClassifier().calibrate([[2, -1]], [0]), "softmax"),
        (lambda: SplitConformalClassifier().calibrate([[np.nan, 1]], [1]), "NaN"),
        (lambda: SplitConformalClassifier().calibrate([[1, 0]], [0]).predict_set([1]), "rows, 2"),
        (lambda: empirical_coverage_regression([[0, 1]], [1, 2]), "one interval"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_use_before_calibration_is_an_error():
    for call in (
        SplitConformal().quantile,
        lambda: SplitConformal().predict_interval(1),
        lambda: SplitConformalClassifier().predict_set([1, 0]),
    ):
        with pytest.raises(NotFittedError, match="not calibrated"):
            call()


def test_saving(tmp_path, rng):
    bands = np.sort(rng.normal(size=(30, 2)))
    model = SplitConformal("quantile").calibrate(bands, rng.normal(size=30))
    model.save(tmp_path / "model.json")
    restored = load(tmp_path / "model.json")
    assert np.array_equal(restored.predict_interval(bands), model.predict_interval(bands))


def test_several_alphas_add_a_last_axis(rng):
    numbers = SplitConformal().calibrate(np.zeros(9), range(1, 10))
    assert numbers.predict_interval([0], [0.2, 0.5]).tolist() == [[[-8, -5], [8, 5]]]
    chances = rng.dirichlet([1, 1, 1], 40)
    classes = SplitConformalClassifier().calibrate(chances, chances.argmax(axis=1))
    each = [classes.predict_set(chances, alpha) for alpha in (0.1, 0.5)]
    assert np.array_equal(classes.predict_set(chances, [0.1, 0.5]), np.stack(each, axis=-1))
    with pytest.raises(ValueError, match="one number here"):
        numbers.predict_and_evaluate([0, 0], [0, 0], [0.2, 0.5])


def test_evaluation_takes_what_prediction_takes():
    numbers = SplitConformal().calibrate(np.zeros(9), range(1, 10))
    assert numbers.predict_and_evaluate([[0], [0]], [[1], [20]])[1] == 0.5
    classes = SplitConformalClassifier().calibrate([[0.3, 0.7]] * 9, [1] * 9)
    assert classes.predict_and_evaluate([0.3, 0.7], 1)[1] == 1
    assert classes.predict_and_evaluate([], [])[0].shape == (0, 2)


def test_a_masked_value_is_missing():
    with pytest.raises(ValueError, match="NaN"):
        SplitConformal().calibrate([0, 0], np.ma.masked_equal([1, -999], -999))
