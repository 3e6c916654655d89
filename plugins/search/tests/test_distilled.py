import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from stumpworks import RuleTreeClassifier, RuleTreeRegressor


def smooth(seed, n):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    return X, X[:, :3].sum(axis=1) + rng.logistic(size=n) > 1


def test_it_ranks_new_rows_better_than_a_greedy_tree_of_its_size():
    X, y = smooth(99, 5000)
    scores = {
        search: [
            roc_auc_score(y, tree.fit(*smooth(seed, 300)).predict_proba(X)[:, 1])
            for seed in range(5)
        ]
        for search in ("greedy", "distilled")
        for tree in [RuleTreeClassifier(max_leaf_nodes=12, min_samples_leaf=5, search=search)]
    }
    assert np.mean(scores["distilled"]) > np.mean(scores["greedy"]) + 0.02


def test_counts_and_limits_are_those_of_the_real_rows():
    X, y = smooth(0, 300)
    tree = RuleTreeClassifier(max_leaf_nodes=12, min_samples_leaf=20, search="distilled").fit(X, y)
    for rule in tree.list_rules():
        own = y[tree.apply(X) == rule.leaf]
        assert rule.n_samples == len(own) >= 20
        assert rule.observed[1] == pytest.approx(own.mean())


def test_monotonic_constraints_hold_against_the_data():
    X, y = smooth(0, 400)
    tree = RuleTreeClassifier(
        max_leaf_nodes=16,
        min_samples_leaf=10,
        monotonic_cst=[1, -1, 0, 1, 0, 0],
        search="distilled",
    ).fit(X, y)
    for column, sign in (0, 1), (1, -1), (3, 1):
        moved = X + 0.7 * sign * np.eye(6)[column]
        assert (tree.predict_proba(moved)[:, 1] >= tree.predict_proba(X)[:, 1]).all()


def test_regression_is_refused_by_name():
    X, y = smooth(0, 50)
    with pytest.raises(ValueError, match="distilled"):
        RuleTreeRegressor(search="distilled").fit(X, y * 1.0)
