"""What every oblique transformer shares."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks import BaseTransformer, Condition, NoSplitFoundWarning
from stumpworks.toolkit import NodeContext
from stumpworks_geometric.features import blur_rounding, by_column
from stumpworks_geometric.oblique.sums import Sum, evaluate, read_sums, sum_sql, sum_state, sum_text
from stumpworks_geometric.sample import Sample


class ObliqueTransformer(BaseTransformer):
    """Features that are columns as they are, followed by weighted sums of a few columns.

    Sums are in the columns' own units. A sum is missing if one of its numbers is.

    Attributes
    ----------
    plain_ : list of int
        The columns that are passed on unchanged.
    sums_ : list of tuple of Term
        The sums.
    """

    learns_from_invented_rows = True
    max_rows: int
    _spreads: Sequence[float] = ()
    _transient = ("_spreads",)

    def fit(  # type: ignore[override]
        self,
        X: np.ndarray,
        y: np.ndarray,
        idx: np.ndarray | None = None,
        sample_weight: np.ndarray | None = None,
        context: NodeContext | None = None,
    ) -> Self:
        """Find the features of one node."""
        sample = Sample.of_node(X, y, idx, sample_weight, context, self.max_rows)
        self.trust_ = 1.0
        self.plain_, self.sums_ = self.find_features(sample)
        if not self.plain_ and not self.sums_:
            raise NoSplitFoundWarning("No column varies.")
        self.categorical_ = [k for k, j in enumerate(self.plain_) if j in sample.categorical]
        self._spreads = [float(sample.moments[1, terms[0].position]) for terms in self.sums_]
        return self

    @abstractmethod
    def find_features(self, sample: Sample) -> tuple[list[int], list[Sum]]:
        """Return the plain columns and the sums."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the plain columns, then the sums."""
        read = [*self.plain_, *(term.position for terms in self.sums_ for term in terms)]
        columns = by_column(X, max(read, default=0))
        sums = [evaluate(terms, columns) for terms in self.sums_]
        for values, spread in zip(sums, self._spreads, strict=False):
            blur_rounding(values, spread)
        return np.array([*(columns[j] for j in self.plain_), *sums]).T

    def select(self, feature: int) -> int:
        """Keep one feature."""
        terms = self._sum(feature)
        self.plain_, self.sums_ = ([], [terms]) if terms else ([self.plain_[feature]], [])
        self._spreads = ()
        return 0

    def feature_id(self, feature: int) -> int | str:
        """Write out the sum."""
        terms = self._sum(feature)
        return sum_text(terms) if terms else self.plain_[feature]

    def input_column(self, feature: int) -> int | None:
        """Return the column of a plain feature."""
        return None if self._sum(feature) else self.plain_[feature]

    def source_columns(self, feature: int) -> dict[int, float] | None:
        """Credit each column with the deviation of its term."""
        terms = self._sum(feature)
        total = sum(term.share for term in terms)
        return {t.position: t.share / total for t in terms} or super().source_columns(feature)

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Say where missing values go if training had any, at this node or elsewhere."""
        if any(term.column.has_missing and not term.codes for term in self._sum(feature)):
            return replace(left, mentions_missing=True), replace(right, mentions_missing=True)
        return left, right

    def sql_expression(self, feature: int, column: Callable[[int], str]) -> str | None:
        """Write the sum in SQL."""
        terms = self._sum(feature)
        return sum_sql(terms, column) if terms else column(self.plain_[feature])

    def linear_terms(self, feature: int) -> list[tuple[int, float, tuple[int, ...]]] | None:
        """List the terms of the sum, or the one of a plain column."""
        if feature >= len(self.plain_) + len(self.sums_):
            return None
        terms = [(term.position, term.coefficient, term.codes) for term in self._sum(feature)]
        return terms or [(self.plain_[feature], 1.0, ())]

    def get_state(self) -> dict[str, Any]:
        """Return the features."""
        return {"plain": self.plain_, "sums": sum_state(self.sums_)}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore the features."""
        self.plain_, self.sums_ = list(state["plain"]), read_sums(state["sums"])
        if not all(type(j) is int and j >= 0 for j in self.plain_):
            raise ValueError(f"{type(self).__name__} names an invalid column")
        return self

    def _sum(self, feature: int) -> Sum:
        return self.sums_[feature - len(self.plain_)] if feature >= len(self.plain_) else ()
