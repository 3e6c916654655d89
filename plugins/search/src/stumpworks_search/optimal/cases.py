"""The reference cases of the optimal search."""

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case


def optimal_classifier() -> ReferenceCase:
    """Return the classifier of depth 2 with the fewest errors."""
    return sample_case(RuleTreeClassifier(max_depth=2, search="optimal"))


def optimal_regressor() -> ReferenceCase:
    """Return the best regressor of four leaves, each of at least five rows."""
    return sample_case(RuleTreeRegressor(max_leaf_nodes=4, min_samples_leaf=5, search="optimal"))
