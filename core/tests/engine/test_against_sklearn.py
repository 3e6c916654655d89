"""On numeric data without ties, the trees are scikit-learn's."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from stumpworks import RuleTreeClassifier, RuleTreeRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 5)).astype(np.float32).astype(float)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=600)
WEIGHTS = rng.uniform(0.5, 2, 600)  # Weights that are not round leave no two gains equal.
TARGETS = {
    "gini": np.digitize(SIGNAL, [-1, 0, 1]),
    "entropy": SIGNAL > 0,
    "log_loss": np.column_stack([SIGNAL > 0, np.digitize(SIGNAL + X[:, 3], [-1, 1])]),
    "squared_error": np.column_stack([SIGNAL, X[:, 3] + rng.normal(size=600)]),
    "absolute_error": SIGNAL,
    "poisson": np.exp(SIGNAL / 2),
}


def assert_same_trees(y, weights=WEIGHTS, **params):
    numeric = y.dtype.kind == "f"
    ours = (RuleTreeRegressor if numeric else RuleTreeClassifier)(**params).fit(X, y, weights)
    peer = DecisionTreeRegressor if numeric else DecisionTreeClassifier
    theirs = peer(random_state=0, **params).fit(X, y, weights)
    pairs = set(zip(ours.apply(X), theirs.apply(X), strict=True))
    assert len(pairs) == ours.get_n_leaves() == theirs.get_n_leaves() > 2
    assert ours.get_depth() == theirs.get_depth()
    np.testing.assert_allclose(ours.predict(X) * 1.0, theirs.predict(X) * 1.0)
    return ours, theirs


@pytest.mark.parametrize("criterion", TARGETS)
@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 11},
        {"min_samples_leaf": 25},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.06},
        {"min_impurity_decrease": 0.008, "min_samples_leaf": 10},
        {"ccp_alpha": 0.008, "min_samples_leaf": 10},
    ],
    ids=str,
)
def test_the_partition_is_the_same(criterion, params):
    assert_same_trees(TARGETS[criterion], criterion=criterion, **params)


def test_without_weights_at_full_depth():
    assert_same_trees(SIGNAL, weights=None)


@pytest.mark.parametrize("criterion", ["entropy", "absolute_error", "poisson"])
def test_monotonic_constraints(criterion):
    constraints = {"monotonic_cst": [1, -1, 0, 0, 1], "min_samples_leaf": 20, "max_depth": 4}
    assert_same_trees(TARGETS[criterion], criterion=criterion, **constraints)


def test_class_weights_probabilities_and_importances():
    weights = {0: 3, 1: 1, 2: 0.5, 3: 2}
    ours, theirs = assert_same_trees(TARGETS["gini"], class_weight=weights, max_depth=3)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert (ours.decision_path(X).sum(axis=1) == theirs.decision_path(X).sum(axis=1)).all()
