"""The reference cases, which hold each stump's behaviour and saved form still."""

from functools import partial
from typing import Any

import numpy as np

from stumpworks import MODEL_TYPE_REG, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case, sample_data


def _plain(tree: Any, stump: str, n_rows: int = 36) -> ReferenceCase:
    return sample_case(tree(base_stumps=stump, max_depth=2, random_state=0), n_rows=n_rows)


def _mixed(stump: str) -> ReferenceCase:
    """Make a weighted case with a category and missing values."""
    X, y = sample_data(MODEL_TYPE_REG, n_rows=72)
    y = y / 4 + X[:, 1] + 2 * X[:, 4]
    X[::13, 1] = np.nan
    tree = RuleTreeRegressor(
        base_stumps=stump, max_depth=2, categorical_features=[4], random_state=0
    )
    return ReferenceCase(tree, X[:60], y[:60], X[60:], {"sample_weight": np.arange(60) % 3 + 1})


oblique = partial(_plain, RuleTreeClassifier, "oblique", 90)
householder = partial(_plain, RuleTreeRegressor, "householder")
bivariate = partial(_plain, RuleTreeClassifier, "bivariate")
pivot = partial(_plain, RuleTreeClassifier, "pivot")
multi_pivot = partial(_plain, RuleTreeClassifier, "multi-pivot")
oblique_pivot = partial(_plain, RuleTreeRegressor, "oblique-pivot")
multi_oblique_pivot = partial(_plain, RuleTreeRegressor, "multi-oblique-pivot")
partial_pivot = partial(_plain, RuleTreeRegressor, "partial-pivot")
partial_proximity = partial(_plain, RuleTreeClassifier, "partial-proximity")
mixed_sums = partial(_mixed, "oblique")
mixed_distances = partial(_mixed, "pivot")
