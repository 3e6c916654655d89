"""The named stumps: a transformer with the exact splitter of the tree's task."""

from stumpworks import Stump
from stumpworks_ts.transformers.exemplar import ExemplarTransformer
from stumpworks_ts.transformers.interval import IntervalTransformer
from stumpworks_ts.transformers.patch import PatchTransformer
from stumpworks_ts.transformers.proximity import ProximityTransformer
from stumpworks_ts.transformers.shapelet import ShapeletTransformer
from stumpworks_ts.transformers.shapelet_sum import ShapeletSumTransformer


def shapelet() -> Stump:
    """Return the stump of a `ShapeletTransformer`."""
    return Stump(ShapeletTransformer())


def shapelet_sum() -> Stump:
    """Return the stump of a `ShapeletSumTransformer`."""
    return Stump(ShapeletSumTransformer())


def proximity() -> Stump:
    """Return the stump of a `ProximityTransformer`."""
    return Stump(ProximityTransformer())


def exemplar() -> Stump:
    """Return the stump of an `ExemplarTransformer`."""
    return Stump(ExemplarTransformer())


def interval() -> Stump:
    """Return the stump of an `IntervalTransformer`."""
    return Stump(IntervalTransformer())


def patch() -> Stump:
    """Return the stump of a `PatchTransformer`."""
    return Stump(PatchTransformer())
