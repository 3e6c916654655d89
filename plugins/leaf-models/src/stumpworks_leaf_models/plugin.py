"""What this plugin offers. It imports no numerics."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1


@hookimpl
def stumpworks_leaf_models() -> Iterator[Offer]:
    """Offer linear leaves."""
    summary = "A linear model of a few terms in each leaf"
    data = "stumpworks_leaf_models.cases:sample_table"
    yield Offer("linear", "stumpworks_leaf_models:LinearLeaf", summary, data=data)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a case for each link."""
    for name in "least_squares", "poisson", "logistic":
        yield Offer(name, f"stumpworks_leaf_models.cases:{name}")
