"""What every oblique transformer shares."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks import BaseTransformer, Condition, NoSplitFoundWarning
from stumpworks.toolkit import Column, NodeContext, check_number
from stumpworks_geometric.oblique.sums import Sum, Term, evaluate, sum_sql, sum_text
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

    max_rows: int

    def fit(  # type: ignore[override]
        self,
        X: np.ndarray,
        y: np.ndarray,
        idx: np.ndarray | None = None,
        sample_weight: np.ndarray | None = None,
        context: NodeContext | None = None,
    ) -> Self:
        """Find the features of one node."""
        size = check_number("max_rows", self.max_rows, 2, whole=True)
        sample = Sample.of_node(X, y, idx, sample_weight, context, size)
        self.plain_, self.sums_ = self._find_features(sample)
        if not self.plain_ and not self.sums_:
            raise NoSplitFoundWarning("No column varies.")
        self.categorical_ = [k for k, j in enumerate(self.plain_) if j in sample.categorical]
        return self

    @abstractmethod
    def _find_features(self, sample: Sample) -> tuple[list[int], list[Sum]]:
        """Return the plain columns and the sums."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the plain columns, then the sums."""
        columns = np.asarray(X, np.float64).T
        return np.vstack([columns[self.plain_], *(evaluate(s, columns) for s in self.sums_)]).T

    def select(self, feature: int) -> int:
        """Keep one feature."""
        terms = self._sum(feature)
        self.plain_, self.sums_ = ([], [terms]) if terms else ([self.plain_[feature]], [])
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

    def get_state(self) -> dict[str, Any]:
        """Return the features."""
        sums = [[term.get_state() for term in terms] for terms in self.sums_]
        return {"plain": self.plain_, "sums": sums}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Restore the features."""
        self.plain_ = list(state["plain"])
        self.sums_ = [tuple(map(Term.from_state, terms)) for terms in state["sums"]]
        if not all(self.sums_) or not all(type(j) is int and j >= 0 for j in self.plain_):
            raise ValueError(f"{type(self).__name__} has an empty sum or an invalid column")
        return self

    def _sum(self, feature: int) -> Sum:
        return self.sums_[feature - len(self.plain_)] if feature >= len(self.plain_) else ()


def is_addable(column: Column) -> bool:
    """Tell whether components see a column as its user does, so that a sum of it can be read."""
    return column.kind == "number" and not column.origin
