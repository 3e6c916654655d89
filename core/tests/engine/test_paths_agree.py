"""The compiled loop, the threads and the general grower all make one tree."""

import numpy as np
import pytest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump


class GeneralAxis(Stump):
    """The same as ``axis``, but fitted node by node like a stranger's stump."""


def make(rows, criterion):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows, 8)).round(2)
    X[:, 5:7] = rng.integers(12, size=(rows, 2))
    y = X[:, 0] * X[:, 1] + X[:, 5] % 3 + rng.normal(size=rows)
    X[rng.random(X.shape) < 0.05] = np.nan
    if criterion in ("gini", "entropy"):
        return RuleTreeClassifier, X, np.digitize(y, [0, 1, 2])
    return RuleTreeRegressor, X, np.exp(y / 3)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
@pytest.mark.parametrize("limits", [{"min_samples_leaf": 4}, {"max_leaf_nodes": 20}], ids=str)
def test_the_general_grower_makes_the_compiled_tree(criterion, limits):
    kind, X, y = make(300, criterion)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    params = {"criterion": criterion, "categorical_features": [5, 6], **limits}
    fast = kind(**params).fit(X, y, weights)
    for stumps in GeneralAxis(), ["axis", GeneralAxis()]:
        slow = kind(base_stumps=stumps, **params).fit(X, y, weights)
        assert slow.list_rules() == fast.list_rules()
        assert np.array_equal(slow.apply(X), fast.apply(X))


@pytest.mark.parametrize("size", [1, 100])
def test_a_stump_routes_rows_alike_in_blocks(monkeypatch, size):
    kind, X, y = make(300, "gini")
    fast = kind(max_leaf_nodes=8).fit(X, y)
    monkeypatch.setattr("stumpworks.tree.tree._VALUES_AT_ONCE", size)
    slow = kind(max_leaf_nodes=8, base_stumps=GeneralAxis()).fit(X, y)
    assert slow.tree_.stumps
    assert np.array_equal(slow.apply(X), fast.apply(X))


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
@pytest.mark.parametrize(
    "limits",
    [{"max_depth": 11}, {"max_leaf_nodes": 40}, {"max_features": 3, "max_depth": 9}],
    ids=str,
)
def test_the_tree_does_not_depend_on_the_number_of_threads(criterion, limits):
    kind, X, y = make(60_000, criterion)
    params = {"criterion": criterion, "categorical_features": [5, 6], "random_state": 0, **limits}
    one, three = (kind(n_jobs=n, **params).fit(X, y) for n in (1, 3))
    np.testing.assert_equal(vars(three.tree_.subtree()), vars(one.tree_.subtree()))
    assert np.array_equal(three.predict(X), one.predict(X))
    counts = np.bincount(one.apply(X), minlength=len(one.tree_))
    assert np.array_equal(counts, one.tree_.n_samples * one.tree_.is_leaf)


def test_memory_layout_and_precision_do_not_matter():
    kind, X, y = make(500, "gini")
    X = X.astype(np.float32)
    expected = kind().fit(X.astype(float), y)
    for form in X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2]:
        assert kind().fit(form, y).list_rules() == expected.list_rules()
        assert np.array_equal(expected.predict(form), y)
