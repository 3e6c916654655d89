"""The reference cases: each model with a few small trees."""

from typing import Any

from stumpworks import RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case
from stumpworks_ensembles.additive import AdditiveClassifier, AdditiveRegressor
from stumpworks_ensembles.boosting import BoostingClassifier, BoostingRegressor
from stumpworks_ensembles.forest import ForestClassifier, ForestRegressor

_SMALL: dict[str, Any] = {"min_samples_leaf": 3, "max_leaf_nodes": 3, "random_state": 0}


def forest_classifier() -> ReferenceCase:
    """Return a forest that draws rows and columns."""
    return sample_case(ForestClassifier(3, **_SMALL))


def forest_regressor() -> ReferenceCase:
    """Return a forest on binned columns."""
    return sample_case(ForestRegressor(3, max_bins=8, **_SMALL))


def boosting_classifier() -> ReferenceCase:
    """Return boosting with penalised, pruned trees."""
    return sample_case(BoostingClassifier(2, reg_lambda=1.0, gamma=0.5, **_SMALL))


def boosting_regressor() -> ReferenceCase:
    """Return boosting of a quantile, on subsamples."""
    return sample_case(BoostingRegressor(3, loss="quantile", quantile=0.8, subsample=0.7, **_SMALL))


def additive_classifier() -> ReferenceCase:
    """Return an additive model that runs all its rounds."""
    return sample_case(AdditiveClassifier(2, early_stopping=False, max_bins=4, **_SMALL))


def additive_regressor() -> ReferenceCase:
    """Return an additive model with held-out rows."""
    return sample_case(AdditiveRegressor(4, max_bins=4, **_SMALL))


def xgboost() -> ReferenceCase:
    """Return a single tree of the ``xgboost`` stump."""
    return sample_case(RuleTreeRegressor(max_depth=2, base_stumps="xgboost"), covers=["xgboost"])
