"""The named stumps. Each serves both tasks."""

from stumpworks import Stump
from stumpworks_geometric.oblique.bivariate import BivariateTransformer
from stumpworks_geometric.oblique.householder import HouseholderTransformer
from stumpworks_geometric.oblique.sparse import SparseObliqueTransformer
from stumpworks_geometric.pivots.partial import PartialPivotTransformer, PartialProximityTransformer
from stumpworks_geometric.pivots.summed import ObliquePivotTransformer
from stumpworks_geometric.pivots.whole import MultiplePivotTransformer, PivotTransformer


def oblique() -> Stump:
    """Split on a learned sum of at most three columns."""
    return Stump(SparseObliqueTransformer())


def householder() -> Stump:
    """Split along or across the data's main directions, two columns at a time."""
    return Stump(HouseholderTransformer())


def bivariate() -> Stump:
    """Split on the best sum of two columns."""
    return Stump(BivariateTransformer())


def pivot() -> Stump:
    """Split on the distance to a training row."""
    return Stump(PivotTransformer())


def multi_pivot() -> Stump:
    """Split by the nearer of two training rows."""
    return Stump(MultiplePivotTransformer())


def oblique_pivot() -> Stump:
    """Split on a weighted sum of the distances to two training rows."""
    return Stump(ObliquePivotTransformer())


def multi_oblique_pivot() -> Stump:
    """Split by the nearer of two training rows, among those whose distances add up well."""
    return Stump(MultiplePivotTransformer(directions="bivariate"))


def partial_pivot() -> Stump:
    """Split on the distance to a training row, over two columns."""
    return Stump(PartialPivotTransformer())


def partial_proximity() -> Stump:
    """Split by the nearer of two training rows, over two columns."""
    return Stump(PartialProximityTransformer())
