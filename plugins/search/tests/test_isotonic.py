from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.isotonic import IsotonicRegression

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_search import IsotonicSearch


def awkward(seed):
    rng = np.random.default_rng(seed)
    up, down, free = rng.integers(0, 6, (3, 300)).astype(float)
    job, owner = rng.choice([*"abc"], 300), rng.choice(["no", "yes"], 300)
    y = np.sin(up * free) - 0.2 * down + (job == "a") * up / 3 + (owner == "no") * np.cos(down)
    up[rng.random(300) < 0.1] = free[rng.random(300) < 0.1] = np.nan
    return pl.DataFrame({"up": up, "down": down, "free": free, "job": job, "owner": owner}), y


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10_000),
    leaves=st.integers(2, 24),
    search=st.sampled_from(["greedy", "isotonic", "lookahead", IsotonicSearch("lookahead")]),
    option=st.sampled_from([{}, {}, {"ccp_alpha": 0.01}, {"shrinkage": 30}, {"refine": True}]),
    is_classes=st.booleans(),
)
def test_every_possible_row_keeps_the_constraints(seed, leaves, search, option, is_classes):
    (X, y), kind = awkward(seed), RuleTreeClassifier if is_classes else RuleTreeRegressor
    tree = kind(max_leaf_nodes=leaves, monotonic_cst={"up": 1, "down": -1}, search=search, **option)
    if search != "greedy" and option.keys() - {"refine"}:
        with pytest.raises(ValueError, match="needs the greedy search"):
            tree.fit(X, y > 0)
        return
    tree.fit(X, y > 0 if is_classes else y)
    numbers = [*np.arange(-0.5, 6, 0.5), np.nan]
    axes = numbers, numbers, numbers, [*"abc", "new", None], ["no", "yes", "new", None]
    grid = pl.DataFrame(list(product(*axes)), schema=X.schema, orient="row")
    values = tree.predict_proba(grid)[:, 1] if is_classes else tree.predict(grid)
    values = values.reshape([len(axis) for axis in axes])
    assert (np.diff(values[:-1], axis=0) >= 0).all()
    assert (np.diff(values[:, :-1], axis=1) <= 0).all()


def test_one_column_gives_the_isotonic_regression():
    rng = np.random.default_rng(0)
    X, weight = rng.random((80, 1)), rng.uniform(0.5, 2, 80)
    y = 1e6 + X[:, 0] + rng.normal(size=80) / 3
    tree = RuleTreeRegressor(monotonic_cst=[1], search="isotonic").fit(X, y, weight)
    expected = IsotonicRegression().fit_transform(X[:, 0], y, sample_weight=weight)
    np.testing.assert_allclose(tree.predict(X) - 1e6, expected - 1e6, atol=1e-8)


def test_a_monotonic_tree_that_bounds_rule_out_is_kept():
    X = np.array([*product([0, 1], repeat=2)] * 5)
    y = np.select([X[:, 0] + X[:, 1] == 2, X[:, 0] == 1, X[:, 1] == 1], [30, 25, 22], 0)
    bounded = RuleTreeRegressor(monotonic_cst=[1, 1])
    assert bounded.fit(X, y).score(X, y) < 0.99
    assert bounded.set_params(search="isotonic").fit(X, y).score(X, y) == 1


def test_too_many_leaves_are_refused():
    X = np.arange(300.0)[:, None]
    with pytest.raises(ValueError, match="max_leaf_nodes <= 128"):
        RuleTreeRegressor(monotonic_cst=[1], search="isotonic").fit(X, X[:, 0])
