import numpy as np

from stumpworks import RuleTreeRegressor


def test_a_long_table_gets_the_predictions_of_its_parts():
    X = np.random.default_rng(0).normal(size=(300_000, 2))
    model = RuleTreeRegressor(max_leaf_nodes=3, leaf_model="linear")
    model.fit(X[:500], np.abs(X[:500, 0]) + X[:500, 1])
    parts = [model.predict(part) for part in np.split(X, 10)]
    assert (model.predict(X) == np.concatenate(parts)).all()
