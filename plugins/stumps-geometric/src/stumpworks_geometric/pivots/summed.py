"""Weighted sums of the distances to pivots."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import Column
from stumpworks_geometric.oblique.sums import (
    Sum,
    Term,
    evaluate,
    read_sums,
    sum_sql,
    sum_state,
    sum_text,
)
from stumpworks_geometric.pivots.base import DistanceTransformer
from stumpworks_geometric.pivots.candidates import find_candidates, sum_distances
from stumpworks_geometric.pivots.examples import Examples
from stumpworks_geometric.pivots.space import Space
from stumpworks_geometric.sample import Sample


class ObliquePivotTransformer(DistanceTransformer):
    """Weighted sums of the distances to two pivots, or one distance if that is better.

    Parameters
    ----------
    metric : {"euclidean", "manhattan"}
        How the columns' differences add up.
    n_pivots : int
        Each class supplies its medoid, and the rows that add up best among twice this many.
    directions : {"bivariate", "householder"}
        How the weights are found.
    max_rows : int
        A larger node is searched on this many of its rows. The threshold is chosen on all.

    Attributes
    ----------
    sums_ : list of tuple of Term
        The sums. A term's position is that of its example.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> stump = Stump(ObliquePivotTransformer(n_pivots=2))
    >>> tree = RuleTreeClassifier(max_depth=2, base_stumps=stump, random_state=0)
    >>> X, y = load_iris(return_X_y=True)
    >>> tree.fit(X, y).score(X, y) > 0.9
    True
    """

    sums_: list[Sum]

    def __init__(
        self,
        metric: str = "euclidean",
        n_pivots: int = 4,
        directions: str = "bivariate",
        max_rows: int = 4096,
    ) -> None:
        self.metric = metric
        self.n_pivots = n_pivots
        self.directions = directions
        self.max_rows = max_rows

    def select(self, feature: int) -> int:
        """Keep one sum and its examples."""
        super().select(feature)
        self.sums_ = [tuple(replace(t, position=k) for k, t in enumerate(self.sums_[feature]))]
        return 0

    def feature_id(self, feature: int) -> str:
        """Write out the sum."""
        return sum_text(self.sums_[feature], lambda term: self.examples_.text(term.position))

    def sql_expression(self, feature: int, column: Callable[[int], str]) -> str:
        """Write the sum in SQL."""
        return sum_sql(self.sums_[feature], lambda example: self.examples_.sql(example, column))

    def get_state(self) -> dict[str, Any]:
        """Return the examples and the sums."""
        return super().get_state() | {"sums": sum_state(self.sums_)}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore the examples and the sums."""
        super().set_state(state)
        self.sums_ = read_sums(state["sums"])
        if any(term.position >= len(self.examples_) or term.codes for term in chain(*self.sums_)):
            raise ValueError("a sum of distances names no example")
        return self

    def _choose(self, sample: Sample, space: Space, cache: dict[Any, Any]) -> None:
        rows = Examples.of_rows(space, sample.values)
        candidates, gain = find_candidates(sample, rows, self.n_pivots, self.directions)
        pool = list(chain(*candidates))
        plain, sums = sum_distances(sample, rows, pool, self.directions)
        self.sums_ = [(Term(k, Column(""), 1.0, 1.0),) for k in plain] + sums
        self.examples_, self.trust_ = rows.take(pool), sample.trust(gain, len(rows) * len(pool))

    def _features(self, table: np.ndarray) -> np.ndarray:
        distances = self.examples_.distances(table)
        return np.array([evaluate(terms, distances) for terms in self.sums_])

    def _examples_of(self, feature: int) -> dict[int, float]:
        return {term.position: term.share for term in self.sums_[feature]}
