"""The reference case of the formats that are text."""

import polars as pl

from stumpworks import RuleTreeClassifier
from stumpworks.testing import ReferenceCase


def exports() -> ReferenceCase:
    """Return a tree that tests a level, a number and a missing value."""
    X = pl.DataFrame(
        {"city": ["Bern", "St. John's"] * 4, "age": [20, 25, 30, 35, 40, 45, None, 55]}
    )
    y = ["no", "yes", "no", "yes", "yes", "yes", "no", "yes"]
    return ReferenceCase(RuleTreeClassifier(), X, y, exporters=["sql", "python", "c", "dot"])
