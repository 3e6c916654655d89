"""What this plugin offers."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1


@hookimpl
def stumpworks_transformers() -> Iterator[Offer]:
    """Offer the transformers."""
    yield Offer("oblique", "stumpworks_geometric:SparseObliqueTransformer", "A learned sparse sum")


@hookimpl
def stumpworks_stumps() -> Iterator[Offer]:
    """Offer the named stumps."""
    yield Offer("oblique", "stumpworks_geometric.presets:oblique", "A learned sparse sum")
