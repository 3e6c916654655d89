"""What this plugin offers."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1

_SUMMARIES = {
    "oblique": "A learned sum of a few columns",
    "householder": "A sum along the data's main directions",
    "bivariate": "The best of all sums of two columns",
    "pivot": "The distance to an example",
    "multi-pivot": "The nearer of two examples",
    "oblique-pivot": "A sum of distances to examples",
    "multi-oblique-pivot": "The nearer of two examples, chosen by their sums",
    "partial-pivot": "The distance to an example, over a few columns",
    "partial-proximity": "The nearer of two examples, over a few columns",
}
_TRANSFORMERS = {
    "oblique": "SparseObliqueTransformer",
    "householder": "HouseholderTransformer",
    "bivariate": "BivariateTransformer",
    "pivot": "PivotTransformer",
    "multi-pivot": "MultiplePivotTransformer",
    "oblique-pivot": "ObliquePivotTransformer",
    "partial-pivot": "PartialPivotTransformer",
    "partial-proximity": "PartialProximityTransformer",
}


@hookimpl
def stumpworks_transformers() -> Iterator[Offer]:
    """Offer the transformers."""
    for name, target in _TRANSFORMERS.items():
        yield Offer(name, f"stumpworks_geometric:{target}", _SUMMARIES[name])


@hookimpl
def stumpworks_stumps() -> Iterator[Offer]:
    """Offer the named stumps."""
    for name, summary in _SUMMARIES.items():
        yield Offer(name, f"stumpworks_geometric.presets:{name.replace('-', '_')}", summary)


@hookimpl
def stumpworks_reference_cases() -> Iterator[Offer]:
    """Offer a case for each stump, and one for each family on a mixed table."""
    for name in (*_SUMMARIES, "mixed-sums", "mixed-distances"):
        yield Offer(name, f"stumpworks_geometric.cases:{name.replace('-', '_')}")
