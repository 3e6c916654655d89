"""The reference cases of the lookahead search."""

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case
from stumpworks_search.lookahead.search import LookaheadSearch


def lookahead_classifier() -> ReferenceCase:
    """Return a classifier of depth 3, with the guard for small tables."""
    return sample_case(RuleTreeClassifier(max_depth=3, search="lookahead"))


def lookahead_regressor() -> ReferenceCase:
    """Return a regressor of six leaves that minimises the training loss."""
    return sample_case(RuleTreeRegressor(max_leaf_nodes=6, search=LookaheadSearch(caution=0)))
