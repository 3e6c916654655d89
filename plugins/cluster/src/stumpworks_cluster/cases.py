"""The reference cases."""

import numpy as np

from stumpworks.testing import ReferenceCase, sample_case, sample_data
from stumpworks_cluster.models import (
    RuleTreeCluster,
    RuleTreeClusterClassifier,
    RuleTreeClusterRegressor,
)


def numbers() -> ReferenceCase:
    """Return a tree that the BIC stops, on numbers with missing values."""
    X, y = sample_data()
    X[:, :3] += 8 * np.eye(3)[y]
    X[::11, 1] = np.nan
    return ReferenceCase(RuleTreeCluster(), X.round(2))


def categories() -> ReferenceCase:
    """Return a tree on categories alone, fitted to both components at once."""
    model = RuleTreeCluster(
        max_leaf_nodes=3, component_split="joint", bic_eps=None, categorical_features=[0, 1, 2]
    )
    return ReferenceCase(model, sample_data()[0][:, :3] // 1.5)


def mixed() -> ReferenceCase:
    """Return a tree on numbers and a category, whose splits compete by their BIC."""
    model = RuleTreeCluster(max_depth=2, clus_impurity="bic", bic_eps=0.5, categorical_features=[4])
    return ReferenceCase(model, sample_data()[0])


def classifier() -> ReferenceCase:
    """Return the classifier form."""
    return sample_case(RuleTreeClusterClassifier(max_leaf_nodes=3, bic_eps=None))


def regressor() -> ReferenceCase:
    """Return the regressor form."""
    return sample_case(RuleTreeClusterRegressor(max_leaf_nodes=3, bic_eps=None))
