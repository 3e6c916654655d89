"""Every way of growing trees splits an ordered category as it would its ranks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from stumpworks import RuleTreeRegressor, load
from stumpworks_ensembles import AdditiveRegressor, BoostingRegressor, ForestRegressor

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


@pytest.mark.parametrize(
    "model",
    [
        RuleTreeRegressor(max_leaf_nodes=3, leaf_model="linear"),
        RuleTreeRegressor(max_leaf_nodes=6, base_stumps="oblique"),
        AdditiveRegressor(n_estimators=5, random_state=0),
        BoostingRegressor(n_estimators=5, random_state=0),
        ForestRegressor(n_estimators=5, random_state=0),
    ],
)
def test_a_saved_model_answers_alike(model, tmp_path):
    rng = np.random.default_rng(0)
    table = X.assign(age=rng.integers(0, 50, len(X)), smoker=rng.random(len(X)) < 0.7)
    model = clone(model).fit(table, Y + 9 * table.smoker + table.age / 10)
    model.save(tmp_path / "model.json")
    new = pd.concat([table.astype({"grade": str}), table.assign(grade="odd")])
    assert (load(tmp_path / "model.json").predict(new) == model.predict(new)).all()
    assert model.predict(table).std() > 0
