"""The reference cases. The last column of the sample table is the group."""

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case
from stumpworks_fair.stump import fair_stump


def balance() -> ReferenceCase:
    """Return a classifier under the default criterion."""
    stump = fair_stump(4, penalty=1.0)
    return sample_case(RuleTreeClassifier(max_depth=2, base_stumps=stump), covers=["fair"])


def max_cost() -> ReferenceCase:
    """Return a regressor that is drawn towards equal shares."""
    stump = fair_stump(4, criterion="max_cost", penalty=3.0, ideal={0: 0.5, 1: 0.5})
    return sample_case(RuleTreeRegressor(max_depth=2, base_stumps=stump))


def privacy() -> ReferenceCase:
    """Return a classifier under hard limits."""
    stump = fair_stump(4, criterion="privacy", penalty=0.3, k_anonymity=3, t_closeness=0.11)
    return sample_case(RuleTreeClassifier(criterion="entropy", max_depth=2, base_stumps=stump))
