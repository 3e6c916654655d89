"""Precision, thresholds and ties."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import round_threshold

seeded = settings(derandomize=True, deadline=None, database=None)
floats = st.floats(allow_nan=False, allow_infinity=False)


def column(*values):
    return np.array(values, dtype=float)[:, None]


@pytest.mark.parametrize(
    ("low", "high", "rule"),
    [
        (0, 2e-9, "X_0 <= 1e-09"),
        (1e-6, 3e-6, "X_0 <= 2e-06"),
        (1700000000, 1700000001, "X_0 <= 1700000000.5"),
        (1.9, 3.0, "X_0 <= 2.45"),
        (0.1234567, 0.7654321, "X_0 <= 0.4444"),
        (1e-300, 2e-300, "X_0 <= 1.5e-300"),
        (1.0, np.nextafter(1, 2), "X_0 <= 1"),
    ],
)
def test_close_values_are_told_apart_by_a_short_threshold(low, high, rule):
    model = RuleTreeClassifier().fit(column(low, high), [0, 1])
    assert model.predict(column(low, high)).tolist() == [0, 1]
    assert model.get_rules()["textual_rule"] == rule


@seeded
@given(floats, floats)
def test_a_threshold_lies_in_the_middle_half_of_its_gap(a, b):
    low, high = sorted((a, b))
    if low < high:
        threshold, rounding = round_threshold(low, high), 2 * np.spacing(max(-low, high) / 2) * 2
        assert low <= threshold < high
        assert abs(threshold - (low / 2 + high / 2)) <= high / 4 - low / 4 + rounding


@seeded
@given(st.lists(floats | st.floats(1, 1 + 1e-13), min_size=2, max_size=60))
def test_any_floats_are_sorted_exactly(values):
    ranks = np.unique(values, return_inverse=True)[1]
    model = RuleTreeRegressor().fit(column(*values), ranks)
    assert model.predict(column(*values)).tolist() == ranks.tolist()


def test_a_long_column_that_differs_only_in_its_last_digits():
    ranks = np.random.default_rng(0).permutation(3000)
    X = np.append(1 + ranks * 2.0**-52, [np.nan, np.nan])[:, None]
    y = np.append(ranks, [-1, -1])
    assert np.array_equal(RuleTreeRegressor().fit(X, y).predict(X), y)


def test_a_value_on_the_threshold_goes_left():
    model = RuleTreeClassifier().fit(column(0, 1), [0, 1])
    assert model.predict(column(0.5, 0.5 + 1e-12)).tolist() == [0, 1]


def test_tiny_targets_are_predicted_exactly():
    y = [0, 0, 1e-9, 1e-9]
    model = RuleTreeRegressor().fit(column(0, 1, 2, 3), y)
    assert model.predict(column(0, 1, 2, 3)).tolist() == y
    assert model.get_rules()["textual_rule"] == "X_0 <= 1.5"


@pytest.mark.parametrize(("scale", "shift"), [(1e-40, 0), (1e40, 0), (1, 2.0**45), (-3, 7)])
def test_scaling_or_shifting_the_target_keeps_the_tree(scale, shift):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 4)), rng.integers(50, size=300)
    plain, moved = (RuleTreeRegressor().fit(X, target) for target in (y, y * scale + shift))
    assert [r.conditions for r in moved.list_rules()] == [r.conditions for r in plain.list_rules()]


def test_the_first_column_and_lowest_threshold_win_a_tie():
    twins = RuleTreeClassifier().fit(np.tile(column(0, 0, 1, 1), 2), [0, 0, 1, 1])
    assert twins.get_rules()["textual_rule"] == "X_0 <= 0.5"
    ends = RuleTreeClassifier().fit(column(0, 1, 2, 3), [1, 0, 0, 1])
    assert ends.get_rules()["textual_rule"] == "X_0 <= 0.5"


def test_gains_that_differ_only_by_rounding_are_tied():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=50), rng.normal(size=50)
        for X in np.column_stack([x, -x]), np.column_stack([-x, x]):  # Summed in opposite orders.
            assert RuleTreeRegressor().fit(X, y).tree_.used_columns == [0]


def test_missing_values_have_right_statistics():
    X = column(np.nan, np.nan, 1, 2, 3)
    model = RuleTreeRegressor().fit(X, [0, 2, 5, 6, 7])
    assert model.predict(X).tolist() == [1, 1, 5, 6, 7]
    assert {rule.prediction: rule.impurity for rule in model.list_rules()} == {
        1: 1,
        5: 0,
        6: 0,
        7: 0,
    }


def test_a_constant_target_gives_one_leaf():
    X = column(1, 2, 3)
    assert RuleTreeRegressor().fit(X, [0.1] * 3).predict(X).tolist() == [0.1] * 3
    model = RuleTreeClassifier().fit(X, [7, 7, 7])
    assert (model.get_n_leaves(), model.predict(X).tolist()) == (1, [7, 7, 7])
    assert model.predict_proba(X).tolist() == [[1.0]] * 3
    assert model.feature_importances_.tolist() == [0]


def test_a_split_without_gain_is_made_so_that_xor_is_learned():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert RuleTreeClassifier().fit(X, y).predict(X).tolist() == y
