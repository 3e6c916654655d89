"""Comparison ignores rounding and nothing else, at any scale."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeRegressor
from stumpworks.testing import sample_data
from stumpworks.testing.comparing import model_difference, output_difference


@settings(derandomize=True, deadline=None, max_examples=25)
@given(exponent=st.integers(-30, 30), row=st.integers(0, 47), seed=st.integers(0, 99))
def test_another_order_of_sums_is_no_difference_but_another_target_is(exponent, row, seed):
    X, y = sample_data("regression", seed=seed)
    y *= 10.0**exponent
    tree = RuleTreeRegressor(max_depth=2).fit(X, y)
    assert model_difference(tree, RuleTreeRegressor(max_depth=2).fit(X[::-1], y[::-1])) is None
    y[row] += 1e-4 * 10.0**exponent
    assert "node 0 (R)" in model_difference(tree, RuleTreeRegressor(max_depth=2).fit(X, y))


def test_infinite_intervals_and_sets_are_compared_by_row():
    old = {"predict_interval": np.array([[-np.inf, np.inf], [0, 1]]), "predict_set": np.eye(2) > 0}
    assert output_difference(old, old) is None
    new = {"predict_interval": np.array([[-np.inf, 1e300], [0, 1]]), "predict_set": np.tri(2) > 0}
    difference = output_difference(old, new)
    assert "predict_interval differs on 1 of 2 rows, [0]" in difference
    assert "predict_set differs on 1 of 2 rows, [1]" in difference
