"""The reference case of the distilled search."""

from stumpworks import RuleTreeClassifier
from stumpworks.testing import ReferenceCase, sample_case


def distilled() -> ReferenceCase:
    """Return a classifier of three leaves."""
    return sample_case(RuleTreeClassifier(max_leaf_nodes=3, search="distilled"))
