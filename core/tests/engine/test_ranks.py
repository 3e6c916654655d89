"""Keys sorted on demand make the same tree as keys kept partitioned."""

import numpy as np
import pytest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.engine import preparing


@pytest.mark.parametrize("kind", [RuleTreeClassifier, RuleTreeRegressor])
@pytest.mark.parametrize("params", [{}, {"n_jobs": 3}, {"max_bins": 9}], ids=str)
def test_ranks_make_the_same_tree(kind, params, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 24))
    X[:, :8], X[:, 8:11], X[:, 11] = X[:, :8].round(1), rng.integers(9, size=(9000, 3)), 1
    y = np.digitize(X[:, 0] * X[:, 20] + X[:, 8] % 2 + rng.normal(size=9000), [0, 1])
    X[rng.random(X.shape) < 0.05] = np.nan
    trees = []
    for cost in 0, np.inf:
        monkeypatch.setattr(preparing, "_KEYS_PER_SORTED_KEY", cost)
        model = kind(max_features=3, categorical_features=[8, 9, 10], random_state=0, **params)
        trees.append(vars(model.fit(X, y).tree_.subtree()))
    np.testing.assert_equal(*trees)
