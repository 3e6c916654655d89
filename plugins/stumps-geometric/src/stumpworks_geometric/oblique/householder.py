"""Axes reflected onto the data's main directions."""

import numpy as np

from stumpworks.toolkit import check_number
from stumpworks_geometric.oblique.directions import DirectionSearch
from stumpworks_geometric.oblique.sums import Sum
from stumpworks_geometric.sample import Sample


class HouseholderTransformer(DirectionSearch):
    """The standardised numbers, reflected so that an axis lies along a main direction.

    The directions are the first principal one, and the one that best predicts the target. To keep
    sums short, columns are reflected in blocks, in the order of their part in the direction.

    Parameters
    ----------
    max_terms : int
        The size of a block, and so the most columns in a sum.
    tau : float
        A block whose direction lies within this distance of an axis is not reflected.
    max_columns : int
        The directions are sought among this many of the best columns.
    max_rows : int
        A larger node is searched on this many of its rows. The threshold is chosen on all.

    References
    ----------
    Wickramarachchi, Robertson, Reale, Price and Brown (2016). HHCART: an oblique decision tree.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> stump = Stump(HouseholderTransformer(max_terms=3))
    >>> tree = RuleTreeClassifier(max_depth=2, base_stumps=stump, random_state=0)
    >>> X, y = load_iris(return_X_y=True)
    >>> tree.fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self, max_terms: int = 2, tau: float = 1e-4, max_columns: int = 64, max_rows: int = 4096
    ) -> None:
        self.max_terms = max_terms
        self.tau = tau
        self.max_columns = max_columns
        self.max_rows = max_rows

    def find_features(self, sample: Sample) -> tuple[list[int], list[Sum]]:
        """Return the columns and sums that may be the best."""
        check_number("max_terms", self.max_terms, 1, whole=True)
        check_number("tau", self.tau, 0)
        return super().find_features(sample)

    def directions(self, Z: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """List the reflected axes of every block."""
        size = min(self.max_terms, len(Z))
        main = _main_directions(np.where(np.isnan(Z), 0.0, Z), sample).round(9)
        order = np.argsort(-np.abs(main), axis=1, kind="stable")[:, : len(Z) // size * size]
        blocks = np.take_along_axis(main, order, axis=1).reshape(-1, size)
        blocks *= np.sign(blocks[:, :1])
        lengths = np.sqrt((blocks * blocks).sum(axis=1))
        blocks /= np.where(lengths > 0, lengths, 1)[:, None]
        # The nearest axis is the first, at a squared distance of 2 - 2 cos.
        oblique = (lengths > 0) & (2 - 2 * blocks[:, 0] > self.tau**2)
        terms = order.reshape(-1, size)[oblique].repeat(size, axis=0)
        return terms, reflections(blocks[oblique]).reshape(-1, size)


def reflections(directions: np.ndarray) -> np.ndarray:
    """Return, for each unit vector, the reflection that swaps it with the axis farthest from it."""
    identity = np.eye(directions.shape[1])
    normals = identity[directions.argmin(axis=1)] - directions
    normals /= np.sqrt((normals * normals).sum(axis=1, keepdims=True))
    return identity - 2 * normals[:, :, None] * normals[:, None, :]


def _main_directions(Z: np.ndarray, sample: Sample) -> np.ndarray:
    """Return the first principal direction, and the ridge regression of the heaviest group."""
    weighted = Z * (sample.weight / sample.n_observations)
    variances, axes = np.linalg.eigh(weighted @ Z.T)
    if sample.target.n_classes:
        covariances = weighted[:, sample.groups[0]].sum(axis=1)
    else:
        covariances = weighted @ sample.outcomes.value.sum(axis=0)
    ridge = 0.05 + len(Z) / sample.n_observations
    return np.array([axes[:, -1], axes @ (covariances @ axes / (variances + ridge))])
