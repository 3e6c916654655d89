"""Pivots: training rows, compared with in all their columns."""

from itertools import chain, combinations, product
from typing import Any

import numpy as np

from stumpworks_geometric.pivots.base import DistanceTransformer, PairTransformer
from stumpworks_geometric.pivots.candidates import find_candidates
from stumpworks_geometric.pivots.examples import Examples
from stumpworks_geometric.pivots.space import Space
from stumpworks_geometric.sample import Sample


class PivotTransformer(DistanceTransformer):
    """The distances to the most central and the most telling rows of each class.

    For regression, the rows below and above the mean stand for the classes.

    Parameters
    ----------
    metric : {"euclidean", "manhattan"}
        How the columns' differences add up.
    n_pivots : int
        How many of the best-splitting rows each class supplies, beside its medoid.
    max_rows : int
        A larger node is searched on this many of its rows. The threshold is chosen on all.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> stump = Stump(PivotTransformer(metric="manhattan"))
    >>> tree = RuleTreeClassifier(max_depth=2, base_stumps=stump, random_state=0)
    >>> X, y = load_iris(return_X_y=True)
    >>> tree.fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(self, metric: str = "euclidean", n_pivots: int = 3, max_rows: int = 4096) -> None:
        self.metric = metric
        self.n_pivots = n_pivots
        self.max_rows = max_rows

    def _choose(self, sample: Sample, space: Space, cache: dict[Any, Any]) -> None:
        rows = Examples.of_rows(space, sample.values)
        candidates, gain = find_candidates(sample, rows, self.n_pivots)
        self.examples_ = rows.take(list(chain(*candidates)))
        self.trust_ = sample.trust(gain, len(rows))


class MultiplePivotTransformer(PairTransformer):
    """For pairs of pivots from different classes, whether a row is nearer to the second.

    Parameters
    ----------
    metric : {"euclidean", "manhattan"}
        How the columns' differences add up.
    n_pivots : int
        How many of the best-splitting rows each class supplies, beside its medoid.
    directions : {"bivariate", "householder"}, optional
        If given, a class supplies the rows whose distances split best in such a sum.
    max_rows : int
        A larger node is searched on this many of its rows.

    References
    ----------
    Lucas et al. (2019). Proximity Forest: an effective and scalable distance-based classifier for
    time series.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> stump = Stump(MultiplePivotTransformer(n_pivots=2))
    >>> tree = RuleTreeClassifier(max_depth=4, base_stumps=stump, random_state=0)
    >>> X, y = load_iris(return_X_y=True)
    >>> tree.fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        metric: str = "euclidean",
        n_pivots: int = 8,
        directions: str | None = None,
        max_rows: int = 4096,
    ) -> None:
        self.metric = metric
        self.n_pivots = n_pivots
        self.directions = directions
        self.max_rows = max_rows

    def _choose(self, sample: Sample, space: Space, cache: dict[Any, Any]) -> None:
        rows = Examples.of_rows(space, sample.values)
        candidates, _ = find_candidates(sample, rows, self.n_pivots, self.directions)
        pairs = [pair for groups in combinations(candidates, 2) for pair in product(*groups)]
        self._keep_best_pairs(sample, rows, np.array(pairs))
