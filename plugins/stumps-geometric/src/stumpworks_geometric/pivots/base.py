"""The two kinds of feature that examples give: a distance, and the nearer of a pair."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks import BaseTransformer, Condition, NoSplitFoundWarning
from stumpworks.toolkit import NodeContext
from stumpworks_geometric.features import blur_rounding, by_column
from stumpworks_geometric.pivots.examples import Examples
from stumpworks_geometric.pivots.space import Space
from stumpworks_geometric.sample import Sample
from stumpworks_geometric.successive_halving import successive_halving

_PAIRS_KEPT = 4


class DistanceTransformer(BaseTransformer):
    """Features that are distances to training rows, which a fitted model therefore contains.

    Attributes
    ----------
    examples_ : Examples
        The rows.
    """

    metric: str
    max_rows: int
    examples_: Examples
    _choosing = False
    _transient = ("_choosing",)

    def fit(  # type: ignore[override]
        self,
        X: np.ndarray,
        y: np.ndarray,
        idx: np.ndarray | None = None,
        cache: dict[Any, Any] | None = None,
        sample_weight: np.ndarray | None = None,
        context: NodeContext | None = None,
    ) -> Self:
        """Choose the examples of one node. Every node measures in the units of all the rows."""
        X, cache = np.asarray(X, np.float64), {} if cache is None else cache
        sample = Sample.of_node(X, y, idx, sample_weight, context, self.max_rows)
        if "space" not in cache:
            weight = None if sample_weight is None else np.asarray(sample_weight)
            cache["space"] = Space.learn(X, weight, sample.columns, self.metric)
        space = cache["space"]
        if not space.columns:
            raise NoSplitFoundWarning("No column varies.")
        sample = replace(sample, values=sample.values[space.positions], columns=space.columns)
        self._choosing = True
        self._choose(sample.merged(), space, cache)
        return self

    @abstractmethod
    def _choose(self, sample: Sample, space: Space, cache: dict[Any, Any]) -> None:
        """Set the fitted attributes, given a sample that holds the space's columns."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the features."""
        positions = self.examples_.space.positions
        table = by_column(X, positions.max(initial=0))[positions]
        features = self._features(np.ascontiguousarray(table))
        if self._choosing:
            blur_rounding(features, 1.0)
        return features.T

    def select(self, feature: int) -> int:
        """Keep only the examples of one feature."""
        self.examples_ = self.examples_.take(list(self._examples_of(feature)))
        self._choosing = False
        return 0

    def feature_id(self, feature: int) -> str:
        """Show the example."""
        return self.examples_.text(feature)

    def source_columns(self, feature: int) -> dict[int, float]:
        """Credit the examples' columns evenly."""
        return self.examples_.shares(self._examples_of(feature))

    def sql_expression(self, feature: int, column: Callable[[int], str]) -> str:
        """Write the distance in SQL."""
        return self.examples_.sql(feature, column)

    def get_state(self) -> dict[str, Any]:
        """Return the examples."""
        return {"examples": self.examples_.get_state()}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore the examples."""
        self.examples_ = Examples.from_state(state["examples"])
        return self

    def _features(self, table: np.ndarray) -> np.ndarray:
        return self.examples_.distances(table)

    def _examples_of(self, feature: int) -> dict[int, float]:
        """Return the examples that a feature needs, in order, with their weights in it."""
        return {feature: 1.0}


class PairTransformer(DistanceTransformer):
    """Features that are 1 if a row is nearer to the second of two examples, and otherwise 0.

    Attributes
    ----------
    examples_ : Examples
        The first pair, then the second, and so on.
    """

    def feature_id(self, feature: int) -> str:
        """Show the comparison."""
        return "[{} > {}]".format(*map(self.examples_.text, self._examples_of(feature)))

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Word each side as a comparison of the two distances."""
        if left.at_most is None or not 0 <= left.at_most < 1:
            return left, right
        first, second = map(self.examples_.text, self._examples_of(feature))
        return (
            replace(left, statement=f"{first} <= {second}"),
            replace(right, statement=f"{first} > {second}"),
        )

    def sql_expression(self, feature: int, column: Callable[[int], str]) -> str:
        """Write the comparison in SQL."""
        first, second = (self.examples_.sql(k, column) for k in self._examples_of(feature))
        return f"CASE WHEN {first} > {second} THEN 1 ELSE 0 END"

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore the pairs."""
        if len(super().set_state(state).examples_) % 2:
            raise ValueError(f"an example of {type(self).__name__} has no partner")
        return self

    def _keep_best_pairs(self, sample: Sample, examples: Examples, pairs: np.ndarray) -> None:
        if not len(pairs):
            raise NoSplitFoundWarning("There are no two examples to compare.")
        best, gains = successive_halving(
            sample, sample.values, examples.farther, pairs, _PAIRS_KEPT
        )
        self.examples_ = examples.take(best.ravel())
        self.trust_ = sample.trust(gains[0], len(pairs))

    def _features(self, table: np.ndarray) -> np.ndarray:
        return self.examples_.farther(table, np.arange(len(self.examples_)))

    def _examples_of(self, feature: int) -> dict[int, float]:
        return {2 * feature: 1.0, 2 * feature + 1: 1.0}
