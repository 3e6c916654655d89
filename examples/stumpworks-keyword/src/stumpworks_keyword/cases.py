"""Reference cases. Their inputs, models and predictions are saved in references/."""

from stumpworks import DATA_TYPE_TEXT, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case


def classifier() -> ReferenceCase:
    """Return a tree that tells three topics apart."""
    return sample_case(RuleTreeClassifier(base_stumps="keyword", max_depth=2), DATA_TYPE_TEXT)


def regressor() -> ReferenceCase:
    """Return a tree that predicts a number from the topic."""
    return sample_case(RuleTreeRegressor(base_stumps="keyword", max_depth=2), DATA_TYPE_TEXT)
