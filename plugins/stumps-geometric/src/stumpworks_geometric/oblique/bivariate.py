"""Sums of two columns, at evenly spaced angles."""

import numpy as np

from stumpworks.toolkit import check_number
from stumpworks_geometric.oblique.directions import DirectionSearch
from stumpworks_geometric.oblique.sums import Sum
from stumpworks_geometric.sample import Sample


class BivariateTransformer(DirectionSearch):
    """The best projections of any two standardised numbers, or the best single columns.

    Parameters
    ----------
    n_orientations : int
        The number of angles, which divide half a turn evenly.
    max_columns : int
        Pairs are drawn from this many of the best columns.
    max_rows : int
        A larger node is searched on this many of its rows. The threshold is chosen on all.

    References
    ----------
    Kairgeldin and Carreira-Perpiñán (2024). Bivariate decision trees: smaller, interpretable,
    more accurate.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> stump = Stump(BivariateTransformer(n_orientations=8))
    >>> tree = RuleTreeClassifier(max_depth=2, base_stumps=stump, random_state=0)
    >>> X, y = load_iris(return_X_y=True)
    >>> tree.fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self, n_orientations: int = 10, max_columns: int = 64, max_rows: int = 4096
    ) -> None:
        self.n_orientations = n_orientations
        self.max_columns = max_columns
        self.max_rows = max_rows

    def find_features(self, sample: Sample) -> tuple[list[int], list[Sum]]:
        """Return the columns and sums that may be the best."""
        check_number("n_orientations", self.n_orientations, 1, 360, whole=True)
        return super().find_features(sample.merged())

    def directions(self, Z: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """List every pair at every angle that is not along an axis."""
        count = self.n_orientations
        angles = np.array([k for k in range(count) if 2 * k % count]) * np.pi / count
        pairs = np.column_stack(np.triu_indices(len(Z), 1))
        coefficients = np.column_stack([np.cos(angles), np.sin(angles)])
        return pairs.repeat(len(angles), axis=0), np.tile(coefficients, (len(pairs), 1))
