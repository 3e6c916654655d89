"""A tree displays itself."""

import numpy as np

from stumpworks import RuleTreeRegressor
from stumpworks_conformal import ConformalRegressor


def test_a_fitted_tree_is_a_picture_and_an_unfitted_one_is_not():
    X = np.arange(200.0)[:, None]
    tree = RuleTreeRegressor(max_leaf_nodes=2)
    for model in ConformalRegressor(tree), tree:
        assert "image/svg+xml" not in model._repr_mimebundle_()
        shown = model.fit(X, X[:, 0] > 99)._repr_mimebundle_()
        assert shown["text/html"].lstrip().startswith("<svg")
        assert shown["text/plain"] == repr(model)
