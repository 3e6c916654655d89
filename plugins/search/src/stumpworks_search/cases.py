"""The reference cases of the distilled and the isotonic search."""

import numpy as np

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case


def distilled() -> ReferenceCase:
    """Return a classifier of three leaves."""
    return sample_case(RuleTreeClassifier(max_leaf_nodes=3, search="distilled"))


def isotonic() -> ReferenceCase:
    """Return a regressor whose target dips where it is not allowed to."""
    X = np.random.default_rng(0).random((120, 2)).round(3)
    tree = RuleTreeRegressor(max_leaf_nodes=6, monotonic_cst=[1, 0], search="isotonic")
    return ReferenceCase(tree, X, 2 * X[:, 0] + np.sin(9 * X[:, 0]) + X[:, 1])
