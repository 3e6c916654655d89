"""Blanking a column's commonest, least value changes no tree."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.engine import preparing

TASKS = {
    "two classes": (RuleTreeClassifier, "gini", lambda y: y > 0.5),
    "four classes": (RuleTreeClassifier, "gini", lambda y: np.digitize(y, [-1, 0, 1])),
    "entropy": (RuleTreeClassifier, "entropy", lambda y: np.digitize(y, [-1, 0, 1])),
    "many classes": (RuleTreeClassifier, "entropy", lambda y: (y * 5).astype(int) % 16),
    "two labels": (RuleTreeClassifier, "gini", lambda y: np.column_stack([y > 0, y > 1])),
    "a number": (RuleTreeRegressor, "squared_error", lambda y: y + 1e6),
    "two numbers": (RuleTreeRegressor, "squared_error", lambda y: np.column_stack([y, y**2])),
    "counts": (RuleTreeRegressor, "poisson", lambda y: np.abs(y).round()),
}
LIMITS = [{}, {"max_leaf_nodes": 9}, {"min_samples_leaf": 5}, {"max_features": 3}, {"max_bins": 4}]


def make(rows, seed):
    rng = np.random.default_rng(seed)
    X = 1.0 * (rng.random((rows, 8)) < [0.05, 0.2, 0.5, 0.9, 0.3, 0.3, 1, 0.3])
    X[:, 4:] *= rng.exponential(size=(rows, 4)).round(1)
    y = X[:, 0] * 2 - X[:, 1] + X[:, 2] * X[:, 4] + X[:, 7] + rng.normal(size=rows)
    X[rng.random(rows) < 0.1, 7] = np.nan
    return X, y


def assert_same_without_fills(model, *data):
    sparse = model.fit(*data).tree_
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparing, "write_fills", lambda *_: None)
        plain = model.fit(*data).tree_
    np.testing.assert_equal(vars(sparse.subtree()), vars(plain.subtree()))


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    task=st.sampled_from(list(TASKS)),
    seed=st.integers(0, 999),
    rows=st.integers(20, 300),
    weighted=st.booleans(),
    limits=st.sampled_from(LIMITS),
)
def test_fills_change_no_tree(task, seed, rows, weighted, limits):
    (kind, criterion, encode), (X, y) = TASKS[task], make(rows, seed)
    weight = np.random.default_rng(seed).uniform(0.1, 3, rows) if weighted else None
    model = kind(criterion=criterion, random_state=0, **limits)
    assert_same_without_fills(model, X, encode(y), weight)


@pytest.mark.parametrize("task", ["two classes", "four classes", "a number"])
def test_fills_change_no_tree_that_sorts_from_ranks(task):
    kind, criterion, encode = TASKS[task]
    tables = [make(500, seed) for seed in range(4)]
    X, y = np.hstack([X for X, _ in tables]), sum(y for _, y in tables)
    model = kind(criterion=criterion, max_features=3, random_state=0)
    assert_same_without_fills(model, X, encode(y))


def test_threads_share_sparse_columns():
    X, y = make(60_000, 0)
    assert_same_without_fills(RuleTreeRegressor(max_depth=12, n_jobs=3), X, y)
