"""The stumps of written rules. They are given, never searched for."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks import DATA_TYPE_TABULAR, BaseTransformer, Condition, RegressionSplitter, Stump
from stumpworks.toolkit import Column, ColumnTest, PlacedStump, check_number
from stumpworks_workbench.policy.features import Feature, Sql
from stumpworks_workbench.policy.premises import Premise, premise_from_state

ELSE = "else"


class WrittenTransformer(BaseTransformer):
    """The one feature of a written rule: a part of a date, a sum, or 0 where a premise holds.

    Attributes
    ----------
    source_ : Feature or Premise
        What it computes.
    n_columns_ : int
        The width of the table.
    """

    source_: Feature | Premise
    n_columns_: int

    def fit(self, X: np.ndarray, y: Any = None) -> Self:  # type: ignore[override]
        """Offer the first column, since there is nothing to search for."""
        self.source_, self.n_columns_ = Feature.of_column(0), X.shape[1]
        return self

    def input_column(self, feature: int) -> int | None:
        """Return the column, if the feature is one unchanged."""
        return self.source_.position if isinstance(self.source_, Feature) else None

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the feature, as a matrix of one column."""
        if X.shape[1] != self.n_columns_:
            raise ValueError(f"Expected {self.n_columns_} columns; got {X.shape[1]}.")
        if isinstance(self.source_, Feature):
            return self.source_.values(X)[:, None]
        return np.where(self.source_.holds(X), 0.0, 1.0)[:, None]

    def source_columns(self, feature: int) -> dict[int, float]:
        """Credit each mention of a column alike."""
        source = self.source_
        features: Iterable[Feature]
        features = [source] if isinstance(source, Feature) else (t.feature for t in source.tests())
        counts = Counter(term[0] for each in features for term in each.terms)
        return {j: count / counts.total() for j, count in counts.items()}

    def word_conditions(
        self, feature: int, left: Condition, right: Condition
    ) -> tuple[Condition, Condition]:
        """Merge the tests of one feature, and give a premise its own text."""
        if isinstance(self.source_, Feature):
            return replace(left, shared=True), replace(right, shared=True)
        whole = Condition(left.feature, mentions_missing=True)
        return replace(whole, statement=left.feature), replace(whole, statement=ELSE)

    def sql_expression(self, feature: int, column: Sql) -> str:
        """Write the feature in SQL."""
        text = self.source_.sql(column)
        return text if isinstance(self.source_, Feature) else f"CASE WHEN {text} THEN 0 ELSE 1 END"

    def get_state(self) -> dict[str, Any]:
        """Return the feature or the premise, and the width of the table."""
        kind = "feature" if isinstance(self.source_, Feature) else "premise"
        return {kind: self.source_, "width": self.n_columns_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self.n_columns_ = check_number("width", state["width"], 1, whole=True)
        if "feature" in state:
            self.source_ = Feature.from_state(state["feature"], self.n_columns_)
        else:
            self.source_ = premise_from_state(state["premise"], self.n_columns_)
        return self


def written_stump(
    source: Feature | Premise, column: Column, test: ColumnTest, n_columns: int
) -> PlacedStump:
    """Return the stump that puts a test to a computed feature, which ``column`` describes."""
    transformer, splitter = WrittenTransformer(), RegressionSplitter()
    transformer.source_, transformer.n_columns_ = source, n_columns
    splitter.feature_, splitter.threshold_, splitter.missing_left_ = test
    splitter.is_categorical_ = isinstance(test.threshold, tuple)
    splitter.gain_, splitter.impurity_ = 0.0, None
    state = {"transformer": transformer, "splitter": splitter, "encodings": []}
    return PlacedStump(Stump().set_state(state | {"column": column.get_state()}), DATA_TYPE_TABULAR)
