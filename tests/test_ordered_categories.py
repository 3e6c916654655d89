"""Every way of growing trees splits an ordered category as it would its ranks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from stumpworks import RuleTreeRegressor

GRADES = ["poor", "fair", "good", "fine", "best"]
RANKS = np.tile(np.arange(5), 30)
X = pd.DataFrame({"grade": pd.Categorical.from_codes(RANKS, GRADES, ordered=True)})
Y = np.array([0.0, 9, 1, 7, 3])[RANKS]


@pytest.mark.parametrize("search", ["greedy", "lookahead", "optimal"])
def test_a_search_keeps_the_order(search):
    tree = RuleTreeRegressor(max_depth=2, search=search)
    expected = clone(tree).fit(RANKS[:, None], Y).predict(RANKS[:, None])
    np.testing.assert_allclose(tree.fit(X, Y).predict(X), expected)
    assert not tree.tree_.n_levels.any()
