"""The named stumps. Each serves both tasks."""

from stumpworks import Stump
from stumpworks_geometric.oblique.sparse import SparseObliqueTransformer


def oblique() -> Stump:
    """Split on a learned sum of at most three columns."""
    return Stump(SparseObliqueTransformer())
